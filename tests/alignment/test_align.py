import json
import logging
from dataclasses import replace

import openpyxl
import pytest
from lxml import etree
from manuals import PUMP, TRIP, pairs_in, write_both, write_document
from support import ROOT, cli, contents, toy_pairs, train_tiny, write, write_pairs

import nmt
from nmt.alignment import documents
from nmt.corpus.reading import CorpusFiles, files_behind, read_corpus
from nmt.errors import NmtError
from nmt.formats.corpora.pairs import CorpusOptions
from nmt.formats.corpora.writing import SUFFIXES, ScoredPair, pairs_bytes
from nmt.training.data.inputs import TrainingInputs
from nmt.training.data.monolingual import MonoFile

PAIRS = pairs_in(PUMP)


def texts(aligned):
    return [(pair.source, pair.target) for pair in aligned.pairs]


def change_alignments(monkeypatch, change):
    align = documents.align_sentences
    monkeypatch.setattr(documents, "align_sentences", lambda *given: [*map(change, align(*given))])


@pytest.fixture
def doubting_the_title(monkeypatch):
    def change(found):
        return replace(found, beads=[found.beads[0]._replace(score=0.2), *found.beads[1:]])

    change_alignments(monkeypatch, change)


@pytest.mark.parametrize(
    "formats", ["docx docx", "txt docx", "html md", "srt srt", "epub odt", "xlsx xlsx"]
)
def test_two_documents_give_their_pairs(formats, tmp_path):
    source, target = formats.split()
    aligned = nmt.align(*write_both(tmp_path, f"Pump_EN.{source}", f"Pumpe (de).{target}"))
    assert texts(aligned) == PAIRS
    assert (aligned.source_language, aligned.target_language) == ("en", "de")


def test_json_counts_lines_from_one(tmp_path):
    files = write_pairs(tmp_path, PAIRS)
    write(files[1], ["", *(target for _, target in PAIRS)])
    found = list(map(json.loads, cli("align", *files, "--json", "--no-split").stdout.splitlines()))
    assert [(each["source"], each["target"]) for each in found] == PAIRS
    lines = [(each["source_lines"], each["target_lines"]) for each in found]
    assert lines == [([n], [n + 1]) for n in range(1, len(PAIRS) + 1)]


@pytest.mark.parametrize("suffix", [*SUFFIXES, ""])
@pytest.mark.usefixtures("doubting_the_title")
def test_an_output_reads_back_without_the_doubtful_pairs(suffix, tmp_path):
    files, output = write_both(tmp_path, "a.en.md", "a.de.md"), tmp_path / f"pairs{suffix}"
    result = cli("align", *files, *(["-o", output] if suffix else []))
    if not suffix:
        output.write_text(result.stdout)
    assert "left out 1 doubtful pair" in result.stderr
    assert list(read_corpus(output, CorpusOptions())) == PAIRS[1:]
    assert list(read_corpus(output, CorpusOptions("de", "en"))) == [p[::-1] for p in PAIRS[1:]]
    assert [pair.left_out for pair in nmt.align(*files).pairs[:2]] == ["doubtful", None]


@pytest.mark.parametrize("suffix", SUFFIXES)
@pytest.mark.parametrize("languages", [("en", "pt-BR"), ("id", "no"), ("es", "quy")])
def test_text_stays_text(suffix, languages, tmp_path):
    pairs = [("=1+1", "@SUM(A1)"), ('"Go"', 'a "b", c; d'), ("<b>&amp;]]>", "-v"), ("007", "1/2")]
    path = tmp_path / f"a{suffix}"
    path.write_bytes(
        pairs_bytes([ScoredPair(*p, 0.75, "=a\x01") for p in pairs], languages, suffix)
    )
    options = CorpusOptions(*languages)
    assert list(read_corpus(path, options)) == pairs == list(read_corpus(path, CorpusOptions()))
    if suffix == ".xlsx":
        row = openpyxl.load_workbook(path).active[2]
        assert [(cell.value, cell.data_type) for cell in row[::2]] == [("=1+1", "s"), (0.75, "n")]
    elif suffix == ".tmx":
        assert etree.parse(path).findtext(".//prop[@type='x-score']") == "0.75"
    else:
        assert path.read_text().splitlines()[1].startswith(" =1+1")


def test_what_cannot_be_done_writes_nothing(tmp_path):
    source, target = write_both(tmp_path, "pump.txt", "pumpe.txt")
    table, empty = write(tmp_path / "a.tsv", ["Hello."]), write(tmp_path / "empty.html", ["<p>"])
    before = contents(tmp_path)
    for arguments, message in [
        ([source, target, "-o", tmp_path / "a.tmx"], "Add --from and --to"),
        ([source, target, "-o", tmp_path / "a.docx"], "name a file that ends in"),
        ([table, target, "-o", table], "among the inputs"),
        ([source, source], "given twice"),
        ([source, tmp_path], "is a folder"),
        ([source, tmp_path / "absent.txt"], "Cannot read"),
        ([source, empty], "empty.html has no text"),
        ([source, target, "--to", "2"], "is no language"),
    ]:
        result = cli("align", *arguments)
        assert result.exit_code
        assert message in result.stderr
    assert contents(tmp_path) == before


def test_unrelated_documents_are_refused(tmp_path, monkeypatch):
    change_alignments(monkeypatch, lambda found: replace(found, is_related=False))
    result = cli("align", *write_both(tmp_path, "a.en.md", "a.de.md"), "-o", tmp_path / "a.tmx")
    assert (result.exit_code, (tmp_path / "a.tmx").exists()) == (1, False)
    assert "do not seem to translate each other. Check the two names" in result.stderr


def test_a_sentence_left_in_the_source_language_is_no_pair(tmp_path):
    document = [*PUMP, [("Keep this sheet near the pump at all times.",) * 2]]
    write_both(tmp_path, "a.en.md", "a.de.md", document)
    assert list(read_corpus(tmp_path, CorpusOptions())) == PAIRS


def test_folders_pair_by_name_and_then_by_content(tmp_path, caplog):
    write_both(tmp_path, "old/pump.docx", "new/Pumpe.docx")
    write_both(tmp_path, "old/trip.md", "new/Eine Reise.html", TRIP)
    write_both(tmp_path, "old/x/short.md", "new/x/short_de.html", PUMP[:3])
    write(tmp_path / "old/spare.md", ["No."])
    aligned = nmt.align(tmp_path / "old", tmp_path / "new")
    assert sorted(texts(aligned)) == sorted(pairs_in(PUMP + TRIP + PUMP[:3]))
    assert f"no counterpart was found: {tmp_path / 'old/spare.md'}." in caplog.text


def test_chapters_that_were_numbered_anew_are_paired_by_content(tmp_path):
    write_both(tmp_path, "en/1.md", "de/2.md")
    write_both(tmp_path, "en/2.md", "de/1.md", TRIP)
    for folders in (tmp_path / "en", tmp_path / "de"), (tmp_path, tmp_path):
        assert sorted(texts(nmt.align(*folders))) == sorted(pairs_in(PUMP + TRIP))


def test_a_model_translates_each_source_once_and_gives_the_languages(tmp_path):
    files, done = write_both(tmp_path, "pump.md", "pumpe.md"), []
    starter = ROOT / "checkpoints" / "starter"
    aligned = nmt.align(*files, model=starter, output=tmp_path / "a.tmx", progress=done.append)
    assert (texts(aligned), aligned.target_language) == (PAIRS, "de")
    assert sum(done) == pytest.approx(len(PAIRS))


def test_catalogues_pair_by_key(tmp_path):
    source = write(tmp_path / "en.json", ["{", '"a": "Open",', '"b": "Hi {name}",', '"c": "No"}'])
    target = write(tmp_path / "de.json", ['{"b": "Hallo {name}", "a": "Öffnen"}'])
    found = [(p.source, p.target, p.score, p.source_lines) for p in nmt.align(source, target).pairs]
    assert found == [("Open", "Öffnen", 1, [2]), ("Hi {name}", "Hallo {name}", 1, [3])]


def test_usfm_pairs_by_verse_whatever_the_files_are_called(tmp_path):
    for name, side, head in ("en/41MAT.usfm", 0, []), ("de/Matthäus.SFM", 1, ["\\h Matthäus"]):
        verses = (f"\\v {number} {pair[side]}" for number, pair in enumerate(PAIRS, 1))
        write(tmp_path / name, ["\\id MAT", *head, "\\c 1", "\\p", *verses])
    aligned = nmt.align(tmp_path / "en", tmp_path / "de")
    assert texts(aligned) == PAIRS == list(read_corpus(tmp_path, CorpusOptions()))
    first = aligned.pairs[0]
    assert (first.score, first.source_lines, first.target_lines) == (1, [4], [5])


@pytest.mark.parametrize(
    ("source", "target", "given"),
    [
        ("m.en.docx", "m.de.docx", [".", "m.en.docx", "m.de.docx"]),
        ("m.md", "m.de.md", [".", "m.md", "m.de.md"]),
        ("EN_m.html", "DE_m.md", [".", "DE_m.md"]),
        ("en/a/m.md", "de/a/m.docx", [".", "en", "de", "de/a/m.docx"]),
        ("a/m.md", "de/a/m.md", [".", "de", "de/a/m.md"]),
        ("English/pump.md", "Deutsch/Pumpe.md", [".", "Deutsch"]),
        ("en/about-it.txt", "de/about-it.txt", [".", "de"]),
    ],
)
def test_a_corpus_finds_its_counterpart(source, target, given, tmp_path):
    files = write_both(tmp_path, source, target)
    write_document(tmp_path / "fr" / "other.md", TRIP, 1)
    for name in given:
        options = CorpusOptions(None, None, "utf-8", "en", "de")
        assert {*files} <= {*files_behind(tmp_path / name, replace(options))}
        assert list(read_corpus(tmp_path / name, options)) == PAIRS
    backwards = read_corpus(tmp_path, CorpusOptions("de", "en"))
    assert list(backwards) == [pair[::-1] for pair in PAIRS]


def test_more_languages_need_a_choice_and_one_needs_another(tmp_path):
    source, _ = write_both(tmp_path, "m.en.md", "m.de.md")
    write_document(tmp_path / "m.fr.md", TRIP, 1)
    with pytest.raises(NmtError, match=r"de, en, fr\. Choose with --from and --to"):
        read_corpus(tmp_path, CorpusOptions())
    assert list(read_corpus(source, CorpusOptions(None, "de"))) == PAIRS
    with pytest.raises(NmtError, match="none in the other was found near it"):
        read_corpus(source, CorpusOptions(None, "es"))


@pytest.mark.usefixtures("doubting_the_title")
def test_two_sides_leave_out_the_doubtful_pairs_and_keep_their_places(tmp_path, caplog):
    source, target = write_both(tmp_path, "a.en.md", "a.de.docx")
    with caplog.at_level(logging.INFO, "nmt"):
        pairs = list(CorpusFiles([(source, target)], []).read(CorpusOptions()))
    assert pairs == PAIRS[1:]
    assert [(pair.file, pair.line) for pair in pairs[1:3]] == [(str(source), 3), (str(source), 5)]
    assert "aligned 7 pairs; left out 1 doubtful pair." in caplog.text


def test_text_files_of_unequal_length_point_to_align(tmp_path):
    source, target = write(tmp_path / "a.txt", ["A.", "B."]), write(tmp_path / "b.txt", ["A."])
    with pytest.raises(NmtError, match="nmt align"):
        nmt.check(src=source, tgt=target)


@pytest.mark.parametrize("extension", ["docx", "html", "md", "srt"])
def test_the_pairs_are_exact_matches_for_their_document(extension, tmp_path):
    source, target = write_both(tmp_path, f"a.en.{extension}", f"a.de.{extension}")
    nmt.align(source, target, output=tmp_path / "pairs.tmx")
    for memory in tmp_path / "pairs.tmx", target:
        output = tmp_path / f"out.{extension}"
        nmt.Translator.load(memory=memory).translate_file(source, output)
        assert list(MonoFile.of(output).lines("utf-8")) == [text for _, text in PAIRS]


def test_a_sentence_whose_code_was_reworded_keeps_its_words_and_the_sources_code(tmp_path):
    page = "<p>{} <code>ls</code>, {} <code>cd {}</code>.</p>".format
    source = write(tmp_path / "a.en.html", [page("Type", "and then", "FOLDER")])
    target = write(tmp_path / "a.de.html", [page("Tippe", "und dann", "ORDNER")])
    nmt.Translator.load(memory=target).translate_file(source, tmp_path / "out.html")
    assert (tmp_path / "out.html").read_text().strip() == page("Tippe", "und dann", "FOLDER")


@pytest.mark.parametrize("second", ["(See page 12.)", "See page 12."])
def test_sentences_that_were_translated_as_one_match_inside_a_paragraph(second, tmp_path):
    source = write(tmp_path / "a.en.html", [f"<p>Stop pump 3. Open valve 47. {second}</p>"])
    target = write(tmp_path / "a.de.html", ["<p>Pumpe 3 aus. Ventil 47 auf (siehe Seite 12).</p>"])
    nmt.Translator.load(memory=target).translate_file(source, tmp_path / "out.html")
    assert (tmp_path / "out.html").read_text() == target.read_text()


def test_a_sentence_too_long_for_the_model_is_still_a_match(tmp_path):
    long = [
        ", ".join(text.rstrip(".?") for text in side) + "." for side in zip(*PAIRS, strict=True)
    ]
    files = write_both(tmp_path, "a.en.md", "a.de.md", [*PUMP, [PAIRS[1], long]])
    [translation] = nmt.Translator.load(memory=files[1]).translate([f"{PAIRS[1][0]} {long[0]}"])
    assert translation == f"{PAIRS[1][1]} {long[1]}"


def test_an_output_is_not_its_own_memory_after_its_source_has_changed(tmp_path):
    source = write_document(tmp_path / "en/a.md", PUMP, 0)
    nmt.Translator.load().translate_file(tmp_path / "en", tmp_path / "de")
    source.write_text(source.read_text().replace("Switch off the pump", "Switch on the light"))
    before = (tmp_path / "de/a.md").read_text()
    translator = nmt.Translator.load(memory=tmp_path / "de")
    translator.translate_file(tmp_path / "en", tmp_path / "de", update=True)
    [old] = nmt.Translator.load().translate(["Switch off the pump."])
    assert old in before
    assert old not in (tmp_path / "de/a.md").read_text()


def test_evaluate_aligns_each_translation_with_the_source(tmp_path):
    source, reference = write_both(tmp_path, "a.en.docx", "a.de.docx")
    same = write_document(tmp_path / "same.html", PUMP, 1)
    worse = write(tmp_path / "worse.html", [same.read_text().replace("Filter", "Sieb")])
    systems = nmt.evaluate(src=source, ref=reference, hyp=[same, worse]).systems
    assert systems[0].chrf.score == pytest.approx(100)
    assert 80 < systems[1].chrf.score < 99


def test_a_run_resumes_on_the_same_documents_and_no_others(tmp_path):
    source, target = write_both(tmp_path, "a.en.md", "a.de.md")
    given = {"corpus": target, "mono": write_document(tmp_path / "b.de.srt", TRIP, 1)}
    train_tiny((None, None), tmp_path / "model", steps=1, **given)
    source.touch()
    train_tiny((None, None), tmp_path / "model", steps=2, **given)
    source.write_text(source.read_text().replace("blue", "green"))
    with pytest.raises(NmtError, match="holds a run with"):
        train_tiny((None, None), tmp_path / "model", steps=3, **given)


def test_a_run_that_passed_over_documents_resumes_without_them(tmp_path, monkeypatch):
    table = write(tmp_path / "data/a.tsv", ["en\tde", *map("\t".join, toy_pairs(30))])
    write_both(table.parent, "a.en.md", "a.de.md")
    with monkeypatch.context() as earlier:
        earlier.setattr(TrainingInputs.read, "__defaults__", (False,))
        train_tiny((None, None), tmp_path / "model", steps=1, corpus=table.parent)
    table.touch()
    assert train_tiny((None, None), tmp_path / "model", steps=2, corpus=table.parent).steps == 2
