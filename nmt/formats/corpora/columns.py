"""Find a table's header, and choose the source and target among columns, keys or languages."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import lru_cache

from nmt.errors import NmtError
from nmt.formats.corpora.pairs import CorpusOptions, OtherLanguages
from nmt.text.language_names import SHORTEST_SURE_NAME, small_language_named
from nmt.text.languages import base_language, is_code, language_named, same_language, same_variety

_SOURCE = {"source", "src", "original", "input", "msgid"}
_TARGET = {"target", "tgt", "trg", "translation", "translated", "output", "reference", "msgstr"}
# Valid codes, but in a header far more often a row's number or something else.
_METADATA = {"id", "no", "nr", "num", "key", "url", "uid", "idx", "row", "tag", "doc", "ref"}
_FILLER = {"text", "sentence", "sentences", "segment", "string", "phrase", "language", "lang"}
_HEADINGS = {"label"}  # a small language's name, but far more often the heading of something else

HEADER_SEARCH_ROWS = 12

# What termbases call a term that must not be used, as in TBX's `deprecatedTerm-admn-sts`.
FORBIDDEN_STATUS = re.compile(
    r"(?:forbidden|prohibited|deprecated|superseded|obsolete|rejected|not[ _]?recommended"
    r"|do[ _]?not[ _]?use)(?: ?term)?(?:-admn-sts)?",
    re.IGNORECASE,
)

Row = list[str]


@lru_cache(maxsize=1024)
def language_in(name: str) -> str | None:
    """Return the language code in a name such as `en-US`, `text_de` or `French (Canada)`."""
    name = name.strip()
    if len(name) > 40 or name.lower() in _METADATA | _SOURCE | _TARGET:
        return None
    if is_code(name) and not role_in(name):
        return name
    words = [w for w in _words(name) if w not in _FILLER | _SOURCE | _TARGET]
    if len(words) == 1 and is_code(words[0]) and words[0] not in _METADATA:
        return words[0]
    if (code := re.search(r"\(([^()]+)\)$", name)) and code[1][:2].islower() and is_code(code[1]):
        return code[1]
    return language_named(re.sub(r"\(.*", "", name)) or language_named(" ".join(words))


@lru_cache(maxsize=1024)
def any_language_in(name: str) -> str | None:
    """Like `language_in`, but also know the thousands of small languages, such as `Bribri`."""
    if code := language_in(name):
        # A name may spell another language's code, as `Are` does. But `Dan` and `En` are codes.
        is_name = name.istitle() and not (is_code(name) and len(base_language(name)) == 2)
        named = small_language_named(name) if is_name else None
        return named if named and not same_language(named, code) else code
    words = " ".join(w for w in _words(name) if w not in _FILLER | _SOURCE | _TARGET)
    if not words or words in _METADATA | _HEADINGS:
        return None
    return small_language_named(name) or small_language_named(words)


def role_in(name: str) -> str | None:
    """Return "source" or "target" if a name such as `Source text` says which, or else None."""
    words = set(_words(name))
    if len(words) > 3 or words & {"language", "lang", "id", "url", "file"}:
        return None
    return (
        "source" if words & _SOURCE or words == {"term"} else "target" if words & _TARGET else None
    )


def _words(name: str) -> list[str]:
    return [word for word in re.split(r"[\s_()\[\]:]+", name.lower()) if word]


def matching(asked: str, names: Sequence[str]) -> list[str]:
    """Return the names that the value of `--from` or `--to` may mean, the closest first."""
    exact = [name for name in names if same_variety(name.strip(), asked)]
    language = _asked_language(asked)
    if language is None:
        return exact
    codes = {name: code for name in names if name not in exact and (code := any_language_in(name))}
    exact += [name for name, code in codes.items() if same_variety(code, language)]
    if exact and re.search("[-_]", language):
        return exact  # zh-TW does not settle for zh-CN when the file has both
    related = [
        name for name, code in codes.items() if base_language(code) == base_language(language)
    ]
    return list(dict.fromkeys(exact + related))


def choose(names: Sequence[str], options: CorpusOptions, place: str) -> tuple[list[str], list[str]]:
    """Return the names that hold the source, and those that hold the target.

    Their languages are recorded in `options`.
    """
    sides = [
        _names_for_side("source", options.source, options.source_language, names, place),
        _names_for_side("target", options.target, options.target_language, names, place),
    ]
    # A side with no match is unambiguous only if exactly one candidate is left for each such side.
    rest = [name for name in names if name not in sides[0] + sides[1]]
    wanted = sum(not side for side in sides)
    ways = (
        _languages(rest),
        _languages(rest, any_language_in),
        [[name] for name in rest if language_in(name)],  # two regions of one language
        [[name] for name in rest if name.lower() not in _METADATA],
        [[name] for name in rest],
    )
    groups = next((way for way in ways if len(way) == wanted), None) if wanted else []
    if groups is None:
        raise _unclear(f"{place}: it is not clear which two sides to use", names)
    sources, targets = (side or groups.pop(0) for side in sides)
    if sources[0] == targets[0]:
        raise _unclear(f"{place}: the source and the target would both be {sources[0]}", names)
    options.found(_language(options.source, sources), _language(options.target, targets))
    return [n for n in sources if n != targets[0]], [n for n in targets if n != sources[0]]


def is_clear(names: Sequence[str], options: CorpusOptions) -> bool:
    """Return whether `choose` would succeed."""
    try:
        choose(names, replace(options), "")
    except NmtError:
        return False
    return True


def _names_for_side(
    role: str, asked: str | None, known: str | None, names: Sequence[str], place: str
) -> list[str]:
    """Return the names that hold one side, where `role` is "source" or "target".

    Match what the user asked for, or else the language that an earlier file had. Failing that, look
    for a name that states the role.
    """
    if found := matching(asked or known or "", names):
        return found
    # Beside two languages, "Source" and "Reference" say where a pair was found.
    codes = {base_language(code) for name in names if (code := language_in(name))}
    has_languages = sum(len(code) == 2 for code in codes) > 1
    by_role = [n for n in names if role_in(n) == role and (language_in(n) or not has_languages)]
    if by_role and _may_be_provenance(by_role[0], names):
        by_role = []
    # `--from en` only labels a column called "source"; it contradicts one called "source (fr)".
    if len(by_role) == 1 and (
        not asked or (_asked_language(asked) and not language_in(by_role[0]))
    ):
        return by_role
    if asked or (known and len(_languages(names, any_language_in)) > 1):
        raise OtherLanguages(
            *_unclear(f"{place} has no {role} called {asked or known}", names).args
        )
    return []


def _may_be_provenance(name: str, names: Sequence[str]) -> bool:
    """In `English, Wixarika, Source`, the last column probably says where the pair was found."""
    before = [other for other in names[: names.index(name)] if other.lower() not in _METADATA]
    is_only_role = sum(map(bool, map(role_in, names))) == 1
    return is_only_role and name.lower() in ("source", "reference") and len(before) > 1


def _asked_language(asked: str) -> str | None:
    """Return the language that the user means by `asked`.

    From a user, unlike in a header, `id` is Indonesian and `no` Norwegian.
    """
    return asked if is_code(asked) and not role_in(asked) else any_language_in(asked)


def _languages(
    names: Sequence[str], code_in: Callable[[str], str | None] = language_in
) -> list[list[str]]:
    groups: dict[str, list[str]] = {}
    for name in names:
        if code := code_in(name):
            groups.setdefault(base_language(code), []).append(name)
    return list(groups.values())


def _language(asked: str | None, names: list[str]) -> str | None:
    if asked and (language := _asked_language(asked)):
        return language
    code = any_language_in(names[0])
    return code and (base_language(code) if len(names) > 1 else code)


def _unclear(problem: str, names: Sequence[str]) -> NmtError:
    return NmtError(f"{problem}. It has: {', '.join(names)}. Pick two with --from and --to.")


def filled(row: Row) -> Row:
    return [cell.strip() for cell in row if cell.strip()]


def find_header(rows: Sequence[Row], options: CorpusOptions) -> int | None:
    """Return the index of the header row, which may follow title rows, or None."""
    top = [filled(row) for row in rows[: HEADER_SEARCH_ROWS + 1]]
    for index, cells in enumerate(top[:HEADER_SEARCH_ROWS]):
        # What stands above a header is narrower than it, or is set off by an empty row.
        is_widest = max(map(len, top[:index]), default=0) < len(cells)
        after_titles = is_widest or not (top[index - 1] or _may_be_words(cells, options))
        if after_titles and _is_header(cells, options):
            below = next(iter(top[index + 1 :]), [])
            # Some exports name the two languages in every row, beside the text.
            same = (cell for cell, other in zip(cells, below, strict=False) if cell == other)
            repeats = {*below[:2]} == {*cells[:2]} or any(map(language_in, same))
            repeated = len(cells) > 3 and below != cells and repeats
            return None if repeated else index
    return None


def _may_be_words(cells: Row, options: CorpusOptions) -> bool:
    """Return whether these may be short words that happen to be codes, as `it` and `es` are."""
    wanted = options.source, options.target, options.source_language, options.target_language
    is_wanted = {*cells} <= {*wanted}
    return (
        all(len(cell) <= 3 for cell in cells)
        and "en" not in map(str.lower, cells)
        and not is_wanted
    )


def _names_small_languages(cells: Row, options: CorpusOptions) -> bool:
    """Return whether the cells name two languages, and one of them cannot be taken for a word.

    That is so if its name is long, or if it is wanted.
    """
    wanted = options.source, options.target, options.source_language, options.target_language
    expected = {base_language(code) for name in wanted if name and (code := _asked_language(name))}
    named = {base_language(code): cell for cell in cells if (code := any_language_in(cell))}
    sure = [
        code in expected or (len(cell) >= SHORTEST_SURE_NAME and not cell.islower())
        for code, cell in named.items()
    ]
    # A code, such as `es` or `dog`, is a word more often still. Both must then be wanted.
    has_code = any(map(is_code, named.values()))
    is_long = any(len(cell) >= SHORTEST_SURE_NAME for cell in named.values())
    return sum(sure) > 1 or (len(sure) > 1 and any(sure) and (is_long or not has_code))


def _may_be_word(name: str, code: str) -> bool:
    """`Male` and `Mono` are what some other language calls Malay and Bodo."""
    if len(name) >= SHORTEST_SURE_NAME or not name.isalpha():
        return False
    in_english = small_language_named(name)
    return not same_language(in_english, code) if in_english else len(code) > 2


def _is_header(cells: Row, options: CorpusOptions) -> bool:
    """Return whether the cells name both sides: by language, by role, or as the user did."""
    asked = {name.casefold() for name in (options.source, options.target) if name}
    if options.aligns and _names_small_languages(cells, options):
        return True
    sure: set[str] = set()
    possible: set[str] = set()
    for cell in cells:
        if (cell.casefold() in asked and not cell.isdigit()) or role_in(cell):
            sure.add(role_in(cell) or cell.casefold())
        elif is_code(cell) and cell.isalpha():
            # "Hi" and "dog" are words, though both are also codes.
            plain = len(cell) == 2 and not cell.istitle() and language_in(cell)
            language = base_language(cell)
            (sure if plain or language == "en" else possible).add(language)
        elif code := language_in(cell):
            (possible if _may_be_word(cell, code) else sure).add(code.lower())
    # Three lower-case letters that spell a well-known language, as `fra` and `deu` do.
    spelled = {base_language(c) for c in cells if c.islower() and len(c) == 3 and is_code(c)}
    return (bool(sure) and len(sure | possible) > 1) or sum(len(code) == 2 for code in spelled) > 1
