"""`nmt check` on a corpus with a spelling of its own, or with blank rows."""

import json

import numpy as np
from orthographies import made_up_pairs, written
from support import cli, write, write_pairs

import nmt
from nmt.alignment.lengths import shifted_windows


def checked(tmp_path, pairs):
    src, tgt = write_pairs(tmp_path, pairs)
    return nmt.check(src=src, tgt=tgt)


def test_variants_are_listed_with_their_counts_and_are_no_findings(tmp_path):
    pairs = written(made_up_pairs(150), "'", "’", "'", "'", "’", "ʼ")
    src, tgt = write_pairs(tmp_path, pairs)
    result = cli("check", "--src", src, "--tgt", tgt, "--json", "--strict")
    assert result.exit_code == 0
    rows = [json.loads(line) for line in result.stdout.splitlines()]
    counts = {form: src.read_text().count(form) for form in "’ʼ"}
    assert {row["variant"]: row["count"] for row in rows} == counts
    for row in rows:
        assert (row["source"], row["target"]) == pairs[row["line"] - 1]
        assert row["variant"] in row["source"]
        assert (row["file"], row["side"], row["usual"]) == (str(src), "source", "'")
    assert f"{counts['’']}  ’ (U+2019) for ' (U+0027) in the source" in result.stderr


def test_a_digit_that_is_a_letter_is_no_number(tmp_path):
    pairs = written(made_up_pairs(30), "7")
    pairs[4] = f"12 {pairs[4][0]}", f"21 {pairs[4][1]}"
    (suspect,) = checked(tmp_path, pairs).suspects
    assert (suspect.source, suspect.reason) == (pairs[4][0], "numbers differ: 12 against 21")


def test_a_term_is_checked_in_any_spelling(tmp_path):
    src, tgt = write_pairs(tmp_path, [*written(made_up_pairs(30), "'"), ("Tö xa´a.", "La mesa.")])
    glossary = write(tmp_path / "terms.tsv", ["xaʼa\tcasa"])
    (suspect,) = nmt.check(src=src, tgt=tgt, glossary=glossary).suspects
    assert suspect.reason == """term missing: write "casa" for "xa'a\""""


def test_rows_that_are_blank_on_both_sides_are_passed_over(tmp_path):
    pairs, blank = written(made_up_pairs(200), "h"), [("", "")]
    assert checked(tmp_path, blank * 50 + pairs[:90] + blank * 30 + pairs[90:]).suspects == []

    moved = [(pairs[at][0], pairs[at + 1 if 60 <= at < 80 else at][1]) for at in range(200)]
    found = checked(tmp_path, blank * 50 + moved[:70] + blank * 3 + moved[70:]).suspects
    fits = {each.line: int(each.reason.split()[-1]) for each in found if "shifted" in each.reason}
    assert (fits[120], fits[124]) == (119, 120)
    assert not fits.keys() & {121, 122, 123}


def test_blank_rows_neither_make_nor_hide_a_shift_of_lengths():
    lengths = np.random.default_rng(0).integers(10, 200, 501, np.int32)
    for shift in 0, 1:
        sizes = np.zeros((1000, 2), np.int32)
        sizes[::2] = np.stack([lengths[:500], lengths[shift:][:500]], 1)
        assert [found for _, found in shifted_windows(sizes)] == [-1, -1] * shift
