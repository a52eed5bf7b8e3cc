"""Say in plain words how good a trained model is, and what would most improve it."""

import math
from dataclasses import dataclass, replace

from nmt.errors import counted
from nmt.store.config import DevScores, ModelConfig, Training
from nmt.store.nllb_languages import NLLB_LANGUAGES
from nmt.store.published import M2M100_LANGUAGES, recommended
from nmt.text.languages import closest_language, is_code, is_in_another_script, same_language

# chrF pays for any fluent text, so only its margin over unrelated lines shows translation.
_NO_MARGIN, _SMALL_MARGIN = 4.0, 15.0
# The chrF, or else the BLEU, that each use needs. BLEU is there for Chinese and Japanese, in which
# chrF is far lower for the same quality. These are rules of thumb.
_USES = (
    (60, 35, "good", "It is fit for first drafts that need light editing."),
    (48, 22, "draft", "It is fit for getting the meaning, and for drafts that need much editing."),
    (35, 12, "gist", "It gives the gist of simple sentences. Editing it will save little time."),
)
_FEW_SENTENCES, _FEWEST_SENTENCES = 100, 5
_ENOUGH_EPOCHS, _ENOUGH_IF_FINE_TUNED = 40, 4  # past which more time gains little
_MORE_TIME = 4  # times as long; much less makes no difference that can be seen
_MANY_PAIRS = 1_000_000
FEW_PAIRS = 150  # under this, fine-tuning can spare no dev set, and a memory is the better tool


@dataclass(frozen=True)
class Judgement:
    source: str | None
    target: str | None
    level: str  # unknown, none, words, gist, draft or good
    text: str


@dataclass(frozen=True)
class Advice:
    kind: str  # time, data, base, memory or check
    text: str
    options: list[str]  # to give `nmt train`, if it is to be run again
    needs_new_folder: bool = False


@dataclass(frozen=True)
class Verdict:
    judgements: list[Judgement]  # one for each direction
    advice: list[Advice]  # what would help most comes first


def is_weak(bleu: float, chrf: float) -> bool:
    """Whether these scores fall short of a draft."""
    draft_chrf, draft_bleu, *_ = _USES[1]
    return chrf < draft_chrf and bleu < draft_bleu


def verdict_on(config: ModelConfig) -> Verdict | None:
    """Return None for a model that was not trained here, or whose run has not ended."""
    training = config.training
    if not training.scores or any(each.unrelated_chrf is None for each in training.scores):
        return None
    judgements = [_judgement(each, training.fine_tuned) for each in training.scores]
    if training.best_step == 0:  # the folder then has only the base model's directions
        kept = "Training did not improve on the base model, so that is what the folder holds. "
        judgements = [
            replace(each, text=kept + each.text)
            if config.matching_directions(each.source, each.target)
            else replace(each, level="none", text=f"{kept}It lacks this direction.")
            for each in judgements
        ]
    taught = [each for each in training.scores if each.pairs]
    return Verdict(judgements, _advice(training, min(taught, key=lambda each: each.margin)))


def _judgement(scores: DevScores, is_fine_tuned: bool = False) -> Judgement:
    if scores.trained_on and not scores.pairs:
        text = (
            "It cannot be judged, since the base model has no dev set for it. Its translations "
            f"match the base's with chrF {scores.chrf:.0f}, where 100 is no change."
        )
        return Judgement(scores.source, scores.target, "unknown", text)
    if scores.trained_on:
        text = (
            "It cannot be judged: it was trained on its dev sentences, and may only have learned "
            "them by heart. Score it on other pairs, with `nmt evaluate`."
        )
        return Judgement(scores.source, scores.target, "unknown", text)
    if scores.sentences < _FEWEST_SENTENCES:
        text = (
            f"It cannot be judged on only {counted(scores.sentences, 'dev sentence')}. Score it on "
            "more, with `nmt evaluate`."
        )
        return Judgement(scores.source, scores.target, "unknown", text)
    figures = (
        f"chrF {scores.chrf:.1f} on the dev set, where unrelated lines would get "
        f"{scores.unrelated_chrf:.1f}"
    )
    uses = [use for chrf, bleu, *use in _USES if scores.chrf >= chrf or scores.bleu >= bleu]
    if scores.margin < _NO_MARGIN:
        level = "none"
        text = f"It does not translate: {figures}. Its output may look fluent, but do not use it."
    elif scores.margin < _SMALL_MARGIN or not uses:
        level = "words"
        text = f"It barely translates: {figures}. It gets some words right, but few sentences."
    else:
        level, use = uses[0]
        text = f"It translates: {figures}. {use} On text unlike the dev set, expect less."
    if scores.sentences < _FEW_SENTENCES:
        text += f" With only {scores.sentences} dev sentences, this is a rough guess."
    if is_fine_tuned and scores.pairs and level != "none":
        text += " This holds only if the base model was not trained on those sentences."
    return Judgement(scores.source, scores.target, level, text)


def _advice(training: Training, weakest: DevScores) -> list[Advice]:
    if training.fine_tuned and all(each.pairs < FEW_PAIRS for each in training.scores):
        text = "Give so few pairs to `nmt translate` as --memory. It then follows them exactly."
        return [Advice("memory", text, [])]
    level, advice = _judgement(weakest).level, []
    enough = _ENOUGH_IF_FINE_TUNED if training.fine_tuned else _ENOUGH_EPOCHS
    was_improving = (training.best_step or 0) > 0.8 * training.steps
    wants_time = training.epochs < enough and (was_improving or training.epochs < enough / 4)
    if level != "unknown" and (wants_time or _left_mono_unused(training)):
        advice.append(_more_time(training))
    elif level == "none" and weakest.pairs > 1000:
        text = "A look at the corpus with `nmt check`: so many pairs should have taught it more."
        advice.append(Advice("check", text, []))
    if weakest.pairs < _MANY_PAIRS:
        advice.append(_more_data(training, weakest))
    if level != "good" and not training.fine_tuned and (base := _pretrained_base(weakest)):
        # It knows more than a small corpus can teach, however long the run.
        is_starved = training.epochs < enough / 4
        advice.insert(1 if is_starved else 0, base)
    return advice


def _left_mono_unused(training: Training) -> bool:
    return training.given_mono and not training.synthetic_pairs


def _more_time(training: Training) -> Advice:
    minutes = max(5, math.ceil(_MORE_TIME * training.seconds / 300) * 5)
    time = f"{minutes}m" if minutes < 180 else f"{round(minutes / 60)}h"
    if _left_mono_unused(training):
        return Advice("time", "More time, so that it can use --mono.", ["--time", time], True)
    text = f"More time: it has had only {training.epochs:.1f} epochs."
    return Advice("time", text, ["--time", time])


def _more_data(training: Training, scores: DevScores) -> Advice:
    text = f"More data: it has {scores.pairs:,} pairs, and a clear gain takes about twice as many."
    if not training.given_mono:
        language = scores.target or "the target language"
        text += f" Text in {language} with no translation helps too, given as --mono."
    unknown = [code for code in _codes(scores) if not _is_published(code)]
    if unknown and not training.fine_tuned:
        text += (
            f" None of the published models that nmt recommends knows {' or '.join(unknown)}, and "
            "in a short run such a base can do worse than none."
        )
    return Advice("data", text, [])


def _codes(scores: DevScores) -> list[str]:
    return [code for code in (scores.source, scores.target) if code and is_code(code)]


def _is_published(code: str) -> bool:
    """Whether `recommended` has a model that knows the language, in this script."""
    matches = (closest_language(code, known) for known in (M2M100_LANGUAGES, NLLB_LANGUAGES))
    return any(match and not is_in_another_script(code, match) for match in matches)


def _pretrained_base(scores: DevScores) -> Advice | None:
    """A base helps by what it knows of both languages. Without that, it only trains slowly."""
    codes = [*filter(_is_published, _codes(scores))]
    if len(codes) < 2 or same_language(*codes):
        return None
    source, target = codes
    model = recommended(source, target)
    text = f"A pretrained base that knows both languages: {model.name} ({model.description})."
    return Advice("base", text, ["-m", model.name], needs_new_folder=True)
