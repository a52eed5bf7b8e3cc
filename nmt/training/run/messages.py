"""Put the corpus, the plan and each validation into words, for the log."""

import logging
import shlex
import shutil
import textwrap
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from statistics import fmean
from typing import Any

from nmt.checking.suspects import SuspectCount
from nmt.errors import counted
from nmt.formats.corpora.pairs import Pair
from nmt.store.aids import Aids
from nmt.store.config import DevScores, Direction
from nmt.training.data.directions import DirectionCorpus
from nmt.training.plan.budget import duration
from nmt.training.plan.options import TrainingOptions
from nmt.training.plan.useful_budget import useful_budget
from nmt.training.plan.workload import Machine, Workload
from nmt.training.run.selection import Mark
from nmt.training.run.state import RunState
from nmt.training.run.validation import DevResult

log = logging.getLogger(__name__)

_INDENT = 12


def corpus(text: DirectionCorpus, kept: int, max_length: int) -> None:
    total = sum(each.total for each in text.corpora)
    languages = direction(*([code] if code else [] for code in (text.source, text.target)))
    _row("Corpus", f"{kept:,} of {total:,} pairs, {languages}; {len(text.dev):,} for dev")
    for given in text.forwards:
        dropped = given.dropped + Counter({f"longer than {max_length} tokens": len(text) - kept})
        if reasons := [f"{count:,} {reason}" for reason, count in dropped.items()]:
            _row("Left out", ", ".join(reasons))
        sample = given.sample(12 * given.bytes_per_side / len(given), seed=1)
        for index, pair in enumerate(sample[:: max(1, len(sample) // 3)][:3]):
            _pair("" if index else "Samples", *pair)


def wrong_pairs(counts: Sequence[SuspectCount | None], total: int, arguments: list[str]) -> None:
    """`counts` has None for a corpus that was not checked."""
    known = [count for count in counts if count]
    wrong, is_exact = sum(each.pairs for each in known), all(each.is_exact for each in known)
    if len(known) < len(counts):
        _row("Check", "To list any pairs that look wrong:")
    elif not wrong:
        _row("Check", f"no pair{'' if is_exact else ' in a sample'} looks wrong")
        return
    else:
        about = f"{wrong:,}" if is_exact else f"about {float(f'{wrong:.2g}'):,.0f}"
        share = f"{wrong / total:.1%}" if 1000 * wrong >= total else "under 0.1%"
        verb = "looks" if wrong == 1 else "look"
        _row("Check", f"{about} of the pairs ({share}) {verb} wrong. To list them:")
    log.info(f"{' ' * _INDENT}nmt check {shlex.join(arguments)}")


def dictionary(entries: Sequence[Pair], way: Direction) -> None:
    count, words = len(entries), len({source for source, _ in entries})
    _row(
        "Dictionary", f"{counted(count, 'translation')} of {counted(words, 'headword')}, from {way}"
    )
    _pair("", *entries[count // 2])


def monolingual(sentences: int, language: str | None) -> None:
    _row(
        "Mono",
        f"{counted(sentences, 'new sentence')}{f' in {language}' if language else ''}. The run "
        "first learns both ways, then translates these back, and trains on them too.",
    )


def back_translation(scores: DevScores, made: int, sentences: int, sample: list[Pair]) -> None:
    _row(
        "Mono",
        f"translated {made:,} of {sentences:,} sentences back. That way, dev BLEU is "
        f"{scores.bleu:.1f} and chrF {scores.chrf:.1f}.",
    )
    for source, target in sample:
        _pair("", target, source)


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
    work = replace(work, overrides={"batch_tokens": state.plan.batch_tokens})
    epochs = f"{work.epochs:,.1f}" if work.epochs >= 0.1 else f"{work.epochs:.1g}"
    if budget.unit == "seconds":
        time = f"{budget}, for roughly {epochs} epochs (passes over the corpus)"
    else:
        time = f"roughly {duration(max(1, work.tokens_seen / work.expected_speed))}, for {budget}"
    _row("Time", f"{time}, on {_hardware(work.machine)}")
    if useful := useful_budget(work):
        # Someone who counts steps or epochs knows how little that is.
        log.log(
            logging.WARNING if budget.unit == "seconds" else logging.INFO,
            f"{budget} is too little to learn anything of use. Give {' '.join(useful.option)} or "
            "more, in a new -o folder.",
        )
    _row("Settings", f"shown by: nmt info {shlex.quote(str(options.output))}")
    is_spoiled = {*state.trained_on_dev} - {*state.inheritance.directions}
    relation = "also trains on" if is_spoiled else "does not train on"
    _row(
        "Scores",
        f"The dev set is pairs that the model {relation}. BLEU (by words) and chrF (by letters) "
        "say how closely its translations of them match yours, from 0 to 100.",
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
    values["--both-ways"] = "given" if identity["--both-ways"] else "not given"
    values["--set"] = " ".join(f"{key}={value}" for key, value in identity["--set"].items())
    return " and ".join(
        f"a different {key}" + (f" ({values[key] or 'none'})" if key in values else "")
        for key in keys
    )


def validation(
    step: int,
    results: Sequence[DevResult],
    directions: Sequence[Direction],
    on_base_dev: Sequence[Mark],
    best: bool,
) -> None:
    note = " (best so far)" if best else ""
    if on_base_dev:
        note = f"; on the base's dev set, chrF {fmean(m.chrf for m in on_base_dev):.1f}{note}"
    _row(f"Step {step:,}", f"dev {_scores(results, directions)}{note}")
    _pair("", results[0].source, results[0].translation)


def base_kept(is_correction: bool) -> None:
    if is_correction:
        log.warning(
            "Every checkpoint did worse than the base on other text, so the base is kept. Give "
            "your pairs to `nmt translate` as --memory."
        )
    else:
        log.warning("No checkpoint beat the base model on dev, so the base is kept.")


def final_scores(results: Sequence[DevResult], directions: Sequence[Direction]) -> None:
    scores = _scores(results, directions)
    _row("Final", f"dev {scores}, with the more thorough search that `nmt translate` uses")


def aids(way: Direction, chosen: Aids, sentences: int, before: Mark, now: Mark) -> None:
    uses = ["is led by its corpus, as a memory"] if chosen.memory else []
    uses += ["leaves a word that it has never seen as it is"] if chosen.words else []
    if uses:
        _row(
            "Aids",
            f"From {way}, the model {', and '.join(uses)}. On {sentences} dev sentences, "
            f"{_change(before, now)}. For this it needs its folder run/, which holds your text.",
        )


def dictionary_use(way: Direction, entries: int, marks: tuple[Mark, Mark] | None) -> None:
    if not entries:
        log.warning(
            f"From {way}, the dictionary is not used: the model has learned its words, or does "
            "better without it. To insist on some, give them to `nmt translate` as --glossary."
        )
        return
    effect = f"On the dev set, {_change(*marks)}" if marks else "The dev set has too few to judge"
    used = counted(entries, "translation")
    _row(
        "Dictionary", f"From {way}, it gives {used} of words that are rare in the corpus. {effect}."
    )


def _change(before: Mark, now: Mark) -> str:
    return (
        f"BLEU went from {before.bleu:.1f} to {now.bleu:.1f} and chrF from {before.chrf:.1f} to "
        f"{now.chrf:.1f}"
    )


def _scores(results: Sequence[DevResult], directions: Sequence[Direction]) -> str:
    scores = [f"BLEU {result.bleu:.1f}, chrF {result.chrf:.1f}" for result in results]
    if len(scores) == 1:
        return scores[0]
    return "; ".join(f"{way}: {text}" for way, text in zip(directions, scores, strict=True))


def additions(letters: list[str], languages: list[str]) -> None:
    if letters:
        more = f" and {len(letters) - 30:,} more" if len(letters) > 30 else ""
        _row("Vocabulary", f"gains what the corpus needs: {' '.join(letters[:30])}{more}")
    if languages:
        _row("Languages", f"new to the model: {', '.join(languages)}")


def few_pairs(text: DirectionCorpus, options: TrainingOptions) -> None:
    words = ["nmt", "translate", "FILE", "-m", str(options.base)]
    words += ["--to", text.target] if text.target else []
    names: list[str] = [*map(str, options.corpus.corpora)]
    for name in names or ["PAIRS.tsv"]:
        words += ["--memory", name]
    log.warning(
        f"For only {counted(len(text), 'pair')}, a memory is the better tool. It follows them at "
        "once and changes nothing else, while training may have to keep the base as it is:\n"
        f"  {shlex.join(words)}"
    )


def rehearsal(text: DirectionCorpus, pairs: int, are_real: bool) -> None:
    kind = "of the pairs that it was trained on" if are_real else "of its own translations"
    parts = [f"rehearsing {pairs:,} {kind}"] if pairs else []
    if dev := text.dev if text.has_base_dev else text.base_dev:
        parts.append(f"scored on its dev set of {counted(len(dev), 'pair')}")
    if parts:
        _row("Base", f"keeps {text.direction}, {' and '.join(parts)}")


def specialisation(directions: Sequence[Direction]) -> None:
    ways = ", ".join(map(str, directions))
    _row("Base", f"has many languages. The result is for {ways}; keep the base for the others.")


def base_dev(way: Direction, sentences: int, before: Mark, now: Mark) -> None:
    _row("Base's dev", f"From {way}, on {sentences} sentences, {_change(before, now)}.")


def forgetting(way: Direction, sentences: int, agreement: Mark) -> None:
    _row(
        "Other text",
        f"On {sentences} other sentences from {way}, its translations match the base model's with "
        f"chrF {agreement.chrf:.0f}. 100 is no change; much under 70, keep the base for such text.",
    )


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
