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
