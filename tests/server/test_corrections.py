"""Corrections through the API: what they change, and who may make them."""

import os
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlencode

import pytest
from serving import Gate, reply_of, scripted_models, serving, text_request
from support import wait_for, write

import nmt
from nmt.server.loading import LoadOptions, load_models

DIRECTIONS = [("en", "de"), ("de", "en"), ("en", "fr")]
FORM = {"Content-Type": "application/x-www-form-urlencoded"}


@pytest.fixture
def path(tmp_path):
    return tmp_path / "corrections.tsv"


@pytest.fixture
def client(path):
    with serving(scripted_models(str.upper, DIRECTIONS), corrections=path) as client:
        yield client


def translated(client, text, **fields):
    return client.translate(text, **fields).json["translatedText"]


def listed(client, text):
    return [(each["q"], each["s"]) for each in client.ask("/corrections", text_request(text)).json]


def test_without_the_option_nothing_is_learned_and_the_answer_is_libretranslates():
    with serving() as client:
        for reply in client.suggest("Hi.", "Moin."), client.ask("/suggest", {}):
            assert reply.status == 403
            assert reply.json == {"error": "Suggestions are disabled on this server."}
        assert client.take_back("Hi.").status == 403
        assert client.ask("/corrections", text_request("Hi.")).status == 403
        assert client.ask("/frontend/settings").json["suggestions"] is False
        assert translated(client, "Hi there.") == "HI THERE."


def test_a_correction_serves_every_kind_of_request_in_its_direction_only(client):
    assert client.ask("/frontend/settings").json["suggestions"] is True
    assert translated(client, "Good morning.") == "GOOD MORNING."
    form = urlencode(text_request("Good morning.", s="Grüß Gott.", target="de-AT"))
    assert client.ask("/suggest", form, FORM).json == {"success": True}
    assert translated(client, "Good morning. Come in.") == "Grüß Gott. COME IN."
    assert translated(client, "<p>Good morning.</p>", format="html") == "<p>Grüß Gott.</p>"
    file = client.download(client.translate_file("a.md", b"# Good morning.\n"))
    assert file.content.decode() == "# Grüß Gott.\n"
    assert translated(client, "Good morning.", target="fr") == "GOOD MORNING."
    assert translated(client, "Grüß Gott.", source="de", target="en") == "Grüß Gott.".upper()


def test_the_source_may_be_detected(client):
    text = "Wo ist der nächste Bahnhof?"
    assert client.suggest(text, "Station?", source="auto", target="en").status == 200
    assert translated(client, text, source="de", target="en") == "Station?"


def test_the_latest_wins_and_taking_it_back_leaves_no_trace(path):
    with serving(corrections=path) as client:
        empty = path.read_bytes()
        for target in "Moin.", "Moin.", "Servus.":
            client.suggest("Good  morning.", target)
        assert translated(client, "Good morning.") == "Servus."
        assert "Moin" not in path.read_text("utf-8")
    with serving(corrections=path) as client:
        assert translated(client, "Good morning.") == "Servus."
        assert client.take_back("Good morning.").json == {"success": True}
        assert translated(client, "Good morning.") == "GOOD MORNING."
        assert client.take_back("Good morning.").status == 404
    assert path.read_bytes() == empty


def test_of_two_corrections_with_one_sentence_the_later_has_it_also_after_a_restart(path):
    first, second = ("Come in. Sit down.", "Herein. Sitz."), ("Come in. Eat up.", "Rein. Iss.")
    with serving(corrections=path) as client:
        for pair, expected in (first, "Herein."), (second, "Rein."), (first, "Herein."):
            client.suggest(*pair)
            assert translated(client, "Come in.") == expected
    with serving(corrections=path) as client:
        assert translated(client, "Come in.") == "Herein."
        assert listed(client, "Hello. Come in.") == [second, first]
        assert listed(client, "Eat up.") == [second]
        client.take_back(first[0])
        assert translated(client, "Come in. Sit down.") == "Rein. SIT DOWN."


def test_lines_and_cells_that_pair_up_are_served_one_by_one(client):
    source, target = "Dear Ann,\r\n\r\nFirst name\tLast name", "Liebe Ann,\r\n\r\nVorname\tNachname"
    client.suggest(source, target)
    assert translated(client, source) == target
    assert translated(client, ["Last name", "Dear Ann,"]) == ["Nachname", "Liebe Ann,"]
    client.take_back("First name")
    assert translated(client, "First name\tLast name") == "FIRST NAME\tNachname"
    client.take_back(source)
    assert translated(client, source) == source.upper()


@pytest.mark.parametrize(
    ("source", "target"),
    [
        ("the long\nwinding road", "die Straße"),
        ("the road", "die\n\nStraße"),
        ("my big\ndog", "mein\ngroßer\nHund"),
    ],
)
def test_lines_that_do_not_pair_up_are_served_whole(path, source, target):
    with serving(corrections=path) as client:
        client.suggest(source, source.title())
        client.suggest(source, target)
    with serving(corrections=path) as client:
        assert translated(client, source) == target
        assert (source, target) in listed(client, source)
        client.suggest(source, source.replace(" ", " und "))
        assert translated(client, source) == source.replace(" ", " und ")
        client.take_back(source)
        assert translated(client, source) == source.upper()


def test_taking_back_a_whole_text_leaves_a_correction_of_one_of_its_lines(client):
    client.suggest("the long", "die lange")
    client.suggest("the long\nwinding road", "die Straße")
    client.take_back("the long\nwinding road")
    assert translated(client, "the long\nwinding road") == "die lange\nWINDING ROAD"


def test_a_request_that_is_waiting_for_a_batch_gets_the_correction(path):
    gate = Gate()
    with serving(scripted_models(gate), corrections=path) as client:
        running = client.send("/translate", text_request(["hold on", "good day"]))
        assert gate.reached.wait(60)
        waiting = client.send("/translate", text_request("good day"))
        wait_for(lambda: client.app.requests == 2)
        assert client.suggest("good day", "Tach").status == 200
        gate.opened.set()
        assert reply_of(running).status == 200
        assert reply_of(waiting).json["translatedText"] == "Tach"


def test_a_translator_that_is_loaded_again_has_the_corrections_as_they_are_then(path, monkeypatch):
    monkeypatch.setattr("nmt.server.models.MOST_LOADED", 1)
    models = scripted_models(str.upper, DIRECTIONS)
    with serving(models, corrections=path) as client:
        client.suggest("one day\ntwo days", "ein Tag\nzwei Tage")
        assert translated(client, "one day") == "ein Tag"
        translated(client, "one day", target="fr")
        assert [direction for direction, _ in models.loaded] == [("en", "fr")]
        client.take_back("one day")
        assert translated(client, "one day\ntwo days") == "ONE DAY\nzwei Tage"


def test_two_servers_on_one_file_lose_nothing_and_serve_each_others(path):
    words = [f"the {'abcdefgh'[n // 8]}{'abcdefgh'[n % 8]} word" for n in range(40)]
    with serving(corrections=path) as one, serving(corrections=path) as other:
        assert translated(one, words[1]) == words[1].upper()
        with ThreadPoolExecutor(8) as threads:
            replies = threads.map(lambda s, w: s.suggest(w, w[::-1]), [one, other] * 20, words)
            assert {reply.status for reply in replies} == {200}
        assert translated(one, words) == translated(other, words) == [w[::-1] for w in words]
        other.take_back(words[0])
        assert translated(one, words[0]) == words[0].upper()


def test_a_real_model_prefers_it_to_the_memory_and_is_as_before_once_it_is_taken_back(path):
    memory = write(path.with_name("memory.tsv"), ["en\tde", "The dog is sleeping.\tEr pennt."])
    models = load_models([], LoadOptions([], [memory], "utf-8", "auto", "cpu", 1))
    lines = ["The dog is sleeping.", "The dog is sleeping now.", "The dog is eating."]
    with serving(models, corrections=path) as client:
        before = translated(client, lines)
        client.suggest(lines[0], "Der Köter schläft.")
        assert translated(client, lines[0]) == "Der Köter schläft."
        client.take_back(lines[0])
        assert translated(client, lines) == before
    assert before[0] == "Er pennt."


@pytest.mark.parametrize(
    ("fields", "status", "words"),
    [
        ({"s": ""}, 400, "Invalid request: missing s parameter"),
        ({"s": " \n\u200b"}, 400, "Invalid request: missing s parameter"),
        ({"q": "\0"}, 400, "Invalid request: missing q parameter"),
        ({"q": ["a"]}, 400, "q parameter"),
        ({"target": "ja"}, 400, "not supported"),
        ({"target": "en"}, 400, "no translation to correct"),
        ({"s": "x" * 51}, 413, "A line is over"),
        ({"q": "a\nb\nc\nd", "s": "e\nf\ng\nh"}, 413, "A correction is over"),
        ({"s": "x " * 600}, 413, "The request is over"),
        ({"q": "x" * 50, "s": "y" * 50}, 507, "is full"),
        ({"api_key": ""}, 403, "needs an API key"),
        ({"api_key": "wrong"}, 403, "Invalid API key"),
    ],
)
def test_what_is_refused_is_not_saved(path, fields, status, words):
    limits = {"line_characters": 50, "correction_lines": 3, "corrections_characters": 99}
    with serving(api_key="sesame", corrections=path, text_bytes=999, **limits) as client:
        before = path.read_bytes()
        reply = client.ask("/suggest", text_request("Hi.", s="Moin.", api_key="sesame") | fields)
    assert reply.status == status
    assert words in reply.json["error"]
    assert path.read_bytes() == before


def test_listing_and_taking_back_need_the_key(path):
    with serving(api_key="sesame", corrections=path) as client:
        client.suggest("Hi there.", "Moin.", api_key="sesame")
        assert client.take_back("Hi there.").status == 403
        assert client.ask("/corrections", text_request("Hi there.")).status == 403
        assert translated(client, "Hi there.", api_key="sesame") == "Moin."


@pytest.mark.parametrize(
    ("key", "headers", "status"),
    [
        (None, {"Sec-Fetch-Site": "cross-site", "Origin": "https://other.example"}, 403),
        (None, {"Sec-Fetch-Site": "same-site", "Origin": "http://192.0.2.1:8000"}, 403),
        (None, {"Origin": "http://192.0.2.1:8000"}, 403),
        (None, {"Origin": "null"}, 403),
        (None, {"Origin": "http://192.0.2.1:5000"}, 200),
        (None, {"Origin": "http://[::1]:5000", "Host": "[::1]:5000"}, 200),
        (None, {"Origin": "http://a.example", "Host": "a.example"}, 403),
        (None, {"Host": "a.example"}, 200),  # a program
        ("sesame", {"Origin": "http://a.example", "Host": "a.example"}, 200),
        ("sesame", {"Origin": "http://a.example", "X-Forwarded-Host": "a.example"}, 200),
        ("sesame", {"Origin": "http://other.example", "Host": "a.example"}, 403),
    ],
)
def test_only_programs_and_its_own_page_may_correct(path, key, headers, status):
    form = urlencode(text_request("Hi.", s="Moin.", api_key="sesame"))
    headers = FORM | {"Host": "192.0.2.1:5000"} | headers
    with serving(api_key=key, local_name=None, corrections=path) as client:
        assert client.ask("/suggest", form, headers).status == status
        assert ("Moin" in path.read_text("utf-8")) == (status == 200)
        for route in "/corrections", "/take_back":
            assert client.ask(route, form, headers).status == status


def test_a_full_disk_is_an_error_and_changes_nothing(client, path, monkeypatch):
    def full(_):
        raise OSError(28, "No space left on device")

    client.suggest("Good day.", "Tach.")
    before = {file: file.read_bytes() for file in path.parent.iterdir()}
    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", full)
        for reply in client.suggest("Good day.", "Moin."), client.take_back("Good day."):
            assert reply.status == 507
            assert "Nothing was saved" in reply.json["error"]
            assert "No space left" in reply.json["error"]
            assert path.name not in reply.json["error"]
    assert {file: file.read_bytes() for file in path.parent.iterdir()} == before
    assert translated(client, "Good day.") == "Tach."
    assert client.suggest("Good day.", "Moin.").status == 200


def test_the_file_may_not_be_a_memory_too(path):
    for memory in path, path.parent:
        with pytest.raises(nmt.NmtError, match="a second time"):
            nmt.serve(port=0, corrections=path, memory=memory)
