"""The API, held to LibreTranslate's own client and to `nmt translate`."""

import re
from string import ascii_lowercase
from urllib.error import HTTPError
from urllib.parse import urlencode

import pytest
from jsonschema import Draft202012Validator
from libretranslatepy import LibreTranslateAPI
from openapi_spec_validator import validate
from serving import reply_of, scripted_models, serving, text_request
from support import FIXTURES, write

import nmt
from nmt.server.detection import Detector
from nmt.server.loading import LoadOptions, load_models

LINES = ["The dog is sleeping.", "Hello {name}, where is <b>the cat</b>?", "I need 3 books."]
FORM = {"Content-Type": "application/x-www-form-urlencoded"}


@pytest.fixture(scope="module")
def starter():
    return nmt.Translator.load()


@pytest.fixture(scope="module")
def client():
    with serving(load_models([], LoadOptions([], [], "utf-8", "auto", "cpu", 1))) as client:
        yield client


@pytest.fixture(scope="module")
def shouting():
    directions = ("en", "de"), ("fr", "de"), ("de", "en"), ("hch", "es"), ("es", "hch")
    with serving(scripted_models(str.upper, directions)) as client:
        yield client


def test_libretranslates_own_client_works(client, starter):
    theirs = LibreTranslateAPI(client.url)
    assert [theirs.translate(line, "en", "de") for line in LINES] == starter.translate(LINES)
    assert theirs.languages() == [
        {"code": "en", "name": "English", "targets": ["de"]},
        {"code": "de", "name": "German", "targets": []},
    ]
    assert theirs.detect("Wo ist der nächste Bahnhof?")[0]["language"] == "de"
    with pytest.raises(HTTPError, match="400"):
        theirs.translate("Hello.", "en", "fr")


def test_a_list_gets_lists_and_keeps_its_empty_texts(client, starter):
    texts = [LINES[0], "", LINES[1], "  "]
    answer = client.translate(texts, source="auto", alternatives=2).json
    assert answer["translatedText"] == starter.translate(texts)
    assert [each["language"] for each in answer["detectedLanguage"]] == ["en"] * 4
    assert [len(each) for each in answer["warnings"]] == [0] * 4
    assert answer["alternatives"][1] == []


def test_alternatives_are_the_next_best_translations(client, starter):
    line = "I don't know what you want to say."
    (detail,) = starter.translate_in_detail([line], n_best=4)
    answer = client.translate(line, alternatives=3).json
    found = [answer["translatedText"], *answer["alternatives"]]
    assert found == [each.translation for each in detail.alternatives]
    assert len(found) > 1
    assert client.translate(line).json.keys() == {"translatedText", "warnings"}


def test_an_alternative_with_another_amount_is_left_out(client, starter):
    line = "I sold the picture for 20,000 yen."
    (detail,) = starter.translate_in_detail([line], n_best=11)
    found = [each.translation for each in detail.alternatives]
    for text in line, f"{line}\n{line}":
        offered = client.translate(text, alternatives=10).json["alternatives"]
        lines = {each for version in offered for each in version.split("\n")}
        assert lines <= {*found}
        assert all(re.sub(r"\D", "", each) == "20000" for each in lines)


def test_weblate_can_save_its_settings_whatever_is_served(shouting):
    """It sends just this. Any other text in a direction that is not served is still an error."""
    assert shouting.translate(["test"], api_key="").json["translatedText"] == ["TEST"]
    for directions in [("es", "hch")], [("en", "fr"), ("fr", "de")]:
        with serving(scripted_models(str.upper, directions), api_key="sesame") as client:
            answer = client.translate(["test"], api_key="sesame").json
            assert answer["translatedText"] == [""]
            assert "not translated" in answer["warnings"][0][0]
            assert client.translate(["test"], api_key="wrong").status == 403
            assert client.translate(["test", "dog"], api_key="sesame").status == 400
            assert client.translate(["test"], target="it", api_key="sesame").status == 400


def test_weblates_placeholders_survive(client):
    texts = ["Hello [X6X], where is the dog?", "[X0X] has [X7X] new messages."]
    translated = client.translate(texts).json["translatedText"]
    found = [sorted(re.findall(r"\[X\d+X\]", text)) for text in translated]
    assert found == [["[X6X]"], ["[X0X]", "[X7X]"]]


def test_hundreds_of_languages_are_listed_within_what_mastodon_reads():
    rare = [f"q{one}{other}" for one in ascii_lowercase[:19] for other in ascii_lowercase]
    directions = [("und", code) for code in ["en", "de", *rare]]
    with serving(scripted_models(str.upper, directions)) as client:
        reply = client.ask("/languages")
        assert client.translate("one", source="qaa", target="qab").status == 200
    targets = {each["code"]: each["targets"] for each in reply.json}
    assert (targets["en"], targets["qaa"]) == (["de", *rare], ["en", "de"])
    assert len(reply.content) < 2**20


def test_line_breaks_and_margins_stay(shouting):
    text = "  one two\r\n\r\nthree\rfour\n"
    assert shouting.translate(text).json["translatedText"] == text.upper()


def test_html_keeps_its_markup_and_its_entities(shouting):
    html = '<p class="a">tom &amp; <b>jerry</b> say &lt;3</p><code>x = y</code><br>bye'
    answer = shouting.translate(html, format="html", alternatives=2).json
    expected = '<p class="a">TOM &amp; <b>JERRY</b> SAY &lt;3</p><code>x = y</code><br>BYE'
    assert (answer["translatedText"], answer["alternatives"]) == (expected, [])


def test_warnings_name_their_line():
    with serving(scripted_models(lambda text: text if "dogs" in text else "Gut.")) as client:
        (warning,) = client.translate("Fine.\nThere are many dogs in the garden.").json["warnings"]
    assert warning == "line 2: the translation is the same as the source."


@pytest.mark.parametrize(
    ("path", "body", "headers"),
    [
        ("/translate", urlencode(text_request("grüß & co", alternatives="0")), FORM),
        ("/translate", "q=grüß+%26+co&source=en&target=de&format=&api_key=".encode(), FORM),
        ("/translate?" + urlencode(text_request("grüß & co")), b"", {}),
        ("/translate", text_request("grüß & co", api_key=None, format=None, other=1), {}),
        ("/translate", text_request("grüß & co", source="EN-gb", target="deu"), {}),
    ],
)
def test_every_way_to_send_the_fields(shouting, path, body, headers):
    assert shouting.ask(path, body, headers).json["translatedText"] == "GRÜSS & CO"


def test_a_form_gives_a_list_by_repeating_q(shouting):
    reply = shouting.ask("/translate", "q=one&q=&q=two&source=en&target=de", FORM)
    assert reply.json["translatedText"] == ["ONE", "", "TWO"]


def test_a_language_into_itself_is_a_copy(shouting):
    assert shouting.translate("same", target="en").json["translatedText"] == "same"
    german = "Wir fahren morgen früh mit dem Zug nach Hause, weil das Wetter schlecht ist."
    assert shouting.translate(german, source="auto").json["translatedText"] == german


@pytest.mark.parametrize(
    ("text", "target", "language"),
    [
        ("Where is the nearest station?", "de", "en"),
        ("Où est la gare la plus proche ?", "de", "fr"),
        ("Hand", "de", "en"),  # too short to be left as German
    ],
)
def test_auto_finds_the_source(shouting, text, target, language):
    answer = shouting.translate(text, source="auto", target=target).json
    assert answer["detectedLanguage"]["language"] in (language, "fr" if text == "Hand" else "")
    assert answer["translatedText"] == text.upper()


def test_a_language_that_the_detector_lacks_is_found_by_elimination():
    with serving(scripted_models(str, [("es", "hch"), ("hch", "es")])) as client:
        found = [
            client.ask("/detect", {"q": text}).json[0]["language"]
            for text in ("Mañana vamos a la casa de mi abuela.", "'uxa'a tekiekari tepeyehu+ni")
        ]
    assert found == ["es", "hch"]


def test_auto_tells_scripts_apart_and_says_when_it_cannot_tell_languages_apart():
    directions = [(source, "en") for source in ("sr-Cyrl", "sr-Latn", "hch", "bzd")]
    with serving(scripted_models(str.upper, directions)) as client:
        serbian = "Сутра идемо возом кући, јер је време лоше."
        answers = [
            client.translate(text, source="auto", target="en").json
            for text in (serbian, "'uxa'a tekiekari tepeyehu+ni")
        ]
    assert answers[0]["detectedLanguage"]["language"] == "sr-Cyrl"
    assert "the text may not be in" in answers[1]["warnings"][0]
    latin = "Sutra idemo vozom kući, jer je vreme loše."
    assert Detector(["sr-Cyrl", "sr-Latn"]).ranked(latin)[1] == ("sr-Cyrl", 0)


def test_a_text_that_only_opens_in_the_target_language_is_translated(shouting):
    german = "Wir fahren morgen früh mit dem Zug nach Hause, weil das Wetter schlecht ist.\n" * 15
    english = "We are going home by train tomorrow, because the weather is bad.\n" * 150
    answer = shouting.translate(german + english, source="auto").json
    assert answer["translatedText"].endswith(english.upper())
    warnings = shouting.translate(german, source="auto").json["warnings"]
    assert warnings == ["the text seems to be in German already."]


def test_auto_warns_of_text_in_no_served_language(client):
    answer = client.translate("Dzień dobry, gdzie jest najbliższy dworzec?", source="auto").json
    assert "the text may not be in English." in answer["warnings"]


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ({"source": "en", "target": "de"}, "Invalid request: missing q parameter"),
        (text_request(""), "Invalid request: missing q parameter"),
        ({"q": "a", "target": "de"}, "Invalid request: missing source parameter"),
        (text_request(5), "q parameter"),
        (text_request(["a", None]), "q[1] parameter"),
        (text_request("a", format="pdf"), "format parameter"),
        (text_request("a", alternatives="many"), "alternatives parameter"),
        (text_request("a", alternatives=11), "<= 10"),
        (text_request("a", target="ja"), "ja is not supported"),
        (text_request("a", source="../x"), "../x is not supported"),
        (text_request("a", target="fr"), "French (fr) is not available as a target language from"),
        (text_request("a", source="auto", target="fr"), "French (fr) is not available"),
        (text_request("\ud800"), "Invalid JSON format"),
        ("[]", "Invalid JSON format"),
        ("{", "Invalid JSON format"),
        ('{"q":' + "[" * 100_000, "Invalid JSON format"),
        (b'{"q": "gr\xfc\xdf"}', "UTF-8"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_errors_have_libretranslates_shape(shouting, body, message):
    reply = shouting.ask("/translate", body, {"Content-Type": "application/json"})
    assert (reply.status, [*reply.json]) == (400, ["error"])
    assert message in reply.json["error"]


def test_so_do_the_errors_of_http_itself(shouting):
    broken = "/translate_file", b"x", {"Content-Type": "multipart/form-data; boundary=y"}
    replies = [shouting.ask("/nothing"), shouting.ask("/translate"), shouting.ask(*broken)]
    assert [(each.status, [*each.json]) for each in replies] == [
        (status, ["error"]) for status in (404, 405, 400)
    ]


DOCUMENTS = sorted(path for path in (FIXTURES / "documents").iterdir() if path.is_file())


@pytest.mark.parametrize("path", DOCUMENTS, ids=lambda path: path.name)
def test_a_file_comes_back_as_translate_writes_it(client, starter, path, tmp_path):
    starter.translate_file(path, tmp_path / "expected")
    download = client.download(client.translate_file(path.name, path.read_bytes()))
    assert download.content == (tmp_path / "expected").read_bytes()


@pytest.mark.parametrize(
    ("name", "translated"),
    [
        ("notes.txt", "notes.de.txt"),
        ("film.en.txt", "film.de.txt"),
        ("README", "README.de"),
        ("open_en-US.txt", "open_de.txt"),
        ("garden.txt", "garden.de.txt"),
        ("../../etc/notes.txt", "notes.de.txt"),
        ("C:\\\\Users\\\\me\\\\notes.txt", "notes.de.txt"),
        ("<ü>;.txt", "%3C%C3%BC%3E%3B.de.txt"),
    ],
)
def test_a_download_is_an_attachment_named_for_its_language(shouting, name, translated):
    download = shouting.download(shouting.translate_file(name, "one\r\nzwölf".encode("utf-16")))
    assert download.content.decode() == "ONE\nZWÖLF\n"
    assert download.headers["content-disposition"].startswith("attachment;")
    assert download.headers["content-disposition"].endswith(f"UTF-8''{translated}")


def test_a_catalogue_gets_the_memorys_close_matches(tmp_path):
    known = "The quick brown fox jumps over the lazy dog today."
    memory = write(tmp_path / "memory.tsv", [f"{known}\tDer Fuchs springt."])
    catalogue = write(tmp_path / "a.po", [f'msgid "{known.replace("dog", "cat")}"', 'msgstr ""'])
    nmt.Translator.load(memory=memory).translate_file(catalogue, tmp_path / "de.po")
    with serving(load_models([], LoadOptions([], [memory], "utf-8", "auto", "cpu", 1))) as client:
        content = client.download(client.translate_file("a.po", catalogue.read_bytes())).content
    assert content == (tmp_path / "de.po").read_bytes()
    assert b"% match" in content


def catalogue_with(translation):
    """Its second message is led by the first, and its third has the first's words."""
    entries = [
        ("The dog is sleeping.", translation),
        ("The dog is eating.", ""),
        ("the dog is sleeping.", ""),
    ]
    return "\n".join(f'msgid "{one}"\nmsgstr "{other}"\n' for one, other in entries).encode()


@pytest.mark.parametrize("source", ["en", "auto"])
def test_a_catalogues_own_translations_lead_it(client, starter, source, tmp_path):
    (tmp_path / "a.po").write_bytes(content := catalogue_with("Der Dackel schläft."))
    starter.translate_file(tmp_path / "a.po", tmp_path / "de.po")
    result = client.download(client.translate_file("a.po", content, source=source)).content
    assert result == (tmp_path / "de.po").read_bytes()
    assert result.decode().count("Dackel") == 3


def test_a_catalogues_own_translations_lead_no_other_request(client, starter):
    words, line = ["Köter", "Dackel", "Pudel", ""] * 2, "The dog is eating."
    contents = [catalogue_with(word and f"Der {word} schläft.") for word in words]
    sent = [client.send_file("a.po", content) for content in contents]
    for word, connection in zip(words, sent, strict=True):
        result = client.download(reply_of(connection)).content.decode()
        assert {each for each in words if each and each in result} == {word} - {""}
    for format in "text", "html":
        answer = client.translate(line, format=format).json
        assert [answer["translatedText"]] == starter.translate([line])


def test_a_files_language_encoding_and_format(shouting):
    french = "Où est la gare la plus proche ?\n"
    reply = shouting.translate_file("a.txt", french.encode("cp1252"), source="auto")
    assert "a.txt, line 1" in reply.json["error"]
    assert "encoding=cp1252" in reply.json["error"]
    assert shouting.translate_file("a.txt", b"a", encoding="punycode").status == 400
    fields = {"source": "auto", "encoding": "cp1252", "format": "text"}
    reply = shouting.translate_file("a.csv", french.encode("cp1252"), **fields)
    assert reply.json["detectedLanguage"]["language"] == "fr"
    assert shouting.download(reply).content.decode() == french.upper()


@pytest.mark.parametrize(
    ("name", "content"),
    [("a.pdf", b"%PDF-1.4"), ("a.docx", b"PK\3\4"), ("a.json", b"{"), ("a.txt", b'{"a": "b"}')],
)
def test_a_file_that_cannot_be_translated_is_refused_by_name(shouting, name, content):
    reply = shouting.translate_file(name, content)
    assert reply.status == 400
    assert reply.json["error"].startswith(name)


def test_the_description_is_valid_and_the_answers_follow_it(client, tmp_path):
    description = client.ask("/openapi.json").json
    validate(description)
    replies = {
        "/translate": client.translate(LINES, source="auto", alternatives=1),
        "/translate_file": client.translate_file("a.txt", b"Hello."),
        "/detect": client.ask("/detect", {"q": LINES}),
        **{path: client.ask(path) for path in ("/languages", "/frontend/settings", "/health")},
    }
    with serving(corrections=tmp_path / "corrections.tsv") as correcting:
        replies["/suggest"] = correcting.suggest("Hello.", "Servus.")
        replies["/corrections"] = correcting.ask("/corrections", text_request("Hello."))
        replies["/take_back"] = correcting.take_back("Hello.")
    assert {*description["paths"]} == {*replies, "/download_file/{name}"}
    for path, reply in replies.items():
        (operation,) = description["paths"][path].values()
        schema = operation["responses"]["200"]["content"]["application/json"]["schema"]
        Draft202012Validator(schema | {"components": description["components"]}).validate(
            reply.json
        )
