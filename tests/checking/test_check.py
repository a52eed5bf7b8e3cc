"""`nmt check`, on a made-up language pair with faults planted in it."""

import csv
import json
import random
import re
import subprocess
import sys

import openpyxl
import pytest
from support import ROOT, cli, toy_pairs, train_tiny, write, write_pairs

import nmt


def words_of(letters, rng):
    consonants, vowels = letters.split()
    syllables = [one + other for one in consonants for other in vowels]
    return sorted({"".join(rng.choices(syllables, k=rng.randint(2, 4))) for _ in range(170)})[:120]


def clean_pairs(count=500):
    rng = random.Random(0)
    sources, targets = words_of("ptkmn aei", rng), words_of("bdgrlz aou", rng)
    sentences = (rng.sample(range(120), rng.randint(4, 14)) for _ in range(count))
    return [tuple(" ".join(side[i] for i in s) for side in (sources, targets)) for s in sentences]


def checked(tmp_path, pairs, **options):
    src, tgt = write_pairs(tmp_path, pairs)
    return nmt.check(src=src, tgt=tgt, **options)


def test_a_clean_corpus_has_no_suspects(tmp_path):
    assert checked(tmp_path, clean_pairs()) == nmt.CorpusReport(500, [])


def test_each_kind_of_fault_is_named_at_its_line_and_the_worst_come_first(tmp_path):
    pairs = clean_pairs()
    source, target = pairs[0]
    planted = {
        10: (pairs[9][::-1], "sides swapped"),
        20: ((pairs[19][0],) * 2, "untranslated copy"),
        30: (
            (pairs[29][0], "Nous irons chez vous jeudi"),
            "wrong language: the target looks like a",
        ),
        40: ((pairs[39][0], pairs[300][0]), "wrong language: the target looks like the source's"),
        50: ((pairs[49][0], pairs[400][1]), "not a translation"),
        60: ((f"{source} %s", f"{target} %d"), "placeholders differ: %s against %d"),
        70: ((f"{source} 12", f"{target} 21"), "numbers differ: 12 against 21"),
        80: (("ti", "Xyz"), "conflicting targets: the same source has another on line 81"),
        90: ((pairs[89][0], ""), "empty side"),
    }
    for line, (pair, _) in planted.items():
        pairs[line - 1] = pair
    pairs[80] = "ti", "ti"
    found = checked(tmp_path, pairs).suspects
    assert [each.line // 10 for each in found] in ([1, 2, a, 7 - a, *range(5, 10)] for a in (3, 4))
    for each in found:
        pair, reason = planted[each.line]
        assert (each.file, each.source, each.target) == (str(tmp_path / "train.en"), *pair)
        assert each.reason.startswith(reason)


def test_what_only_looks_different_is_not_listed(tmp_path):
    pairs = clean_pairs()
    endings = [("1,000.5", "1.000,5"), ("%s %d", "%2$d %1$s"), ("3", ""), ("Tom", "Tom")]
    for index, (one, other) in enumerate(endings):
        pairs[index] = f"{pairs[index][0]} {one}", f"{pairs[index][1]} {other}"
    paraphrase = pairs[9][0], " ".join(reversed(pairs[9][1].split()))
    assert not checked(tmp_path, [*pairs, paraphrase, ("New York City",) * 2, ("", "")]).suspects


def test_a_repeated_wrong_pair_does_not_vouch_for_itself(tmp_path):
    pairs = clean_pairs()
    found = checked(tmp_path, pairs + 5 * [(pairs[3][0], pairs[7][1])]).suspects
    assert [each.line for each in found] == [501, 502, 503, 504, 505]


@pytest.mark.parametrize(("start", "end", "lost"), [(200, 208, 1), (100, 160, 3), (20, 500, 1)])
def test_a_shifted_stretch_is_listed_with_the_lines_that_belong_together(
    tmp_path, start, end, lost
):
    sources, targets = map(list, zip(*clean_pairs(), strict=True))
    targets[start:end] = targets[start + lost : end] + lost * ["bo"]
    found = checked(tmp_path, zip(sources, targets, strict=True)).suspects
    right = [s.line for s in found if s.reason.endswith(f"target on line {s.line - lost}")]
    assert len(right) >= 0.95 * (end - start - lost)
    assert right == sorted(right)
    assert start - 3 < min(right) <= max(right) < end + 3


def test_a_large_corpus_is_scored_in_blocks_with_the_same_result(tmp_path, monkeypatch):
    pairs, shares = clean_pairs(1000), []
    pairs[700] = pairs[700][0], pairs[3][1]
    monkeypatch.setattr("nmt.checking.suspects._BLOCK_SIZE", 5e6)
    assert [s.line for s in checked(tmp_path, pairs, progress=shares.append).suspects] == [701]
    assert len(shares) > 1
    assert shares[-1] == 1


COPY = "left as it was"
TMX_UNIT = '<tu><tuv xml:lang="en"><seg>{}</seg></tuv><tuv xml:lang="de"><seg>{}</seg></tuv></tu>'


@pytest.mark.parametrize(
    ("name", "lines"),
    [
        ("a.tsv", ["Title", "", "en\tde", "Yes\tJa", f"{COPY}\t{COPY}"]),
        ("a.csv", ["en,de", '"One', 'two",Eins zwei', "", f"{COPY},{COPY}"]),
        ("a.jsonl", ['{"en": "a", "de": "b"}', "", "", "", json.dumps({"en": COPY, "de": COPY})]),
        (
            "de.po",
            [
                'msgid ""',
                'msgstr "Language: de"',
                "",
                "#: x.c:1",
                f'msgid "{COPY}" msgstr "{COPY}"',
            ],
        ),
        (
            "a.tmx",
            [
                "<tmx>",
                "<body>",
                TMX_UNIT.format("a", "b"),
                "",
                TMX_UNIT.format(COPY, COPY) + "</body></tmx>",
            ],
        ),
        (
            "de.xlf",
            [
                "<xliff>",
                "<file>",
                "<body>",
                "",
                f"<trans-unit><source>{COPY}</source><target>{COPY}</target></trans-unit>",
                "</body></file></xliff>",
            ],
        ),
    ],
)
def test_every_format_gives_the_file_and_the_line(tmp_path, name, lines):
    path = write(tmp_path / "corpus" / name, lines)
    for corpus in path, path.parent:
        (found,) = nmt.check(corpus=corpus).suspects
        assert (found.file, found.line) == (str(path), 5)


def test_a_workbook_gives_the_sheet_and_the_row(tmp_path):
    book = openpyxl.Workbook()
    for row in [], ["en", "de"], ["Yes", "Ja"], [COPY, COPY]:
        book.active.append(row)
    book.save(tmp_path / "a.xlsx")
    (found,) = nmt.check(corpus=tmp_path / "a.xlsx").suspects
    assert (found.file, found.line) == (f"{tmp_path / 'a.xlsx'}, sheet Sheet", 4)


@pytest.mark.parametrize(("name", "delimiter"), [("out.tsv", "\t"), ("out.csv", ",")])
def test_the_table_keeps_text_as_text(tmp_path, name, delimiter):
    hostile = ["=1+1", "+a b c d", "-x", "@SUM(A1)", "1/2", "007", "true", "3 May"]
    plain = ['"Grüß, dich', "a\tb"]
    checked(tmp_path, [(text, "") for text in hostile + plain], output=tmp_path / name)
    assert (tmp_path / name).read_bytes().startswith(b"\xef\xbb\xbf")
    with (tmp_path / name).open(encoding="utf-8-sig", newline="") as file:
        cells = [row["source"] for row in csv.DictReader(file, delimiter=delimiter)]
    assert cells == [*(f"'{text}" for text in hostile), plain[0], "a b"]


def test_the_table_never_replaces_or_joins_the_corpus(tmp_path):
    path = write(tmp_path / "a.tsv", ["Yes\tJa"])
    for corpus, output in (path, path), (tmp_path, tmp_path / "b.tsv"), (path, tmp_path / "b.xlsx"):
        assert cli("check", "--corpus", corpus, "-o", output).exit_code == 2
    assert [*tmp_path.iterdir()] == [path]
    assert path.read_text() == "Yes\tJa\n"


def test_the_command_prints_json_lines_and_a_summary_without_torch(tmp_path):
    src, tgt = write_pairs(tmp_path, [*clean_pairs(120), (COPY, COPY)])
    script = "import sys; sys.modules['torch'] = None; from nmt.__main__ import main; main()"
    command = [sys.executable, "-c", script, "check", "--src", src, "--tgt", tgt, "--json"]
    done = subprocess.run(command, capture_output=True, text=True, cwd=ROOT, check=True)
    expected = {"file": str(src), "line": 121, "source": COPY, "target": COPY}
    assert json.loads(done.stdout.splitlines()[0]) == expected | {"reason": "untranslated copy"}
    assert "Checked 121 pairs" in done.stderr


def test_train_counts_wrong_pairs_and_points_to_check(tmp_path, caplog):
    pairs = clean_pairs()
    for index in range(10):
        pairs[index] = pairs[index][::-1]
    files, dev = write_pairs(tmp_path, pairs), write_pairs(tmp_path, [("a", "b")], "dev")
    train_tiny(files, tmp_path / "m", steps=1, dev_src=dev[0], dev_tgt=dev[1])
    assert re.search(r"(9|10) of the pairs \((1\.8|2\.0)%\) look wrong", caplog.text)
    assert f"nmt check --src {files[0]} --tgt {files[1]}" in caplog.text


def test_train_counts_what_check_lists_however_short_the_run(tmp_path, caplog):
    pairs = [
        (f"{source} {n}", f"{target} {n % 700}")
        for n, (source, target) in enumerate(toy_pairs(720))
    ]
    files = write_pairs(tmp_path, [*pairs, ("red", ""), pairs[0][::-1]])
    train_tiny(files, tmp_path / "m", steps=1)
    listed = len(nmt.check(src=files[0], tgt=files[1]).suspects)
    assert listed >= 21
    assert f"Check       {listed} of the pairs" in caplog.text


def test_a_copy_is_found_in_a_script_without_spaces(tmp_path):
    found = checked(tmp_path, [("我今天早上喝了一杯茶。",) * 2, ("北京",) * 2]).suspects
    assert [(each.line, each.reason) for each in found] == [(1, "untranslated copy")]


def test_a_list_of_rare_words_is_not_called_shifted(tmp_path):
    rng = random.Random(1)
    names = [tuple("".join(rng.choices(side, k=8)) for side in ("fhjq", "cvwx")) for _ in range(60)]
    pairs = clean_pairs()
    suspects = checked(tmp_path, [*pairs[:200], *names, *pairs[200:]]).suspects
    assert not [each for each in suspects if "shifted" in each.reason]
