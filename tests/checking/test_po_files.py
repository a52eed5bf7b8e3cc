"""The checks of a gettext catalogue, held to the real msgfmt."""

import os
import random
import re
import shutil
import subprocess

import pytest

from nmt.checking.directives import GRAMMARS, format_fault
from nmt.checking.po_files import rejections

needs_msgfmt = pytest.mark.skipif(not shutil.which("msgfmt"), reason="needs gettext")

RULE = "nplurals=2; plural=(n != 1);"
RUSSIAN = "nplurals=3; plural=(n%10==1 && n%100!=11 ? 0 : n%10>=2 && n%10<=4 ? 1 : 2);"
PRINTF = "%s %d %i %u %x %f %c %5d %.2f %-8s %% %1$s %2$s %1$d %2$d % %y"
DIRECTIVES = {
    "c": f"{PRINTF} %ld %lu %zu %lld %hd %Lf %lf %*d %.*s %3$s %m %p %ls %<PRIu64> %<PRIu32> %'d",
    "objc": f"{PRINTF} %@ %1$@ %ld",
    "python": "%s %d %r %f %x %% %(a)s %(a)d %(b)s %(b)r %*d %.2f % %y",
    "python-brace": "{a} {b} {0} {1} {a.b} {{ { {a",
    "java": "{0} {1} {2} {0,number} {1,date} {1,time} {0,number,integer} { } {a} '' '{' '",
    "java-printf": f"{PRINTF} %n %,d %b %<s %tY %.2d",
    "csharp": "{0} {1} {0:N2} {1,5} {{ }} { } {a}",
    "javascript": f"{PRINTF} %j",
    "ruby": "%s %d %f %x %% %1$s %2$d %<a>s %<a>d %<b>s %y",
    "php": f"{PRINTF} %'*8s",
    "perl": f"{PRINTF} %ld",
    "perl-brace": "{a} {b} { }",
    "sh": "$a $b ${a} ${b} $ $1 ${a:-b}",
    "awk": PRINTF,
    "tcl": f"{PRINTF} %hd",
    "lua": "%s %d %f %q %c %5d %% % %y",
    "elisp": f"{PRINTF} %S",
    "librep": "%s %d %x %c %S %% %1$s %2$d %y",
    "object-pascal": "%s %d %f %x %g %% %y",
    "boost": "%1% %2% %3% %% %y",
    "gcc-internal": "%s %d %u %ld %qs %qD %qT %< %> %% %1$s %2$d %y",
    "gfc-internal": "%s %d %ld %L %% %y",
    "qt": "%1 %2 %3 %L1 %10 %",
    "qt-plural": "%n %Ln %",
    "kde": "%1 %2 %",
    "kde-kuit": "%1 %2 %",
    "lisp": "~A ~S ~D ~C ~% ~~ ~z",
    "scheme": "~A ~S ~D ~C ~% ~~ ~z",
    "ycp": "%1 %2 %3 %% %y",
    "smalltalk": "%1 %2 %3 %% %y",
}
# In these, msgfmt lets a translation lose, gain or retype some values, and we list that too.
STRICTER = {"csharp", "perl-brace", "python-brace", "qt", "lisp", "scheme", "javascript", "ruby"}


def header(rule=RULE):
    forms = f'"Plural-Forms: {rule}\\n"\n' if rule else ""
    return f'msgid ""\nmsgstr "Content-Type: text/plain; charset=UTF-8\\n"\n{forms}\n'


def msgfmt(path):
    command = ["msgfmt", "--check", "-o", path.with_suffix(".mo"), path]
    return subprocess.run(
        command, capture_output=True, text=True, check=False, env=os.environ | {"LC_ALL": "C"}
    )


def changed(words, choices, chance):
    words = [*words]
    for _ in range(chance.choice([0, 1, 1, 2])):
        at = chance.randrange(len(words) + 1)
        words[at : at + chance.randint(0, 1)] = chance.choices(choices, k=chance.randint(0, 1))
    return chance.sample(words, len(words)) if chance.random() < 0.3 else words


@needs_msgfmt
@pytest.mark.parametrize("name", GRAMMARS)
def test_format_strings_are_judged_as_msgfmt_judges_them(tmp_path, name):
    chance, choices, entries = random.Random(name), DIRECTIVES[name].split(), []
    for number in range(400):
        words = chance.choices(choices, k=chance.randint(1, 3))
        source, one, other = ("; ".join(changed(words, choices, chance)) for _ in range(3))
        fields = f'msgid "{number} {source};" msgstr "x {one};"'
        if number % 3 == 0:
            fields = f'msgid "{number}" msgid_plural "{source};" '
            fields += f'msgstr[0] "x {one};" msgstr[1] "x {other};"'
        entries.append(f"#, {name}-format\n{fields}\n")
    path = tmp_path / "de.po"
    path.write_text(header() + "".join(entries))
    errors = re.findall(r"de\.po:(\d+): (?!warning)", msgfmt(path).stderr)
    rejected, found = {*map(int, errors)}, {each.line for each in rejections(path, "utf-8")}
    lines = ["", *path.read_text().splitlines()]
    assert 20 < len(rejected) < 380
    assert not [lines[line] for line in rejected - found]
    assert name in STRICTER or not [lines[line] for line in found - rejected]


PLURAL = '#, c-format\nmsgid "%d file"\nmsgid_plural "%d files"\n'
ONE = 'msgid "a"\nmsgstr "b"\n'
FORMS = f'{PLURAL}msgstr[0] "Eine"\nmsgstr[1] "%d"\n'


@needs_msgfmt
@pytest.mark.parametrize(
    ("text", "words"),
    [
        (header() + FORMS, None),
        (header(None) + ONE, None),
        (header() + PLURAL + 'msgstr[0] ""\n', None),
        (header() + 'msgid "a\\n"\nmsgstr "b\\n"\n', None),
        (header() + 'msgid "a\\\\n"\nmsgstr "b\\t\\101"\n', None),
        (header() + '#, no-c-format\nmsgid "5%s"\nmsgstr "5 %"\n', None),
        (header() + f'msgctxt "x"\n{ONE}\n{ONE}', None),
        (header(RUSSIAN) + FORMS + 'msgstr[2] "%d"\n', "in msgstr[0], the translation lacks %d"),
        (header(RUSSIAN) + FORMS.replace("t\n", "t, range: 1..4\n") + 'msgstr[2] "%d"\n', None),
        (header() + 'msgid "a\\n"\nmsgstr "b"\n', "must end with \\n"),
        (header() + 'msgid "a"\nmsgstr "\\nb"\n', "must not begin with \\n"),
        (header() + 'msgid "a"\nmsgstr "C:\\Daten"\n', "\\D is no escape"),
        (header() + f"{ONE}\n{ONE}", "the same msgid is on line 5"),
        (header() + f'{ONE}\n#~ msgid "a"\n#~ msgstr "c"\n', "the same msgid is on line 8"),
        (header() + FORMS + 'msgstr[2] "%d"\n', "it has 3, but the header's rule has 2"),
        (header() + PLURAL + 'msgstr[0] "%d"\n', "it has 1, but"),
        (header() + PLURAL + 'msgstr[0] "%d"\nmsgstr[1] ""\n', "msgstr[1] is empty"),
        (header() + FORMS.replace("[1]", "[2]"), "needs msgstr[0], msgstr[1]"),
        (header() + PLURAL + 'msgstr "%d"\n', "needs msgstr[0]"),
        (header() + 'msgid "a"\nmsgstr[0] "b"\n', "needs msgstr"),
        (header(None) + FORMS, "the header must state the rule"),
        (header("nplurals=INTEGER; plural=EXPRESSION;") + FORMS, "must give a number"),
        (header("nplurals=2; plural=n !! 1;") + FORMS, "cannot be computed"),
        (header("nplurals=2; plural=1/n;") + FORMS, "cannot be computed"),
        (header("nplurals=2; plural=n%3;") + FORMS, "asks for msgstr[2]"),
        (ONE, "no header"),
        ("\ufeff" + header() + ONE, "byte order mark"),
    ],
)
def test_a_file_is_rejected_if_msgfmt_rejects_it(tmp_path, text, words):
    path = tmp_path / "de.po"
    path.write_text(text, encoding="utf-8")
    details = [each.fault.detail for each in rejections(path, "utf-8")]
    assert bool(msgfmt(path).returncode) == bool(words) == bool(details)
    assert not words or words in details[0]


@pytest.mark.parametrize(
    ("target", "words"),
    [
        ("%2$d %1$s", None),
        ("%d %s", "%s %d has become %d %s. Keep their order, or number them as in %2$s"),
        ("%d", "the translation lacks %s"),
        ("%s %d %f", "the translation adds %f"),
        ("%s %s", "%d has become %s"),
        ("%2$d %s", "%2$d and %s cannot be mixed. Number all or none"),
        ("%s %d 5%!", '"%!" begins with no valid placeholder. For the sign itself, write %%'),
    ],
)
def test_the_difference_is_named(target, words):
    assert format_fault("%s %d", target, GRAMMARS["c"]) == words
