"""Put the corpus, the plan and each validation into words, for the log."""

import logging
import shutil
import textwrap
from dataclasses import asdict
from typing import Any

import torch

from nmt.devices import uses_bfloat16
from nmt.training.budget import duration
from nmt.training.corpus import Corpus
from nmt.training.plan import SHAPE_KEYS
from nmt.training.planner import Workload
from nmt.training.state import RunState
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


def plan(state: RunState, work: Workload) -> None:
    architecture, machine, budget = state.config.architecture, work.machine, state.schedule.budget
    shape = {key: getattr(architecture, key) for key in SHAPE_KEYS}
    _row("Model", f"{architecture.parameters:,} parameters: {_settings(shape)}")
    _row("Plan", _settings(asdict(state.plan)))
    threads = (
        f", {machine.threads} thread{'s' * (machine.threads > 1)}" if machine.kind == "cpu" else ""
    )
    ranks = f", on each of {machine.ranks} ranks" if machine.ranks > 1 else ""
    bf16 = uses_bfloat16(state.plan.precision, torch.device(machine.kind))
    _row("Device", f"{machine.kind}, {'bf16' if bf16 else 'fp32'}{threads}{ranks}")
    batch = {"batch_tokens": state.plan.batch_tokens}
    epochs = work.tokens_seen(architecture, batch) / work.tokens
    estimate = (
        f"{epochs:,.1f} epochs"
        if budget.unit == "seconds"
        else duration(max(1, work.seconds(architecture, batch)))
    )
    _row("Budget", f"{budget} (roughly {estimate})")


def resumption(state: RunState) -> None:
    spent = f"step {state.steps:,}, after {duration(state.seconds)}"
    if state.schedule.finished:
        log.info(f"This run finished at {spent}. Give a larger budget to train on.")
        return
    anew = ", with a new schedule" if state.schedule.origin is None and state.steps else ""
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
    label = f"Step {step:,}"
    _row(
        label, f"greedy dev BLEU {result.bleu:.1f}, chrF {result.chrf:.1f}{' (best so far)' * best}"
    )
    _pair("", result.source, result.translation)


def length_penalty(penalty: float, result: DevResult) -> None:
    _row(
        "Beam 4",
        f"dev BLEU {result.bleu:.1f}, chrF {result.chrf:.1f}, with length penalty {penalty:g}",
    )


def _settings(values: dict[str, Any]) -> str:
    return " ".join(f"{key}={value}" for key, value in values.items())


def _pair(label: str, source: str, target: str) -> None:
    room = _width() - _INDENT - 2
    for mark, text in ("<", source), (">", target):
        _row(
            label if mark == "<" else "",
            f"{mark} {text if len(text) <= room else text[: room - 3] + '...'}",
        )


def _width() -> int:
    return max(40, min(100, shutil.get_terminal_size((101, 24)).columns - 1))


def _row(label: str, text: str) -> None:
    first = f"{label} ".ljust(_INDENT)
    log.info(textwrap.fill(text, _width(), initial_indent=first, subsequent_indent=" " * _INDENT))
