"""The general guard: whatever is neither a word nor an amount is a code, and must come through.

A code with a sign in it, such as `%,d`, `:count` or `Ctrl+S`, is probably some program's syntax, so
the model never sees it. One of only letters and digits, such as `XK-4471` or `VIII`, is part of
what the sentence says. The model sees that, and it is hidden only if it does not come back.
"""

import re
from collections.abc import Callable, Iterator
from dataclasses import replace

import regex

from nmt.spans.marked import CODE, HOLE, PLACEHOLDER, Marked, Role, Span, TextOrSpan, joined
from nmt.spans.touching import settle_touching_spans
from nmt.text.scripts import UNSPACED, WIDE_PUNCTUATION, has_letters

IsLetter = Callable[[str], bool]  # whether the language spells with a sign, as Wixarika does with +

# Quick tests, which most sentences fail.
_MAY_HAVE_SIGN = re.compile(r"[^a-zA-Z ,.'’\"-](?:(?<=[^\w?!]|_)|(?<=[?!])\w)")
_MAY_HAVE_PLAIN_CODE = re.compile(r"[0-9]|[IVX]{2}")

_BRACKETED = r"\[(?=[0-9]*+[a-zA-Z])[a-zA-Z]*+[0-9][a-zA-Z0-9]*+\]"  # often touches a word
_IN_RUN = rf"(?!{_BRACKETED})[^\s\"“”„«»—–…{UNSPACED}{WIDE_PUNCTUATION}]"
_RUN = regex.compile(rf"(?P<bracketed>{_BRACKETED})|(?:{_IN_RUN}|(?<={HOLE}) \+ (?={HOLE}))++")
_AMOUNT_SIGN = regex.compile(
    rf"[\p{{Sc}}#§%~+±]{{1,3}}+(?=\.?[\d{HOLE}])(?<![\w{HOLE}][#§%~+])(?!\d++[$@#%])"
    rf"|(?<=[\d{HOLE}])[\p{{Sc}}%+](?![\w{HOLE}]|\W\w)|(?<=[\d{HOLE}])%(?=-|\p{{Ll}})"
    r"|(?<=\d)\+(?=\d)|(?<=\d)=|\([%\p{Sc}]\)"
)
_SIGN = regex.compile(rf"(?V1)[[\p{{Sc}}\p{{Sm}}%@#\\^§{{}}]--[<>×−|←-⇿{HOLE}]]")
# Punctuation where prose has none.
_ODD_PUNCTUATION = regex.compile(
    r"^[(\['‘]?[:;!?]++[a-zA-Z0-9]|\w::\w|\w\.[a-z]++_[a-z]|&\w++&|[)\]];?[(\[]|\(\(\w++\)\)|<<\w++>>"
    r"|^\{\p{L}++$"
)
_PUNCTUATION_BEFORE = regex.compile(r"['‘¿¡]*+")
_PUNCTUATION_AFTER = regex.compile(r"(?r)[.,;:!?'’]*+")
_WORD_IN_BRACKET = regex.compile(r"(?r)(?<=[(\[{])\p{L}*+")
_WORD_BEFORE_BRACKET = regex.compile(r"[\p{L}.!?]*+(?=[)\]}])")
_NUMBERED_ARGUMENT = regex.compile(r"(?<![\w$])\$1(?![.,]?\w| \w+illion)")
_APOSTROPHE_OR_REST = re.compile("'|[^']+")
_DOLLAR_DIGIT = regex.compile(r"\$\d(?![.,]?\d)")

_PART = r"(?:[a-zA-Z]*+[0-9][a-zA-Z0-9]*+|[A-Z]++(?![a-z]))"
_ROMAN = r"(?=[IVX]{2})X{0,3}(?:IX|IV|V?I{0,3})"
_PLAIN_CODE = regex.compile(
    # "World War II" is a name, which other languages spell out.
    rf"(?<![^\W{UNSPACED}]|\p{{Sc}}|\d[.,:])(?:(?<!(?i:war) )(?P<roman>{_ROMAN})(?!-\d)"
    rf"|{_PART}(?:-{_PART}){{0,9}})(?![^\W{UNSPACED}])"
)
_NUMBER_WITH_ENDING = regex.compile(
    r"(?:\d++(?:h\d\d|[a-z]*+|[AP]M|ST|[NR]D|TH|S|[KMGT]B)(?:-|$))++"
)
_LETTERS_OR_DIGITS = re.compile(r"[a-zA-Z]+|[0-9]+")
_ROMAN_VALUES = {"I": 1, "V": 5, "X": 10}


def protect_codes(text: Marked, is_letter: IsLetter) -> Marked:
    """Return `text` with a span for each code that has a sign, which takes in the spans in it."""
    if not _MAY_HAVE_SIGN.search(text.text):
        return text
    found = list(_signed_codes(_sketch(text), is_letter))
    if not found:
        return text
    parts = text.cut([place for start, end, _ in found for place in (start, end)])
    parts[1::2] = [
        _as_span(part, kind) for part, (*_, kind) in zip(parts[1::2], found, strict=True)
    ]
    return settle_touching_spans(replace(joined(parts), syntax=text.syntax))


def open_codes(text: Marked, as_spans: bool) -> Marked:
    """Undo `protect_codes`. With `as_spans`, the codes' own text stays safe from escaping."""
    if not (text.spans and any(span.name == CODE for span in text.spans)):
        return text
    pieces: list[TextOrSpan] = []
    for piece in text.pieces():
        if isinstance(piece, str) or piece.name != CODE:
            pieces.append(piece)
            continue
        for part in piece.parts:
            if as_spans and isinstance(part, str):
                # An apostrophe was unescaped with the rest of the message, so it stays text.
                pieces += (
                    each if each == "'" else Span(each)
                    for each in _APOSTROPHE_OR_REST.findall(part)
                )
            else:
                pieces.append(part)
    return replace(Marked.of(pieces), syntax=text.syntax)


def plain_codes(text: str, is_letter: IsLetter = lambda _: False) -> list["regex.Match[str]"]:
    """Return the codes of only letters, digits and hyphens. `3rd` and `20-year` are not codes."""
    if not _MAY_HAVE_PLAIN_CODE.search(text):
        return []
    return [
        code
        for code in _PLAIN_CODE.finditer(text)
        if code["roman"]
        or (
            any(each.isdigit() and not is_letter(each) for each in code[0])
            and not _NUMBER_WITH_ENDING.fullmatch(code[0])
        )
    ]


def has_code(translation: str, code: "regex.Match[str]") -> bool:
    """A translation may space or hyphenate a code differently, or write `XX` as `20`."""
    own, written = (" ".join(_LETTERS_OR_DIGITS.findall(each)) for each in (code[0], translation))
    if code["roman"]:
        values = [_ROMAN_VALUES[letter] for letter in own]
        value = sum(-a if a < b else a for a, b in zip(values, [*values[1:], 0], strict=True))
        has_no_case = translation.lower() == translation.upper()  # such a script spells it out
        return has_no_case or bool(re.search(rf"\b(?:{own}e?|{value})\b", written))
    if own.isupper() or translation.isupper():
        own, written = own.upper(), written.upper()
    return f" {own} " in f" {written} "


def _sketch(text: Marked) -> str:
    """Return the text with a space for each span that cannot be part of a code."""
    first, *rest = text.text.split(HOLE)
    marks = (HOLE if span.role is Role.WORD else " " for span in text.spans)
    return first + "".join(mark + following for mark, following in zip(marks, rest, strict=True))


def _signed_codes(sketch: str, is_letter: IsLetter) -> Iterator[tuple[int, int, str]]:
    """Yield each code's start, end and kind: a PLACEHOLDER, a CODE, or "" for a frame.

    A frame opens or closes a bracket that holds words, as `(2-7)[` does in `(2-7)[a few books]`.
    """
    has_arguments = "$1" in sketch and bool(_NUMBERED_ARGUMENT.search(sketch))  # so $2 is no price
    in_frame = False
    for found in _RUN.finditer(sketch):
        run, (start, end) = found[0], found.span()
        if run.isalpha():
            continue
        if found["bracketed"]:
            yield start, end, PLACEHOLDER
            continue
        word = _WORD_BEFORE_BRACKET.match(run) if in_frame else None
        if not (word or _has_sign(run, is_letter) or (has_arguments and _DOLLAR_DIGIT.search(run))):
            continue
        opened = _WORD_IN_BRACKET.match(run) if _ODD_PUNCTUATION.search(run) else None
        if word or opened:
            in_frame = bool(opened)
            yield start + (word.end() if word else 0), end - len(opened[0] if opened else ""), ""
        else:
            first, last = _without_punctuation(run)
            if first < last:
                yield start + first, start + last, CODE


def _has_sign(run: str, is_letter: IsLetter) -> bool:
    if not (HOLE in run or any(map(str.isalnum, run))):
        return False  # a bullet, a rule or an operator, which `Comparison` looks after
    signs = _SIGN.findall(_AMOUNT_SIGN.sub("", run))
    return not all(map(is_letter, signs)) or bool(_ODD_PUNCTUATION.search(run))


def _without_punctuation(run: str) -> tuple[int, int]:
    """Return the range of a run that is left without the sentence's own punctuation."""
    before, after = _PUNCTUATION_BEFORE.match(run), _PUNCTUATION_AFTER.match(run)
    start, end = before.end() if before else 0, after.start() if after else len(run)
    if run[0] in "!?:" and run.startswith(run[0], end):  # as in !name!
        end += 1
    if run.count("'", start, end) % 2 and run.startswith("'", end):  # as in LANG='C'
        end += 1
    unclosed = run.count("(") - run.count(")")
    if unclosed > 0 and run.startswith("(", start):
        start += 1
    if unclosed < 0 and run.endswith(")", 0, end):
        end -= 1
    return start, end


def _as_span(code: Marked, kind: str) -> Marked:
    text = code.render()
    # A % that names no argument is filled in by position.
    ordered = any(span.ordered for span in code.spans) or (
        "%" in code.text and "$" not in text and has_letters(text) and not text.endswith("%")
    )
    parts = () if kind == PLACEHOLDER else tuple(piece for piece in code.pieces() if piece)
    markup = any(span.markup for span in code.spans)
    role = Role.WORD if kind else Role.BREAK
    span = Span(text, role, kind or CODE, markup, ordered=ordered, parts=parts)
    return Marked(HOLE, (span,))
