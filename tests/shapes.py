"""The same texts as a file of each format, and each catalogue's mark for review."""

import json

HEADER = 'msgid ""\nmsgstr "Language: de\\n"\n'


def each_line(line, before="", after=""):
    return lambda texts: "\n".join([before, *map(line.format, "abcdefgh", texts), after]).strip()


SHAPES = {
    "json": lambda texts: json.dumps(dict(zip("abcdefgh", texts, strict=False)), indent=2),
    "arb": lambda texts: json.dumps(dict(zip("abcdefgh", texts, strict=False)), indent=2),
    "list.json": lambda texts: json.dumps({"steps": texts}, indent=2),
    "yml": each_line("{}: {}"),
    "properties": each_line("{}={}"),
    "strings": each_line('"{}" = "{}";'),
    "xml": each_line('<string name="{}">{}</string>', "<resources>", "</resources>"),
    "po": each_line('msgctxt "{}"\nmsgid "{}"\nmsgstr ""\n', HEADER),
    "xlf": each_line(
        '<trans-unit id="{}"><source>{}</source></trans-unit>',
        '<xliff version="1.2"><file source-language="en"><body>',
        "</body></file></xliff>",
    ),
    "xliff": each_line(
        '<unit id="{}"><segment><source>{}</source></segment></unit>',
        '<xliff version="2.0" srcLang="en"><file id="f">',
        "</file></xliff>",
    ),
    "ts": each_line(
        '<message id="{}"><source>{}</source><translation type="unfinished"/></message>',
        '<TS language="de"><context><name>a</name>',
        "</context></TS>",
    ),
    "xcstrings": lambda texts: json.dumps(
        {"sourceLanguage": "en", "strings": {text: {} for text in texts}}
    ),
    "md": "\n\n".join,
    "html": each_line("<p id={}>{}</p>"),
    "srt": lambda texts: "\n".join(
        f"{n}\n00:00:{n}0,000 --> 00:00:{n}1,000\n{text}\n" for n, text in enumerate(texts)
    ),
}
MARKS = {
    "po": ("#, fuzzy\n", ""),
    "xlf": ("needs-review-translation", "translated"),
    "xliff": (' subState="nmt:needs-review"', ""),
    "ts": (' type="unfinished"', ""),
    "xcstrings": ("needs_review", "translated"),
}
