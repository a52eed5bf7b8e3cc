"""The texts are in two made-up languages that share no letter, digit or mark."""

import random
from itertools import accumulate

import pytest

from nmt.alignment.lexicon import split_stems
from nmt.alignment.sentences import DOUBTFUL, ModelEvidence, Sentence, align_sentences

_draw = random.Random(0)
WORDS = ["".join(_draw.choices("abdefgilmnorstu", k=_draw.randint(3, 8))) for _ in range(1500)]
GREEK = {word: "".join(_draw.choices("βγδεζθλμξπσφψω", k=_draw.randint(3, 9))) for word in WORDS}
HAN = {word: chr(0x4E00 + index) for index, word in enumerate(WORDS)}
ZIPF = list(accumulate(1 / rank for rank in range(3, len(WORDS) + 3)))


def write(count, seed, shortest=4, longest=22):
    draw = random.Random(seed)
    lengths = (draw.randint(shortest, longest) for _ in range(count))
    return [" ".join(draw.choices(WORDS, cum_weights=ZIPF, k=length)) for length in lengths]


def translate(text, language=GREEK):
    """Lose some words, and shuffle the rest."""
    draw = random.Random(text)
    words = [language[word] for word in text.split() if draw.random() < 0.9]
    return ("" if language is HAN else " ").join(draw.sample(words, len(words)))


def lay_out(groups):
    """Return both sides and the true pairs, from groups of sentences that belong together."""
    sources, targets, gold = [], [], set()
    for left, right in groups:
        if left and right:
            i, j = len(sources), len(targets)
            gold.add((range(i, i + len(left)), range(j, j + len(right))))
        sources += [Sentence(s) if isinstance(s, str) else s for s in left]
        targets += [Sentence(s) if isinstance(s, str) else s for s in right]
    return (sources, targets), gold


def damaged(count, seed, language=GREEK):
    draw, texts, groups = random.Random(seed), iter(write(2 * count, seed)), []
    for _ in range(count):
        shape = draw.choices([(1, 1), (1, 0), (0, 1), (2, 1), (1, 2)], [16, 1, 1, 1, 1])[0]
        left = [next(texts) for _ in range(max(shape))]
        both = zip((left, [translate(text, language) for text in left]), shape, strict=True)
        groups.append([side if n == 2 else [" ".join(side)] * n for side, n in both])
    return groups


def pairs_of(alignment):
    return {bead[:2]: bead.score for bead in alignment.beads if bead.sources and bead.targets}


def f1(alignment, gold):
    pairs = pairs_of(alignment)
    return 2 * len(gold & pairs.keys()) / (len(gold) + len(pairs))


def align(document, evidence=None):
    [alignment] = align_sentences([document], evidence)
    for side, sentences in enumerate(document):
        assert [n for bead in alignment.beads for n in bead[side]] == list(range(len(sentences)))
    assert all(0 <= bead.score <= 1 for bead in alignment.beads)
    return alignment


@pytest.mark.parametrize("language", [GREEK, HAN], ids=["greek", "han"])
def test_sentences_are_paired_though_some_are_joined_or_dropped(language):
    document, gold = lay_out(damaged(300, 1, language))
    alignment = align(document)
    assert alignment.is_related
    assert f1(alignment, gold) > 0.97
    assert align(document) == alignment


@pytest.mark.parametrize("side", [0, 1])
@pytest.mark.parametrize("start", [0, 100, 200])
def test_a_missing_chapter_is_left_unpaired(side, start):
    groups = damaged(300, 2)
    for group in groups[start : start + 100]:
        group[side] = []
    document, gold = lay_out(groups)
    alignment = align(document)
    assert alignment.is_related
    assert f1(alignment, gold) > 0.95


def test_a_long_book_is_followed_far_from_the_diagonal(monkeypatch):
    monkeypatch.setattr("nmt.alignment.sentences._NODES", 0)  # the band is as narrow as a book's
    groups = damaged(1200, 3)
    for group in groups[100:400]:
        group[0] = []
    document, gold = lay_out(groups)
    assert f1(align(document), gold) > 0.97


def test_one_sentence_may_become_four_and_two_may_be_cut_elsewhere():
    groups = [([text], [translate(text)]) for text in write(300, 4)]
    parts = write(8, 5, 8, 10)
    groups[100] = [" ".join(parts[:4])], [translate(part) for part in parts[:4]]
    groups[200] = [" ".join(parts[4:7]), parts[7]], map(translate, [parts[4], " ".join(parts[5:])])
    document, gold = lay_out((left, list(right)) for left, right in groups)
    assert pairs_of(align(document)).keys() == gold


def test_a_translation_that_splits_every_sentence_is_followed():
    halves = zip(write(150, 6), write(150, 7), strict=True)
    document, gold = lay_out(([" ".join(two)], [*map(translate, two)]) for two in halves)
    assert f1(align(document), gold) > 0.97


def test_scores_say_how_often_pairs_are_right():
    scored = []
    for seed in range(30):  # too short to learn words from, so that there are mistakes
        document, gold = lay_out(damaged(20, seed))
        scored += [(score, pair in gold) for pair, score in pairs_of(align(document)).items()]
    for is_kept in True, False:
        scores, rights = zip(*(s for s in scored if (s[0] >= DOUBTFUL) == is_kept), strict=True)
        assert sum(scores) / len(scores) == pytest.approx(sum(rights) / len(rights), abs=0.15)


@pytest.mark.parametrize("count", [40, 300])
def test_unrelated_documents_of_the_same_words_are_told_apart(count):
    (sources, _), _ = lay_out(damaged(count, 8))
    (_, targets), _ = lay_out(damaged(count, 9))
    assert not align((sources, targets)).is_related


def test_a_short_letter_is_related_to_its_translation():
    document, gold = lay_out(
        [
            (["Dear Ana,"], ["Liebe Ana,"]),
            (
                ["The boat leaves at 7, and we must be at the harbour an hour before that."],
                ["Das Boot fährt um 7 ab.", "Wir müssen eine Stunde vorher am Hafen sein."],
            ),
            (["Will you come?"], ["Kommst du mit?"]),
        ]
    )
    alignment = align(document)
    assert alignment.is_related
    assert pairs_of(alignment).keys() == gold


def test_documents_share_what_they_teach_and_each_is_judged_alone():
    documents, golds = zip(*(lay_out(damaged(15, seed)) for seed in range(20)), strict=True)
    *together, stray, empty = align_sentences(
        [*documents, (documents[0][0], documents[1][1]), (documents[0][0], [])]
    )
    assert all(alignment.is_related for alignment in together)
    assert not stray.is_related
    assert not empty.is_related
    alone = sum(map(f1, map(align, documents), golds))
    assert sum(map(f1, together, golds)) > max(alone, 0.97 * len(golds))


def test_a_model_decides_what_lengths_cannot():
    texts, asked = write(16, 10, 8, 8), []
    groups = [([text], [translate(text)] * (n not in (3, 9))) for n, text in enumerate(texts)]
    document, gold = lay_out([*groups, groups[0]])

    def model(sources):
        asked.extend(sources)
        return [" ".join(GREEK[word] for word in source.split()) for source in sources]

    assert pairs_of(align(document, ModelEvidence(model))).keys() == gold
    assert asked == texts
    assert pairs_of(align(document)).keys() != gold


def alike(describe, count=24, missing=(6, 15)):
    """Return sentences that only `describe(index, side)` tells apart, with some targets lost."""
    return lay_out(
        (
            [Sentence("abcdef abcdef", **describe(n, 0))],
            [Sentence("βγδεζθ βγδεζθ", **describe(n, 1))] * (n not in missing),
        )
        for n in range(count)
    )


@pytest.mark.parametrize(
    "describe",
    [
        lambda n, side: {"anchor": f"verse {n}"},
        lambda n, side: {"kind": ["heading", "item", "cell"][n % 3]},
        lambda n, side: {"opens_paragraph": n % 2 == 0},
        lambda n, side: {"time": (4 * n + 0.3 * side, 4 * n + 3 + 0.3 * side)},
    ],
    ids=["anchor", "kind", "paragraph", "time"],
)
def test_structure_decides_what_the_text_cannot(describe):
    document, gold = alike(describe)
    assert pairs_of(align(document)).keys() == gold


def test_subtitles_of_another_release_are_paired_despite_their_lag():
    groups = []
    for n, (left, right) in enumerate(damaged(200, 11)):
        start = 30 + 5 * n * 25 / 24
        groups.append(
            (
                [Sentence(text, time=(5 * n, 5 * n + 4)) for text in left],
                [Sentence(text, time=(start, start + 4)) for text in right],
            )
        )
    document, gold = lay_out(groups)
    assert f1(align(document), gold) > 0.98


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "sources", [[], [""], ["…"], ["a"] * 40, ["word " * 5000, " "], write(300, 12)], ids=len
)
@pytest.mark.parametrize("targets", [[], ["", ""], ["一"], ["a"] * 7], ids=len)
def test_odd_documents_still_give_each_sentence_one_bead(sources, targets):
    sides = [Sentence(text) for text in sources], [Sentence(text) for text in targets]
    align(sides)
    align(sides[::-1])


def test_cognates_numbers_and_marks_are_spelled_alike():
    assert split_stems("„Photographie“, Kommission ٢٠٢٤؟") == split_stems(
        "«fotografía», comisión ２０２４?"
    )
    assert split_stems("20241") != split_stems("20242")
