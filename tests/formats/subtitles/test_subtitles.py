import pysubs2
import pytest
from scripted import backwards, rewritten
from support import FIXTURES


def changes(tmp_path, name):
    text = (FIXTURES / "documents" / name).read_text("utf-8")
    pairs = zip(
        text.split("\n"), rewritten(tmp_path / name, text, str.upper).split("\n"), strict=True
    )
    return [new for old, new in pairs if new != old]


def test_only_the_words_of_subrip_cues_change(tmp_path):
    assert changes(tmp_path, "film.srt") == [
        "SHE OPENED",
        "THE RED GATE.",
        "- <i>WHERE IS THE DOG?</i>",
        "- HE IS SLEEPING.",
        '{\\an8}<font color="#ffff00">I AM VERY TIRED.</font>',
    ]


def test_only_the_words_of_webvtt_cues_change(tmp_path):
    assert changes(tmp_path, "film.vtt") == [
        "<v Anna>SHE OPENED",
        "THE RED GATE.",
        "<c.loud>TOM &amp; MARY</c> ARE <00:05.000>AT HOME.",
    ]


def test_a_wrapped_sentence_is_translated_whole_and_wrapped_in_any_script(tmp_path):
    cue = "1\n00:00:01,000 --> 00:00:02,000\n{}\n"
    words = {"She opened the red gate.": "她打开了红色的大门。"}
    output = rewritten(tmp_path / "a.srt", cue.format("She opened the\nred gate."), words.get)
    assert output == cue.format("她打开了红\n色的大门。")


def test_speakers_are_kept_apart_and_a_cue_may_open_with_a_space(tmp_path):
    cue = "WEBVTT\n\n00:01.000 --> 00:02.000\n \n<v A>{}</v> <v B>{}</v>\n[door]\n{}\n"
    output = rewritten(tmp_path / "a.vtt", cue.format("a b", "c d", "e f"), backwards)
    assert output == cue.format("b a", "d c", "f e")


def test_only_the_words_of_substation_dialogue_change(tmp_path):
    assert [line.split(",", 9)[-1] for line in changes(tmp_path, "film.ass")] == [
        r"{\an8}YES, SHE OPENED\NTHE {\i1}RED{\i0} GATE.",
        r"{\pos(1,2)}WHEN THE NIGHT CAME,",
        "THE DOG WENT HOME.",
    ]


def cues_translated(tmp_path, name, texts, model, pause=0):
    """pysubs2 writes and reads the file."""
    film = pysubs2.SSAFile()
    for index, text in enumerate(texts):
        start = index * (1000 + pause)
        film.append(pysubs2.SSAEvent(start, start + 1000, text=text))
    output = rewritten(tmp_path / f"a.{name}", film.to_string(name), model)
    result = pysubs2.SSAFile.from_string(output)
    assert [(cue.start, cue.end) for cue in result] == [(cue.start, cue.end) for cue in film]
    return [cue.text for cue in result]


@pytest.mark.parametrize("name", ["srt", "vtt", "ass", "ssa"])
@pytest.mark.parametrize(
    ("texts", "sentences", "expected"),
    [
        (
            ["Hello. I think", "that she has left", "the town. Yes."],
            {
                "I think that she has left the town.": (
                    "Ich glaube, dass sie die Stadt verlassen hat."
                )
            },
            ["Hello. Ich glaube,", "dass sie die Stadt", "verlassen hat. Yes."],
        ),
        (
            [r"{\i1}She opened...{\i0}", r"{\i1}...the red gate.{\i0}"],
            {"She opened the red gate.": "Sie öffnete das rote Tor."},
            [r"{\i1}Sie öffnete{\i0}", r"{\i1}das rote Tor.{\i0}"],
        ),
        (["Thank you", "very much."], {"Thank you very much.": "Danke."}, ["Danke.", "Danke."]),
        (["Ask Mr.", "Lee now."], {"Ask Mr. Lee now.": "Frag Herrn Lee."}, ["Frag", "Herrn Lee."]),
        (["Wait for", "- Who?"], {"Wait for": "Warte"}, ["Warte", "- Who?"]),
    ],
)
def test_a_sentence_over_cues_is_translated_whole(tmp_path, name, texts, sentences, expected):
    assert (
        cues_translated(tmp_path, name, texts, lambda text: sentences.get(text, text)) == expected
    )


def test_a_long_pause_ends_a_sentence(tmp_path):
    assert cues_translated(tmp_path, "srt", ["a b", "c d"], backwards, 5000) == ["b a", "d c"]


def test_a_drawing_is_kept_whole_whatever_tags_it_holds(tmp_path):
    drawing = r"{\p1}m 0 0 {\c&HFF&}m 5 5 l 3 3 b{\p0}"
    line = f"[Events]\nDialogue: 0,0:00:01.00,0:00:02.00,A,,0,0,0,,{drawing}go on\n"
    assert rewritten(tmp_path / "a.ass", line, str.upper) == line.replace("go on", "GO ON")


def test_an_apostrophe_in_a_voices_name_opens_no_quotation(tmp_path):
    cue = "WEBVTT\n\n00:00:01.000 --> 00:00:03.000\n<v Tom's aunt>{}\n"
    output = rewritten(tmp_path / "a.vtt", cue.format("The dog's sleeping."), lambda _: "Er ruht.")
    assert output == cue.format("Er ruht.")
