"""`--update` for pages, subtitles and office files; and what is backed up without it."""

import shutil

import docx
import pysubs2
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scripted import scripted
from support import FIXTURES, cli, visible_contents, write

import nmt

SHAPES = {
    "md": lambda texts: "\n\n".join(texts),
    "list.md": lambda texts: "\n".join(f"- {text}" for text in texts),
    "html": lambda texts: "".join(f"<p>{text}</p>" for text in texts),
    "srt": lambda texts: "\n".join(
        f"{n}\n00:00:{n}0,000 --> 00:00:{n}1,000\n{text}\n" for n, text in enumerate(texts)
    ),
}
# They share no word, so that an edit of one leads no other.
TEXTS = st.lists(
    st.sampled_from(["a cat.", "my dog.", "our bird.", "one fish.", "that gate."]),
    min_size=1,
    unique=True,
)


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def update(source, output, model=str.upper, **options):
    translator = scripted(model, **options)
    return translator.translate_file(source, output, update=True), translator.shown


@pytest.mark.parametrize("kind", SHAPES)
@settings(max_examples=25)
@given(TEXTS, TEXTS, st.randoms())
def test_only_new_texts_are_translated_and_an_edited_one_stays(
    tmp_path_factory, kind, before, after, rng
):
    folder, shape, edited = tmp_path_factory.mktemp("page"), SHAPES[kind], rng.choice(before)
    source, output = write(folder / f"a.{kind}", [shape(before)]), folder / f"b.{kind}"
    scripted(str.upper).translate_file(source, output)
    edit(output, edited.upper(), "theirs.")
    write(source, [shape(after)])
    report, shown = update(source, output)
    assert (
        output.read_text() == shape(["theirs." if t == edited else t.upper() for t in after]) + "\n"
    )
    assert {*shown} == {*after} - {*before}
    assert len(report.backups) == report.warnings == (edited not in after)
    assert update(source, output)[0].unchanged


@pytest.mark.parametrize("name", ["guide.md", "page.html", "film.srt", "film.vtt", "film.ass"])
def test_an_update_gives_what_a_new_translation_would(tmp_path, name):
    source, output = tmp_path / name, tmp_path / "out" / name
    shutil.copy(FIXTURES / "documents" / name, source)
    update(source, output)
    edit(source, "gate", "door")
    report, shown = update(source, output)
    fresh = scripted(str.upper)
    fresh.translate_file(source, tmp_path / "fresh" / name)
    assert output.read_bytes() == (tmp_path / "fresh" / name).read_bytes()
    assert (report.backups, len(shown) < len(fresh.shown)) == ([], True)


def test_what_a_person_adds_rewraps_deletes_or_changes_in_code_stays(tmp_path):
    page = "one dog\n\ntwo cats\n\n```\nls\n```\n\nsix owls\n\nten fish\n\nthe end"
    source, output = write(tmp_path / "a.md", [page]), tmp_path / "b.md"
    update(source, output)
    theirs = "Vorwort\n\nein\nHund\n\nTWO CATS\n\nAnmerkung\n\n```\ndir\n```\n\nTEN FISH\n\nTHE END"
    write(output, [theirs])
    write(source, [page.replace("two cats", "red cats").replace("the end", "the end\n\nmore")])
    assert not update(source, output)[0].backups
    assert output.read_text() == theirs.replace("TWO", "RED") + "\n\nMORE\n"


def test_a_page_that_cannot_be_matched_is_kept_and_they_are_told(tmp_path, caplog):
    source, output = write(tmp_path / "a.md", ["one dog\n\ntwo cats\n\nthe end"]), tmp_path / "b.md"
    update(source, output)
    write(output, ["ein Hund und zwei Katzen\n\nTHE END"])
    edit(source, "the end", "the start")
    assert not update(source, output)[0].warnings
    edit(source, "two", "six")
    assert update(source, output)[0].warnings == 1
    assert output.read_text() == "ein Hund und zwei Katzen\n\nTHE START\n"
    assert "b.md: kept, since its source has changed where paragraphs" in caplog.text


def test_edited_cues_of_one_sentence_get_their_new_timings(tmp_path):
    cues = (
        "1\n00:00:01,000 --> 00:00:02,000\nshe opened the gate,\n\n"
        "2\n00:00:02,100 --> 00:00:03,000\nand went in."
    )
    source, output = write(tmp_path / "a.srt", [cues]), tmp_path / "b.srt"
    update(source, output)
    edit(output, "AND WENT IN.", "und ging hinein.")
    edit(source, "00:00:0", "00:01:0")
    assert update(source, output)[1] == []
    assert [(cue.start, cue.text) for cue in pysubs2.load(output)] == [
        (61_000, "SHE OPENED THE GATE,"),
        (62_100, "und ging hinein."),
    ]


def test_a_page_with_no_record_is_taken_as_a_persons_and_followed_from_then_on(tmp_path, caplog):
    source = write(tmp_path / "a.md", ["it costs 25 euros\n\nthe dog"])
    output = write(tmp_path / "b.md", ["es kostet 10 Euro\n\nder Hund"])
    assert update(source, output)[0].unchanged
    assert (
        'b.md, line 1: kept, but it may be stale: "es kostet 10 Euro" has other numbers'
        in caplog.text
    )
    edit(source, "dog", "cat")
    assert update(source, output)[0].backups
    assert output.read_text() == "es kostet 10 Euro\n\nTHE CAT\n"


def test_a_new_glossary_makes_a_pages_drafts_again(tmp_path):
    source, output = write(tmp_path / "a.md", ["a gate\n\nthe gate"]), tmp_path / "b.md"
    update(source, output)
    edit(output, "A GATE", "eine Pforte")
    update(source, output, glossary={"gate": "Tor"})
    assert output.read_text() == "eine Pforte\n\nTHE Tor\n"


def word_file(path, texts):
    document = docx.Document()
    for text in texts:
        paragraph = document.add_paragraph(text + " ")
        paragraph.add_run("now").bold = True
        paragraph.add_run(" and then")
    document.save(path)
    return path


def test_a_word_file_keeps_edited_paragraphs_with_their_styles(tmp_path, caplog):
    source, output = (
        word_file(tmp_path / "a.docx", ["one dog", "two cats", "six owls"]),
        tmp_path / "b.docx",
    )
    update(source, output)
    theirs = docx.Document(output)
    theirs.paragraphs[0].runs[0].text = "ein Hund "
    theirs.paragraphs[0].add_run(" wirklich").italic = True
    theirs.save(output)
    saved = output.read_bytes()
    assert update(source, output)[0].unchanged
    word_file(source, ["a new start", "one dog", "red cats", "six owls"])
    _, shown = update(source, output)
    paragraphs = docx.Document(output).paragraphs
    assert [each.text.split(" NOW")[0] for each in paragraphs] == [
        "A NEW START",
        "ein Hund",
        "RED CATS",
        "SIX OWLS",
    ]
    assert [(run.text, run.bold, run.italic) for run in paragraphs[1].runs[1::2]] == [
        ("NOW", True, None),
        (" wirklich", None, True),
    ]
    assert not any("dog" in text for text in shown)
    assert "six owls now and then" in shown  # which shares words with the edited paragraph
    assert (tmp_path / "b.docx.~1~").read_bytes() == saved
    assert update(source, output)[0].unchanged

    theirs = docx.Document(output)
    theirs.add_paragraph("Nachwort")
    theirs.save(output)
    word_file(source, ["the start"])
    assert update(source, output)[0].unchanged
    assert "gained or lost paragraphs" in caplog.text


def test_a_warning_quotes_the_words_that_the_word_file_shows(tmp_path, caplog):
    source = word_file(tmp_path / "a.docx", ["see https://example.org/a for more"])
    scripted(lambda text: text.replace("see", "siehe")[:9]).translate_file(
        source, tmp_path / "b.docx"
    )
    assert 'b.docx, at "siehe https://example.org/a' in caplog.text


@pytest.mark.parametrize("name", ["a.md", "a.txt", "a.png", "en.json"])
@pytest.mark.parametrize("has_cache", [True, False])
def test_only_a_file_that_a_person_has_changed_is_backed_up(tmp_path, monkeypatch, name, has_cache):
    def run(text):
        write(tmp_path / "in" / name, [f'{{"a": "{text}"}}' if name == "en.json" else text])
        if not has_cache:
            monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / text))
        return len(scripted(str.upper).translate_file(tmp_path / "in", tmp_path / "out").backups)

    assert [run("one dog"), run("two dogs")] == [0, 0]
    edit(tmp_path / "out" / name, "two" if name == "a.png" else "TWO", "zwei")
    assert [run("six dogs"), run("ten dogs")] == [1, 0]
    assert "zwei" in (tmp_path / "out" / f"{name}.~1~").read_text()


def test_a_single_document_leaves_no_record_beside_it_and_is_known_all_the_same(tmp_path):
    source, output = write(tmp_path / "a.md", ["one dog"]), tmp_path / "b.md"
    assert [scripted(m).translate_file(source, output).backups for m in (str.upper, str.title)] == [
        [],
        [],
    ]
    assert {*tmp_path.iterdir()} == {source, output}


def test_plain_text_and_pictures_follow_their_sources_unless_they_are_edited(tmp_path):
    def run(text):
        for name in "a.txt", "b.txt", "c.png":
            write(tmp_path / "in" / name, [text])
        return update(tmp_path / "in", tmp_path / "out")[0].warnings

    run("one dog")
    write(tmp_path / "out" / "b.txt", ["ein Hund"])
    assert [run("one dog"), run("two dogs"), run("two dogs")] == [0, 1, 1]
    assert sorted(visible_contents(tmp_path / "out").values()) == [
        b"TWO DOGS\n",
        b"ein Hund\n",
        b"two dogs\n",
    ]
    write(tmp_path / "out" / "b.txt", ["zwei Hunde"])
    assert run("two dogs") == 0


@pytest.mark.parametrize(
    ("source", "output"),
    [("a.docx", "review.xlf"), ("a.docx", "a.txt"), ("a.srt", "b.vtt"), ("a.txt", "b.docx")],
)
def test_an_output_that_is_named_for_another_format_is_refused(tmp_path, source, output):
    result = cli("translate", write(tmp_path / source, ["Hello."]), "-o", tmp_path / output)
    assert (result.exit_code, (tmp_path / output).exists()) == (2, False)
    assert f"give -o {(tmp_path / output).with_suffix(source[1:])}" in result.stderr


def test_every_target_language_gets_its_own_output(tmp_path):
    model = FIXTURES / "format-2" / "base"
    languages = nmt.info(model).target_languages[:2]
    source = write(tmp_path / "en.json", ['{"a": "red dog"}'])
    options = [f"--to={language}" for language in languages]
    assert cli("translate", source, "-m", model, *options, "-o", tmp_path / "x.json").exit_code == 2
    assert (
        cli("translate", source, "-m", model, *options, "-o", tmp_path / "{lang}.json").exit_code
        == 0
    )
    assert {path.stem for path in visible_contents(tmp_path)} == {"en", *languages}
    assert len(languages) == 2
