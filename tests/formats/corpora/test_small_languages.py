"""What the corpora of small languages have: merged verses, and names that few tools know."""

import logging

import pytest
from support import write

import nmt
from nmt.corpus.reading import CorpusFiles, read_corpus
from nmt.formats.corpora.pairs import CorpusOptions

PAIRS = [
    ("El tigre sigue al perro.", "Namu tö chichi itoki."),
    ("El maestro llama al niño.", "Bika tö ala kie."),
    ("El pájaro oye al maestro.", "Du tö bika tse."),
    ("El perro llama al tigre.", "Chichi tö namu kie."),
]
(A, X), (B, Y), (C, Z), (D, W) = PAIRS
RANGE = "<range>"


def sides(folder, rows):
    return [
        write(folder / f"a.{code}", [row[n] for row in rows])
        for n, code in enumerate(("es", "bzd"))
    ]


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        ([(B, f"{Y} {Z}"), (C, RANGE), (D, W)], [(f"{B} {C}", f"{Y} {Z}"), (D, W)]),
        ([(f"{B} {C} {D}", Y), (RANGE, Z), (RANGE, W)], [(f"{B} {C} {D}", f"{Y} {Z} {W}")]),
        ([(f"{B} {C}", f"{Y} {Z}"), (RANGE, RANGE)], [(f"{B} {C}", f"{Y} {Z}")]),
        ([(B, Y), (C, RANGE), (D, W)], [(B, Y), (D, W)]),
    ],
    ids=["target", "source", "both", "the line before lacks it"],
)
def test_a_merged_verse_is_left_out_and_counted(tmp_path, caplog, rows, expected):
    caplog.set_level(logging.INFO, "nmt")
    rows = [(A, X), *rows]
    table = write(tmp_path / "a.tsv", list(map("\t".join, rows)))
    for files in CorpusFiles([sides(tmp_path, rows)], []), CorpusFiles([], [table]):
        caplog.clear()
        assert list(files.read(CorpusOptions())) == [(A, X), *expected]
        assert f"left out {sum(RANGE in row for row in rows)} line" in caplog.text
        assert list(files.read(CorpusOptions(aligns=False))) == rows


def test_check_passes_over_a_merged_verse_and_evaluate_keeps_its_line(tmp_path):
    rows = [(A, X), (B, f"{Y} {Z}"), (C, RANGE)]
    source, target = sides(tmp_path, rows)
    report = nmt.check(src=source, tgt=target)
    assert (report.pairs, report.suspects) == (2, [])
    table = write(tmp_path / "a.tsv", list(map("\t".join, rows)))
    assert nmt.evaluate(corpus=table, hyp=target).systems[0].chrf.score == 100


def read(folder, header, *asked, extra=""):
    path = write(folder / "a.tsv", [header, *("\t".join(pair) + extra for pair in PAIRS)])
    options = CorpusOptions(*asked)
    return list(read_corpus(path, options)), options.source_language, options.target_language


@pytest.mark.parametrize(
    ("header", "asked", "languages"),
    [
        ("Spanish\tBribri", (), ("es", "bzd")),
        ("Cabécar\tBribri text", (), ("cjp", "bzd")),
        ("Español\tSan Blas Kuna", (), ("es", "cuk")),
        ("English\tEven", (), ("en", "eve")),
        ("Spanish\tBribri", ("es", "bzd"), ("es", "bzd")),
        ("Spanish\tbzd", ("Spanish", "Bribri"), ("es", "bzd")),
        ("Even\tAre", ("eve", "mwc"), ("eve", "mwc")),
    ],
)
def test_a_header_may_name_any_language(tmp_path, header, asked, languages):
    assert read(tmp_path, header, *asked) == (PAIRS, *languages)


def test_small_languages_are_found_among_other_columns(tmp_path):
    found = read(tmp_path, "Spanish\tBribri\tNotes\tLabel", extra="\tok\tgood")
    assert found == (PAIRS, "es", "bzd")
    assert read(tmp_path, "Spanish\tBribri", "bzd", "es")[0] == [pair[::-1] for pair in PAIRS]


@pytest.mark.parametrize(
    "row", ["Even\tAre", "Male\tMono", "Como\tAs", "Bench\tBanco", "Dog\tMango"]
)
def test_words_that_are_also_names_of_languages_are_a_pair(tmp_path, row):
    assert read(tmp_path, row)[0] == [tuple(row.split("\t")), *PAIRS]
