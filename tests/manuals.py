"""Short documents with model-written translations, in each format."""

import html
import textwrap
import zipfile

import docx
import openpyxl
import pptx
from support import write

# A heading, and then paragraphs of sentence pairs.
PUMP = [
    [("Caring for the Nordwind 300 pump", "Pflege der Pumpe Nordwind 300")],
    [
        ("Switch off the pump.", "Schalten Sie die Pumpe aus."),
        (
            "Wait 15 minutes until the motor has cooled down, and then pull the plug.",
            "Warten Sie 15 Minuten, bis der Motor abgekühlt ist, und ziehen Sie dann den Stecker.",
        ),
    ],
    [
        (
            "The filter F7 lies under the blue cover on the left side of the housing.",
            "Der Filter F7 liegt unter der blauen Abdeckung auf der linken Seite des Gehäuses.",
        ),
        ("Rinse it at 40 degrees.", "Spülen Sie ihn bei 40 Grad ab."),
        (
            "A filter that is torn or older than 24 months must be replaced by a new one.",
            "Ein Filter, der gerissen oder älter als 24 Monate ist, muss ersetzt werden.",
        ),
    ],
    [
        ("Is the pressure under 2 bar?", "Liegt der Druck unter 2 bar?"),
        (
            "Then call Meyer & Sohn in Hamburg, who will send a technician within 3 days.",
            "Dann rufen Sie Meyer & Sohn in Hamburg an, die binnen 3 Tagen einen Techniker senden.",
        ),
    ],
]
TRIP = [
    [("Amara goes to Lagos", "Amara fährt nach Lagos")],
    [
        (
            "In 1998 Amara and her brother Chidi left their village before sunrise, with 6 goats "
            "and a basket of yams for the market.",
            "Im Jahr 1998 verließen Amara und ihr Bruder Chidi vor Sonnenaufgang ihr Dorf, mit 6 "
            "Ziegen und einem Korb Yams für den Markt.",
        )
    ],
    [("Chidi sang!", "Chidi sang!"), ("Amara slept.", "Amara schlief.")],
    [
        (
            "Bus 81 broke down near Ibadan, and so they walked the last 12 kilometres.",
            "Bus 81 blieb bei Ibadan liegen, und so gingen sie die letzten 12 Kilometer zu Fuß.",
        )
    ],
    [("Uncle Obi laughed.", "Onkel Obi lachte.")],
]


def pairs_in(document):
    return [pair for paragraph in document for pair in paragraph]


def write_document(path, document, side):
    """Write one language of a document, 0 or 1, in the format that the name gives."""
    title, *body = texts = [" ".join(pair[side] for pair in each) for each in document]
    path.parent.mkdir(parents=True, exist_ok=True)
    escaped = list(map(html.escape, texts))
    page = [f"<h1>{escaped[0]}</h1>", *(f"<p>{text}</p>" for text in escaped[1:])]
    if path.suffix == ".txt":
        write(path, (textwrap.fill(text, 44) + "\n" for text in texts))
    elif path.suffix == ".md":
        write(path, [f"# {title}\n", *(text + "\n" for text in body)])
    elif path.suffix == ".html":
        write(path, page)
    elif path.suffix == ".srt":
        rows = enumerate((pair[side] for pair in pairs_in(document)), 1)
        timing = "00:{0:02}:00,000 --> 00:{0:02}:04,000".format
        write(path, (f"{n}\n{timing(n)}\n<i>{row}</i>\n" for n, row in rows))
    elif path.suffix == ".docx":
        word = docx.Document()
        word.add_heading(title)
        for text in body:
            paragraph, (first, rest) = word.add_paragraph(), text.split(" ", 1)
            paragraph.add_run(first).bold = True
            paragraph.add_run(f" {rest}")
        word.save(path)
    elif path.suffix == ".xlsx":
        book = openpyxl.Workbook()
        for text in texts:
            book.active.append([text, 7])
        book.save(path)
    elif path.suffix == ".pptx":
        slides = pptx.Presentation()
        for text in texts:
            slides.slides.add_slide(slides.slide_layouts[5]).shapes.title.text = text
        slides.save(path)
    else:
        with zipfile.ZipFile(path, "w") as archive:
            for name, content in {".odt": _odt, ".epub": _epub}[path.suffix](escaped, page).items():
                archive.writestr(name, content)
    return path


def _odt(texts, _):
    body = "".join(f"<text:p>{text}</text:p>" for text in texts)
    return {
        "META-INF/manifest.xml": "<manifest/>",
        "content.xml": f'<office:text xmlns:office="o" xmlns:text="t">{body}</office:text>',
    }


def _epub(_, pages):
    """The manifest lists the pages in another order than the spine."""
    numbers = range(len(pages))
    items = [f'<item id="p{n}" href="{n}.html" media-type="text/html"/>' for n in numbers]
    spine = "".join(f'<itemref idref="p{n}"/>' for n in numbers)
    return {
        "META-INF/container.xml": '<container><rootfile full-path="b/book.opf"/></container>',
        "b/book.opf": f"<package>{''.join(items[::-1])}<spine>{spine}</spine></package>",
    } | {f"b/{number}.html": page for number, page in enumerate(pages)}


def write_both(folder, source, target, document=PUMP):
    return [
        write_document(folder / name, document, side) for side, name in enumerate((source, target))
    ]
