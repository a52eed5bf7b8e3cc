"""Plant errors of ten kinds in a finished translation, and count those that `nmt check` finds.

The translation is a PO file, or the stem of two files of lines, such as `ntrex/news`. Its errors
are made from its own text, in the ways that a hurried person or a model makes them.
"""

import argparse
import random
import tempfile
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import polib
import regex

import nmt

PER_KIND = 10
_PLACEHOLDER = regex.compile(r"\{\w*(?::[^{}]*)?\}|%(?:\d\$)?['\d.]*l{0,2}[sduif]|%\d")
_NUMBER = regex.compile(r"(?<![\w%{.:$])\d+(?![\w$}])")
_SENTENCE_END = regex.compile(r"(?<=\p{Ll}{2}[.?!])\s+(?=\p{Lu})")
_UNITS = [
    ["kB", "MB", "GB"], ["KiB", "MiB", "GiB"], ["km", "m"], ["$", "€", "£"],
    ["Sekunden", "Minuten", "Stunden", "Tage"], ["Sekunde", "Minute", "Stunde"],
    ["Jahre", "Monate", "Wochen"], ["Jahren", "Monaten", "Tagen"], ["Dollar", "Euro", "Pfund"],
    ["Meilen", "Kilometer", "Meter"], ["Pixel", "Millimeter"],
]  # fmt: skip
_UNNEGATED = {
    r"\bnicht ": "",
    r" nicht\b": "",
    r"\bkeine": "eine",
    r"\bKeine ": "",
    r"\bohne": "mit",
}
# Where German takes a "nicht": after a finite auxiliary, or before a label's final verb.
_NEGATABLE = r"(?<=\b(?:ist|sind|wird|werden|wurde|wurden|kann|hat) )|(?<= )(?=\p{Ll}{4,}en\W*$)"
# Words that a client may insist on, and another that a translator may well write.
_TERMS = [
    ("file", "Datei", "Dokument"), ("folder", "Ordner", "Verzeichnis"),
    ("error", "Fehler", "Problem"), ("window", "Fenster", "Ansicht"),
    ("speed", "Geschwindigkeit", "Tempo"), ("size", "Größe", "Umfang"),
    ("image", "Bild", "Grafik"), ("page", "Seite", "Blatt"), ("address", "Adresse", "Anschrift"),
    ("police", "Polizei", "Behörde"), ("government", "Regierung", "Verwaltung"),
]  # fmt: skip


@dataclass
class Entry:
    source: str
    target: str
    planted: str = ""


class Planter:
    """Each method returns the entry's target with an error, or None if it offers no place."""

    def __init__(self, entries: list[Entry], chance: random.Random) -> None:
        self.entries, self.chance = entries, chance
        # The glossary has the terms that the translator has kept to throughout.
        self.terms = [
            term
            for term in _TERMS
            if all(term[1].lower() in _plain(e.target) for e in entries if _has(e.source, term[0]))
        ]

    def placeholder(self, entry: Entry) -> str | None:
        def damaged(old: str) -> str:
            retyped = old[:-1] + ("d" if old[-1] == "s" else "s") if old[0] == "%" else "{wert}"
            return self.chance.choice(["", retyped, old[1:], f"{old} {old}"])

        return self._change(entry.target, _PLACEHOLDER, damaged)

    def number(self, entry: Entry) -> str | None:
        def mistyped(old: str) -> str:
            other = old[:-1] + str((int(old[-1]) + self.chance.randint(1, 9)) % 10)
            return self.chance.choice(["", other, old + "0"])

        return self._change(entry.target, _NUMBER, mistyped)

    def unit(self, entry: Entry) -> str | None:
        for units in self.chance.sample(_UNITS, len(_UNITS)):
            for unit in units:
                pattern = regex.compile(rf"(?<!\p{{L}}|%\d?){regex.escape(unit)}(?!\p{{L}})")
                if pattern.search(entry.target):
                    other = self.chance.choice([each for each in units if each != unit])
                    return pattern.sub(other, entry.target, 1)
        return None

    def access_key(self, entry: Entry) -> str | None:
        marker = next((m for m in "_&" if entry.source.count(m) == entry.target.count(m) == 1), "")
        is_label = marker and len(entry.source) < 60 and ";" not in entry.source
        return entry.target.replace(marker, "") if is_label else None

    def term(self, entry: Entry) -> str | None:
        for source, wanted, other in self.chance.sample(self.terms, len(self.terms)):
            if _has(entry.source, source) and wanted in entry.target:
                return entry.target.replace(wanted, other)
        return None

    def negation(self, entry: Entry) -> str | None:
        for pattern, rest in _UNNEGATED.items():
            if regex.search(pattern, entry.target):
                return regex.sub(pattern, rest, entry.target, count=1)
        if self.chance.random() < 0.25:  # so that about as many are added as lost
            return self._change(entry.target, regex.compile(_NEGATABLE), lambda _: "nicht ")
        return None

    def dropped_sentence(self, entry: Entry) -> str | None:
        """Or a clause, since a catalogue has few entries of several sentences."""
        parts = _SENTENCE_END.split(entry.target)
        if len(parts) > 1:
            del parts[self.chance.randrange(len(parts))]
            return " ".join(parts)
        first, _, rest = entry.target.rpartition(", ")
        is_clause = min(len(first.split()), len(rest.split())) >= 3
        return first + "." * rest.endswith(".") if is_clause else None

    def unrelated(self, entry: Entry) -> str | None:
        """The translation of an entry of like length, which nothing but its words gives away."""

        def shape(text: str) -> object:
            return _PLACEHOLDER.findall(text), _NUMBER.findall(text), "_" in text, "&" in text

        like = [
            other.target
            for other in self.entries
            if not other.planted
            and _plain(other.source) != _plain(entry.source)
            and _plain(other.target) != _plain(entry.target)
            and abs(len(other.target) - len(entry.target)) <= 0.2 * len(entry.target)
            and shape(other.target) == shape(entry.target)
        ]
        return self.chance.choice(like) if like else None

    def half_translated(self, entry: Entry) -> str | None:
        source, target = entry.source.split(), entry.target.split()
        if min(len(source), len(target)) < 4:
            return None
        first, second = self.chance.sample([source, target], 2)
        return " ".join(first[: len(first) // 2] + second[len(second) // 2 :])

    def untranslated(self, entry: Entry) -> str | None:
        return entry.source if len(regex.findall(r"\p{L}{3,}", entry.source)) > 1 else None

    def _change(
        self, text: str, pattern: "regex.Pattern[str]", change: Callable[[str], str]
    ) -> str | None:
        if not (places := list(pattern.finditer(text))):
            return None
        found = self.chance.choice(places)
        return text[: found.start()] + change(found[0]) + text[found.end() :]

    def plant(self) -> None:
        """The kinds with the fewest places choose first. The others make up for any that lack."""
        kinds = [self.dropped_sentence, self.unit, self.number, self.term, self.negation]
        kinds += [self.placeholder, self.access_key, self.half_translated]
        kinds += [self.untranslated, self.unrelated]
        supplies = [self._errors(kind) for kind in kinds]
        planted = sum(next(supply, False) for supply in supplies for _ in range(PER_KIND))
        for supply in supplies * PER_KIND:
            planted += planted < PER_KIND * len(kinds) and next(supply, False)

    def _errors(self, kind: Callable[[Entry], str | None]) -> Iterator[bool]:
        for entry in self.chance.sample(self.entries, len(self.entries)):
            if not entry.planted and (changed := kind(entry)) and changed != entry.target:
                entry.target, entry.planted = changed, kind.__name__.replace("_", " ")
                yield True


def _plain(text: str) -> str:
    return regex.sub("[_&]", "", text).lower().strip(" .:…")


def _has(source: str, term: str) -> bool:
    return bool(regex.search(rf"\b{term}s?\b", _plain(_PLACEHOLDER.sub("", source))))


def plant_in_catalogue(path: Path, output: Path, size: int, chance: random.Random) -> Planter:
    catalogue = polib.pofile(str(path), wrapwidth=0)
    messages = [each for each in catalogue if each.translated()]
    kept = sorted(chance.sample(range(len(messages)), min(size, len(messages))))
    catalogue[:] = [messages[index] for index in kept]
    entries = [Entry(m.msgid_plural or m.msgid, m.msgstr or m.msgstr_plural[1]) for m in catalogue]
    planter = Planter(entries, chance)
    planter.plant()
    for message, entry in zip(catalogue, entries, strict=True):
        if message.msgid_plural:
            message.msgstr_plural[1] = entry.target
        else:
            message.msgstr = entry.target
    catalogue.save(str(output))
    return planter


def plant_in_lines(stem: Path, output: Path, size: int, chance: random.Random) -> Planter:
    sides = (stem.with_suffix(code).read_text("utf-8").splitlines() for code in (".en", ".de"))
    planter = Planter([Entry(*pair) for pair in zip(*sides, strict=True)][:size], chance)
    planter.plant()
    rows = "".join(f"{entry.source}\t{entry.target}\n" for entry in planter.entries)
    output.write_text(f"en\tde\n{rows}", "utf-8")
    return planter


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("names", nargs="+", help="in the data folder; from English into German")
    parser.add_argument("-m", "--model")
    parser.add_argument("--entries", type=int, default=1000, help="use at most so many of each")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--threads", type=int)
    parser.add_argument("--show", action="store_true", help="print each miss and false alarm")
    arguments = parser.parse_args()
    total, listed = Counter[str](), Counter[str]()
    for name in arguments.names:
        with tempfile.TemporaryDirectory() as folder:
            is_catalogue = name.endswith(".po")
            path = Path(folder, "de.po" if is_catalogue else "pairs.tsv")
            plant = plant_in_catalogue if is_catalogue else plant_in_lines
            chance = random.Random(arguments.seed)
            planter = plant(arguments.data / name, path, arguments.entries, chance)
            glossary = Path(folder, "terms.tsv")
            rows = "".join(f"{source}\t{target}\n" for source, target, _ in planter.terms)
            glossary.write_text(f"en\tde\n{rows}", "utf-8")
            report = nmt.check(
                corpus=path,
                model=arguments.model,
                glossary=glossary if rows else None,
                threads=arguments.threads,
            )
            lines = list(range(2, len(planter.entries) + 2))
            if is_catalogue:  # an entry begins at its first keyword, and the header is the first
                text = path.read_text("utf-8")
                starts = regex.finditer(r'(?m)^(?:msgctxt .*\n(?:".*\n)*)?msgid ', text)
                lines = [text.count("\n", 0, each.start()) + 1 for each in starts][1:]
        reasons = {suspect.line: suspect.reason for suspect in report.suspects}
        for line, entry in zip(lines, planter.entries, strict=True):
            total[entry.planted] += 1
            listed[entry.planted] += line in reasons
            if arguments.show and (line in reasons) != bool(entry.planted):
                verdict = f"MISSED {entry.planted}" if entry.planted else f"ALARM {reasons[line]}"
                print(f"{verdict}: {entry.source!r} > {entry.target!r}")
    untouched, alarms = total.pop(""), listed.pop("", 0)
    for kind in sorted(total):
        print(f"{kind:18}{listed[kind]:4} of {total[kind]}")
    print(f"{'found':18}{listed.total():4} of {total.total()}")
    print(f"{'untouched, listed':18}{alarms:4} of {untouched:,} ({alarms / untouched:.1%})")


if __name__ == "__main__":
    main()
