"""The patterns of the spans that can be recognised in any text.

Every pattern takes linear time: each repetition is bounded, or cannot run past the character
that would begin the next attempt.
"""

import re
from functools import cache

import regex

from nmt.spans.marked import HOLE
from nmt.text.scripts import SPACED_LETTER, UNSPACED, WIDE_PUNCTUATION

_LETTER = SPACED_LETTER
_ADDRESS = (
    rf"(?:[^\s<>\"`()\[\]{{}}“”„«»…{UNSPACED}{WIDE_PUNCTUATION}\p{{Emoji_Presentation}}{HOLE}]"
    rf"|(?<=[/=#_])[{UNSPACED}]++|\([^\s()]{{0,200}}+\)|\[[^\s\[\]]{{0,200}}+\]"
    r"|\{\{?[^\s{}]{0,200}+\}\}?)+(?<![.,;:!?'’*])"
)
_DOMAINS = "com|org|net|edu|gov|int|info|io|dev|app|eu|uk|de|fr|ch|ca|au|jp|cn|ru|br|nl"
_EXTENSIONS = (
    "txt|md|mdx|rst|html?|css|js|ts|json|ya?ml|toml|ini|cfg|conf|xml|csv|tsv|log|pot?|pdf|docx?"
    "|xlsx?|pptx?|odt|png|jpe?g|gif|svg|mp[34]|zip|tar|gz|exe|dll|py|sh|cpp|java|php|rb|sql"
)
_WIDTH = r"(?:\*(?:\d\d?\$)?|\d{1,3})?"
_CONVERSION = rf"[-+#0']{{0,3}}{_WIDTH}(?:\.{_WIDTH}(?! ))?(?:hh|ll|[hlLzjt])?[a-zA-Z@]"
_WORD_START = rf"(?<![^\s(\[\"'“„‘«{UNSPACED}{WIDE_PUNCTUATION}])"
_VALUE = rf"(?:[^\s()\"'“”‘’«»{UNSPACED}{WIDE_PUNCTUATION}]{{1,200}}(?<![.,;:!?\]]))"
_NAME = r"[a-zA-Z0-9_]"
_OPTION = r"--?[a-zA-Z0-9?][^\s,]{0,60}+(?: [A-Z<\[][^\s,]{0,40}+)?"
_GLOBS = r"\*\.[\w*]++(?:\.\w++)?(?:[,;]? ?\*\.[\w*]++(?:\.\w++)?){0,99}+"
_RST_ROLE = r"(?<![\w:]):[a-z][\w+-]{0,30}+(?::[\w+-]{1,30}+)?:"
_PICTURE = r"[\p{Extended_Pictographic}\p{RI}\p{EMod}♪♫]"

TEMPLATE = r"\{\{\{?[^{}]*+\}\}\}?|\{%[^{}]*+\}"
_BRACED = r"(?:[^{}]|\{[^{}]{0,50}+\}){0,200}+\}"

# By kind. Where two match at one place, the earlier wins.
PATTERNS = {
    # Links and emphasis of reStructuredText and Markdown, whose inner text is translated.
    "pair": rf"(?P<open>(?P<role>{_RST_ROLE})?(?<!`)`)(?P<inner>[^`<]{{1,300}})"
    r"(?P<close> <[^<>`]{1,500}+>`(?(role)|__?))"
    # Apple's agreement of a noun with its count, as in ^[%lld dog](inflect: true).
    r"|(?P<open>\^\[)(?P<inner>[^\[\]]{1,300}+)(?P<close>\]\(\w++: ?[^()]{1,200}+\))"
    r"|(?P<open>!?\[)(?P<inner>[^\[\]]{1,300}+)"
    r"(?P<close>\]\[[a-zA-Z][^\[\]]{0,99}+\]|"
    r"\]\((?:[^()\s]|\([^()\s]{0,99}+\)){1,500}+(?: \"[^\"]{0,200}+\")?\))"
    rf"|(?<!{_LETTER}|[*~=])(?P<open>\*{{1,3}}+|~~|==|_|__(?!\w++(?<=__)))(?![\s*_.=~])"
    rf"(?P<inner>(?:(?!(?P=open)).){{1,300}}+)(?<=\S)(?P<close>(?P=open))(?!{_LETTER}|[*=])",
    "code": rf"(?:{_RST_ROLE})?(?<!`)(?P<ticks>`{{1,3}}+)(?!`)(?:[^`]++|(?!(?P=ticks))`)++"
    r"(?P=ticks)(?:__?(?!\w))?|<(?P<element>code|kbd|samp|var)>[^<]*+</(?P=element)>",
    "link": rf"(?<![a-zA-Z0-9])(?i:[a-z][a-z0-9+.-]{{1,15}}://|www\.|mailto:){_ADDRESS}"
    rf"|(?<!{_LETTER}|[.+-])(?:{_LETTER}|[.+-]|(?<={_LETTER})['%]){{1,64}}+"
    rf"@(?:{_LETTER}|-){{1,63}}+(?:\.(?:{_LETTER}|-){{1,63}}+){{1,8}}"
    rf"|(?<!{_LETTER}|[.-])(?:[a-zA-Z0-9-]{{1,63}}+\.){{1,5}}(?:{_DOMAINS})"
    rf"(?!{_LETTER})(?:(?=/){_ADDRESS})?"
    # A path of Windows'. "one\ntwo" is two lines, though.
    rf"|(?<!{_LETTER})(?:[A-Z]:|%\w++%|\\(?=\\\w))\\(?:[\w .()-]{{1,60}}+\\)*+{_ADDRESS}"
    r"|(?<![\w\\.])[\w.]++(?=(?:\\n[\w.]*+){0,9}+\\[^nN\W]\w)(?:\\[\w-]++(?:\.\w++)*+){2,}+",
    "tag": r"(?!(?<=\w)<\w++(?: \w++){2,}+>)"  # not the comparisons of "a<b and c>d"
    r"<(?P<closing>/?)(?P<name>[a-zA-Z][\w:.-]*+)"
    r"""(?:\s(?:"[^"<]*+"|'[^'<]*+'|[^<>])*+)?/?>|<(?P<closing>/?)(?P<name>\d++)/?>"""
    r"|\[(?P<closing>/?)(?P<name>[biu]|url|color|size|quote)(?:=[^\[\]]*+)?\]",
    # A terminal's colour code, a comment, or a subtitle's override such as {\an8} or {y:i}.
    "mark": r"\x1b\[[\d;]{0,40}+m|"
    r"<!--[^<>]*+(?<=--)>|\{\\[^{}]*+\}|\{[yY]:[ibus,]{1,7}\}|\{[cC]:\$\p{AHex}{6}\}",
    "percent": r"(?:(?<![\d.,])\d[\d.,]{0,20}+ ?)?%%|%L(?:\d\d?|n)|%(?:\d\d?\$)?#@\w++@"
    r"|%\d\d?\$[\d.]{0,6}+<PRI\w++>"
    rf"|%(?:(?:\d\d?\$)?\([\w. -]{{1,60}}+\)|\d\d?\$|<(?!PRI)\w++>){_CONVERSION}"
    r"|%[a-zA-Z_]\w{2,}+%(?![a-zA-Z]\b)|%[1-9]%(?![\da-zA-Z%])",
    # After a number, % and letters are a percentage and a word, as in "20%off" and "5 %ige".
    "ordered_percent": rf"%[\d.]{{0,6}}+<PRI\w++>|%q[+#]?[sdDETE]\b|(?<!\d\s?)%{_CONVERSION}"
    rf"|%{_CONVERSION}(?!{_LETTER})",
    # Not %50, which is how Turkish writes a percentage.
    "numbered_percent": r"(?<!\d)%(?:[1-9]|1[1-4])(?![.,]?\d)",
    "ordered_braces": rf"\{{(?=[}}:]|![rsa][:}}]){_BRACED}",
    "braces": rf"[$#%]?(?:{TEMPLATE}|\{{{_BRACED})",
    "variable": r"\$t\((?:[^()]|\([^()]{0,99}+\)){1,300}+\)"
    r"|<%[=-]?[^%<>]{1,200}+%>|\[-?@[^\[\]]{1,200}+\]"
    rf"|(?<![\w$])\$(?:[a-zA-Z_]{_LETTER}*+\$?|\(\w++\))|\[\[[^\[\]]++\]\]|<[^\s<>]++>",
    "symbol": rf"⟦\d++⟧|[{HOLE}\ud800-\udfff]",
    "sign": rf"(?<!\S)(?:@(?:\.\w++)?:\w++(?:\.\w++)*+|@{_LETTER}++|:[a-z_]{{2,}}+:?"
    rf"|(?:[-=]{{1,2}}>|<-)(?!\S))|[©®™](?!\ufe0f)"
    # Corpora escaped by Moses spell their apostrophes and quotes so, and their models know it.
    r"|&(?!apos;|quot;)(?:[a-zA-Z]{2,12}|#\d{1,7}|#x\p{AHex}{1,6});",
    "emoji": rf"(?:[#*0-9]\ufe0f?\u20e3|{_PICTURE}[\u200d\ufe0e\ufe0f\U000e0020-\U000e007f]*+)++",
    "break": r"\t++|(?:\\[nNrt])++|\|++(?:\{[\d,]++\}|[\[\]][-\w]++, ?[-\w*]++[\[\]])?",
    # The first column of a program's help, or the patterns that end a file dialog's filter.
    "options": rf"^ {{0,12}}+{_OPTION}(?:,? {_OPTION}){{0,4}} {{2,}}+|\({_GLOBS}\)(?=;;|\||$)",
    # An option, a path, a file's name or a pattern of names.
    "path": rf"{_WORD_START}(?:--[a-z][a-zA-Z0-9_-]*+(?:={_VALUE}|\[=\w++\])?"
    # Not the dash that opens a speech, as in "-I know."
    r"|(?<!^|[.!?] )-(?:[a-zA-Z](?![\p{Latin}\d'’-])|[b-df-hj-np-tv-xz]{2,4}\b"
    r"|W[a-z][a-zA-Z0-9_-]++)"
    r"|-[a-zA-Z](?=,|$)"
    rf"|{_GLOBS}"
    r"|(?:~|\.\.?)(?:/\.?[a-zA-Z0-9_*-]++(?:\.[a-zA-Z0-9_*]++)*+)++/?"
    r"|(?:/\.?[a-zA-Z0-9_*-]++(?:\.[a-zA-Z0-9_*]++)*+){2,}+/?"
    r"|/(?:bin|boot|dev|etc|home|opt|proc|sys|tmp|usr|var)\b"
    r"|\.[a-z]{2,}+(?:[./][a-zA-Z0-9_-]++)*+"
    r"|(?:[a-zA-Z0-9_.-]++/)++"
    r"(?:[a-zA-Z0-9_*-]++(?:\.[a-z*][a-z0-9]{0,4}+)++|(?![\w%{$]))"
    rf"|[a-zA-Z0-9_-]++(?:\.(?!(?:{_EXTENSIONS})(?!{_LETTER})){_NAME}++){{0,4}}+"
    rf"(?:\.(?:{_EXTENSIONS})(?!{_LETTER}))++(?:#{_VALUE})?)",
    # max_size, __init__, os.getcwd(), os.path.join, maxOpenDoors. One capital inside a
    # word is ordinary spelling in Zulu and Irish.
    "identifier": rf"(?<!{_LETTER}|[.:])(?:{_NAME}++(?:(?:\.|::){_NAME}++)*+\(\)"
    r"|[a-z_]{2,}+(?:\.[a-z_]{2,}+){2,}+"
    rf"|(?=_*+[a-zA-Z0-9]++_){_NAME}++(?:\.[a-z_]{_NAME}++)*+"
    rf"|[a-z]++(?:[A-Z][a-z]++){{2,}}+)(?!{_LETTER})",
    "footnote": r"(?<=[^\s\[(])(?:\[\d{1,3}\])++|(?<=\S)[†‡]++",
}
# A quick test: most lines have none of these characters, and skip the slow patterns. It opens
# with a single class, which `re` scans for quickly, and then looks back at what it has found.
MAY_HAVE_SPAN = re.compile(
    r"[^a-z ,'](?:(?<=[`<{}%$@&\\\[|\t©®†‡_*=/\u203c-\u2bff\u3030\u303d\u3297\u3299"
    r"\ud800-\udfff\ufffc-\U0001ffff])"
    r"|(?<=\.)\w|(?<=-)(?<!\w-)[-a-zA-Z>]|(?<=:)\S|(?<=\()\)|(?<=~)~|(?<=[a-z][A-Z]))"
)
# Where no pattern matches: inside a word, at a word that a space ends, or at a later space.
_NO_SPAN_STARTS = r"(?<=[a-zA-Z])[a-zA-Z]|[a-zA-Z]++ |(?!^) "


@cache
def any_span() -> "regex.Pattern[str]":
    """Compile the pattern on first use: that takes longer than translating a sentence."""
    kinds = "|".join(f"(?P<{kind}>{body})" for kind, body in PATTERNS.items())
    return regex.compile(f"(?!{_NO_SPAN_STARTS})(?:{kinds})")
