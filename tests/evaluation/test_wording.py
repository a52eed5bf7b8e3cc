"""`--memory` and `--glossary`."""

import json

import pytest
from support import cli, write, write_pairs

import nmt

PAIRS = [
    ("The dog is sleeping.", "Der Köter pennt."),
    ("The dog is sleeping. I like the garden.", "Der Köter pennt. Ich mag den Park."),
    ("The dog is eating.", "Der Köter frisst."),
    ("Where is the garden?", "Wo ist der Park?"),
]


def test_a_model_scores_as_translate_would_with_them_and_remembered_lines_are_counted(tmp_path):
    src, ref = write_pairs(tmp_path, PAIRS, "test")
    memory, glossary = (
        tmp_path / "memory.tsv",
        write(tmp_path / "terms.csv", ["en,de", "garden,Park"]),
    )
    memory.write_bytes("de\ten\n{1}\t{0}\n".format(*PAIRS[0]).encode("cp1252"))
    options = {"memory": memory, "glossary": glossary, "encoding": "cp1252"}
    for path in src, ref:
        path.write_bytes(path.read_text("utf-8").encode("utf-8-sig"))
    lines = nmt.Translator.load(**options).translate([source for source, _ in PAIRS])
    hyp = write(tmp_path / "hyp.de", ["\ufeff" + lines[0], *lines[1:]])
    (by_file,) = nmt.evaluate(ref=ref, hyp=hyp).systems
    (helped,), (plain,) = (nmt.evaluate(src=src, ref=ref, **each).systems for each in (options, {}))
    assert by_file.chrf.score == helped.chrf.score > plain.chrf.score
    assert (helped.remembered, helped.terms.total) == (2, 2)
    assert (plain.remembered, plain.terms) == (None, None)

    report = tmp_path / "report.html"
    given = ["--src", src, "--ref", ref, "--memory", memory, "--encoding=cp1252"]
    table = cli("evaluate", *given, "--report", report).stdout
    for text in table, report.read_text("utf-8"):
        assert "the memory holds 2 test lines, whole or in part, which flatters" in text


def test_each_occurrence_of_a_term_counts_in_any_form(tmp_path):
    rows = [
        ("Check the pump and the other pump.", "Prüfe die Pumpe und die andere."),  # 1 of 2
        ("Two pumps, one valve.", "Zwei Pumpen, ein Hahn."),  # 1 of 2
        ("Open the valve.", "Öffne das Ventil."),  # 1 of 1
        ("See https://a.example/pump now.", "Ventil."),  # none
    ]
    src, hyp = write_pairs(tmp_path, rows, "test")
    glossary = write(tmp_path / "terms.csv", ["de,en", "Pumpe,pump", "Ventil,valve"])
    given = ["--src", src, "--ref", hyp, "--hyp", hyp, "--glossary", glossary]
    (system,) = json.loads(cli("evaluate", *given, "--json").stdout)["systems"]
    assert system["terms"] == {"used": 3, "total": 5}
    assert "glossary terms used: 3 of 5 (60.0%)" in cli("evaluate", *given).stdout
    with pytest.raises(nmt.NmtError, match="destroy an input"):
        nmt.evaluate(src=src, ref=hyp, hyp=hyp, glossary=glossary, report=glossary)


@pytest.mark.parametrize(("option", "words"), [("memory", "with -m"), ("glossary", "Give --src")])
def test_neither_is_passed_over_in_silence(tmp_path, option, words):
    ref = write(tmp_path / "ref.de", ["Der Hund."])
    with pytest.raises(nmt.NmtError, match=words):
        nmt.evaluate(hyp=ref, ref=ref, **{option: write(tmp_path / "a.tsv", ["dog\tHund"])})
