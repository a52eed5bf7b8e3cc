import shutil
import subprocess

import polib
import pytest
from scripted import backwards, rewritten
from support import FIXTURES, read_document

from nmt.errors import NmtError

TEMPLATE = (FIXTURES / "documents" / "app.pot").read_text("utf-8")


def catalogue(tmp_path, model=str, text=TEMPLATE, **options):
    return polib.pofile(rewritten(tmp_path / "a.po", text, model, **options))


def test_new_entries_are_fuzzy_and_all_else_stays(tmp_path):
    before, after = polib.pofile(TEMPLATE), catalogue(tmp_path)
    for old, new in zip(before, after, strict=True):
        for part in ("msgid", "msgctxt", "comment", "occurrences", "previous_msgid", "obsolete"):
            assert getattr(old, part) == getattr(new, part)
        assert new.flags == ["fuzzy"] * (not old.msgstr) + old.flags
        assert old.msgid_plural or new.msgstr == (old.msgstr or old.msgid)


def test_escapes_and_access_keys_survive(tmp_path):
    output = rewritten(
        tmp_path / "a.po", TEMPLATE, lambda text: text.replace("Open", "Los").upper()
    )
    assert 'msgstr "L&OS"' in output
    assert 'msgstr ""\n"\\aSHE SAID \\"YES\\".\\n"\n"THE DOOR IS OPEN.\\n"\n' in output


@pytest.mark.parametrize(
    ("language", "forms"),
    [("de", "sp"), ("fr", "pp"), ("ja", "p"), ("ru", "ppp"), ("ar", "pspppp"), ("pt-BR", "pp")],
)
def test_every_plural_form_of_the_target_is_filled(tmp_path, language, forms):
    after = catalogue(tmp_path, to=language)
    texts = {"s": "I have one dog.", "p": "I have %d dogs."}
    assert after.find("I have one dog.").msgstr_plural == dict(enumerate(map(texts.get, forms)))
    assert after.metadata["Plural-Forms"].startswith(f"nplurals={len(forms)};")


def test_a_half_filled_plural_keeps_its_half(tmp_path):
    after = catalogue(tmp_path, str.upper, TEMPLATE.replace('msgstr[0] ""', 'msgstr[0] "Einer."'))
    assert after.find("I have one dog.").msgstr_plural == {0: "Einer.", 1: "I HAVE %d DOGS."}


@pytest.mark.skipif(not shutil.which("msgfmt"), reason="gettext is not installed")
@pytest.mark.parametrize("language", ["de", "ja", "ru", "ar", "hch"])
@pytest.mark.parametrize("model", [backwards, lambda _: '100% "so" \\'])
@pytest.mark.parametrize("text", [TEMPLATE, TEMPLATE[TEMPLATE.index("#. On") :]], ids=["", "bare"])
def test_msgfmt_accepts_the_result_even_once_it_is_approved(tmp_path, language, model, text):
    output = rewritten(tmp_path / "a.po", text, model, to=language)
    command = ["msgfmt", "--check", "--use-fuzzy", "-o", tmp_path / "a.mo", "-"]
    checked = subprocess.run(command, input=output.encode(), capture_output=True, check=False)
    assert checked.returncode == 0, checked.stderr


def test_a_catalogue_for_another_language_is_flagged(tmp_path):
    path = tmp_path / "a.po"
    path.write_text(TEMPLATE.replace("Language: ", "Language: ru"), "utf-8")
    assert "meant for ru" in read_document(path, "en", "de").faults[0].describe()


@pytest.mark.parametrize("text", ['\nmsgid "a\nmsgstr ""', '\nmsgid "a"', '\nmsgstr "a"'])
def test_bad_syntax_is_refused_with_its_line(tmp_path, text):
    with pytest.raises(NmtError, match="line 2"):
        rewritten(tmp_path / "a.po", text)
