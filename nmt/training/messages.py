"""Put the corpus, the plan and each validation into words, for the log."""

import logging
import shlex
import shutil
import textwrap
from typing import Any

from nmt.errors import counted
from nmt.training.data.cleaning import Corpus
from nmt.training.plan.budget import duration
from nmt.training.plan.options import TrainingOptions
from nmt.training.plan.planner import Machine, Workload
from nmt.training.run.state import RunState
from nmt.training.validation import DevResult

log = logging.getLogger(__name__)

_INDENT = 12


def corpus(
    text: Corpus, kept: int, dev: int, languages: tuple[list[str], list[str]], seed: int
) -> None:
    _row("Corpus", f"{kept:,} of {text.total:,} pairs, {direction(*languages)}; {dev:,} for dev")
    if reasons := [f"{count:,} {reason}" for reason, count in text.dropped.items() if count]:
        _row("Left out", ", ".join(reasons))
    sample = text.sample(12 * text.bytes_per_side / len(text), seed)
    for index, pair in enumerate(sample[:: max(1, len(sample) // 3)][:3]):
        _pair("" if index else "Samples", *pair)


def direction(sources: list[str], targets: list[str]) -> str:
    if not sources and not targets:
        return "languages unknown"
    return f"from {', '.join(sources) or 'unknown'} to {', '.join(targets) or 'unknown'}"


def vocabulary(asked: int, learned: int) -> None:
    if learned != asked:
        reason = "the text has no more to merge" if learned < asked else "the alphabet needs them"
        _row("Vocabulary", f"adapted from {asked:,} to {learned:,} pieces: {reason}")


def plan(state: RunState, work: Workload, options: TrainingOptions) -> None:
    """Say what will be trained and for how long. `nmt info` shows the settings."""
    architecture, budget = state.config.architecture, state.schedule.budget
    origin = f"fine-tuned from {options.base}" if options.base else "trained from scratch"
    _row("Model", f"{architecture.parameters:,} parameters, {origin}")
    if state.config.licence:
        _row("Licence", f"{state.config.licence}, which applies to your model too")
    batch = {"batch_tokens": state.plan.batch_tokens}
    if budget.unit == "seconds":
        epochs = work.epochs(architecture, batch)
        time = f"{budget}, for roughly {epochs:,.1f} epochs (passes over the corpus)"
    else:
        time = f"roughly {duration(max(1, work.seconds(architecture, batch)))}, for {budget}"
    _row("Time", f"{time}, on {_hardware(work.machine)}")
    _row("Settings", f"shown by: nmt info {shlex.quote(str(options.output))}")
    _row(
        "Scores",
        "The dev set is pairs that the model does not train on. BLEU (by words) and chrF (by "
        "letters) say how closely its translations of them match yours, from 0 to 100.",
    )


def _hardware(machine: Machine) -> str:
    name = {"cpu": "the CPU", "cuda": "an NVIDIA GPU", "mps": "Apple's GPU"}[machine.kind]
    if machine.kind == "cpu":
        name += f" with {counted(machine.threads, 'thread')}"
    return f"{name}, in each of {machine.ranks} processes" if machine.ranks > 1 else name


def resumption(state: RunState) -> None:
    spent = f"step {state.spent.steps:,}, after {duration(state.spent.seconds)}"
    if state.schedule.finished:
        log.info(f"This run finished at {spent}. Give a larger budget to train on.")
        return
    anew = ", with a new schedule" if state.schedule.origin is None and state.spent.steps else ""
    log.info(f"Resuming from {spent}{anew}.")


def differences(keys: list[str], identity: dict[str, Any]) -> str:
    """Which options a saved run had otherwise, with their values where a user can repeat them."""
    values = {key: identity[key] for key in ("--size", "--seed")}
    values["--set"] = _settings(identity["--set"])
    return " and ".join(
        f"a different {key}" + (f" ({values[key] or 'none'})" if key in values else "")
        for key in keys
    )


def validation(step: int, result: DevResult, best: bool) -> None:
    note = " (best so far)" if best else ""
    _row(f"Step {step:,}", f"dev BLEU {result.bleu:.1f}, chrF {result.chrf:.1f}{note}")
    _pair("", result.source, result.translation)


def final_scores(result: DevResult) -> None:
    scores = f"dev BLEU {result.bleu:.1f}, chrF {result.chrf:.1f}"
    _row("Final", f"{scores}, with the more thorough search that `nmt translate` uses")


def additions(letters: list[str], languages: list[str]) -> None:
    if letters:
        more = f" and {len(letters) - 30:,} more" if len(letters) > 30 else ""
        _row("Vocabulary", f"gains what the corpus needs: {' '.join(letters[:30])}{more}")
    if languages:
        _row("Languages", f"new to the model: {', '.join(languages)}")


def forgetting(result: DevResult, sentences: int) -> None:
    _row(
        "Other text",
        f"On {sentences} general sentences, its translations match the base model's with chrF "
        f"{result.chrf:.0f}. 100 is no change; much under 70, keep the base for general text.",
    )


def _settings(values: dict[str, Any]) -> str:
    return " ".join(f"{key}={value}" for key, value in values.items())


def _pair(label: str, source: str, target: str) -> None:
    _row(label, f"< {_shortened(source)}")
    _row("", f"> {_shortened(target)}")


def _shortened(text: str) -> str:
    """Cut `text` to one line, between words if it has spaces."""
    room = _width() - _INDENT - len("< ")
    if len(text) <= room:
        return text
    return text[: room - len("...")].rsplit(" ", 1)[0] + "..."


def _width() -> int:
    return max(40, min(100, shutil.get_terminal_size((101, 24)).columns - 1))


def _row(label: str, text: str) -> None:
    first = f"{label} ".ljust(_INDENT)
    log.info(
        textwrap.fill(
            text,
            _width(),
            initial_indent=first,
            subsequent_indent=" " * _INDENT,
            break_long_words=False,
            break_on_hyphens=False,
        )
    )
