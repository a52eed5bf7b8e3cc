"""Write a synthetic English-German corpus into a folder: train.en, train.de, test.en, test.de.

The grammar is tiny, but a model must still learn gender, case and German word order.
"""

import random
import sys
from pathlib import Path

# English, German, gender
BEINGS = [
    ("dog", "Hund", "m"), ("teacher", "Lehrer", "m"), ("baker", "Bäcker", "m"),
    ("cat", "Katze", "f"), ("woman", "Frau", "f"), ("sister", "Schwester", "f"),
    ("child", "Kind", "n"), ("girl", "Mädchen", "n"), ("horse", "Pferd", "n"),
    ("bird", "Vogel", "m"), ("goat", "Ziege", "f"), ("sheep", "Schaf", "n"),
]  # fmt: skip
THINGS = [
    ("key", "Schlüssel", "m"), ("ball", "Ball", "m"), ("table", "Tisch", "m"),
    ("door", "Tür", "f"), ("lamp", "Lampe", "f"), ("flower", "Blume", "f"),
    ("book", "Buch", "n"), ("boat", "Boot", "n"),
]  # fmt: skip
ADJECTIVES = [
    ("small", "klein"), ("big", "groß"), ("young", "jung"), ("black", "schwarz"), ("white", "weiß"),
    ("beautiful", "schön"), ("new", "neu"), ("brown", "braun"),
]  # fmt: skip
# English present and infinitive; German present and infinitive
VERBS = [
    ("sees", "see", "sieht", "sehen"), ("finds", "find", "findet", "finden"),
    ("paints", "paint", "malt", "malen"), ("needs", "need", "braucht", "brauchen"),
    ("buys", "buy", "kauft", "kaufen"), ("loves", "love", "liebt", "lieben"),
]  # fmt: skip
TIMES = [("Today", "Heute"), ("Sometimes", "Manchmal"), ("Now", "Jetzt"), ("At night", "Nachts")]
# By English article, gender, and whether the phrase is an object: article, adjective ending.
DECLENSION = {
    "the": {"m": [("der", "e"), ("den", "en")], "f": [("die", "e")] * 2, "n": [("das", "e")] * 2},
    "a": {
        "m": [("ein", "er"), ("einen", "en")],
        "f": [("eine", "e")] * 2,
        "n": [("ein", "es")] * 2,
    },
}


def phrase(rng: random.Random, is_object: bool) -> tuple[str, str]:
    english, german, gender = rng.choice(BEINGS + THINGS if is_object else BEINGS)
    article = rng.choice(list(DECLENSION))
    german_article, ending = DECLENSION[article][gender][is_object]
    if rng.random() < 0.5:
        adjective, stem = rng.choice(ADJECTIVES)
        english, german = f"{adjective} {english}", f"{stem}{ending} {german}"
    return f"{article} {english}", f"{german_article} {german}"


def sentence(rng: random.Random) -> tuple[str, str]:
    (who, wer), (what, was) = phrase(rng, False), phrase(rng, True)
    does, do, tut, tun = rng.choice(VERBS)
    when, wann = rng.choice(TIMES)
    english, german = rng.choice(
        [
            (f"{who} {does} {what}.", f"{wer} {tut} {was}."),
            (f"{when} {who} {does} {what}.", f"{wann} {tut} {wer} {was}."),
            (f"{who} wants to {do} {what}.", f"{wer} will {was} {tun}."),
            (f"Does {who} {do} {what}?", f"{tut} {wer} {was}?"),
            (f"I know that {who} {does} {what}.", f"Ich weiß, dass {wer} {was} {tut}."),
        ]
    )
    return english[0].upper() + english[1:], german[0].upper() + german[1:]


def main(folder: Path) -> None:
    rng, pairs = random.Random(1), {}
    while len(pairs) < 6200:
        pairs.update([sentence(rng)])
    rows = list(pairs.items())
    rng.shuffle(rows)
    folder.mkdir(parents=True, exist_ok=True)
    for name, part in ("test", rows[:200]), ("train", rows[200:]):
        for language, lines in zip(("en", "de"), zip(*part, strict=True), strict=True):
            (folder / f"{name}.{language}").write_text("\n".join(lines) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
