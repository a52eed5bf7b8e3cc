"""One self-contained HTML page that compares systems, down to their sentences.

Users' text reaches the page only as escaped text or as JSON, which the script sets as text.
"""

import json
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from html import escape
from pathlib import Path
from string import Template

import numpy as np

from nmt.evaluation.comparison import RESAMPLES, Score, SystemScores
from nmt.evaluation.faults import RULES, find_faults
from nmt.evaluation.references import TestSet
from nmt.evaluation.scores import Counts, Scorer
from nmt.text.faults import Fault, FaultKind

_PAGE = Path(__file__).parent / "page"
_BAND_STARTS = 0, 6, 11, 21, 41  # the shortest reference length of each band, in BLEU's tokens


@dataclass(frozen=True)
class System:
    scores: SystemScores
    lines: list[str]
    counts: Counts


def report_page(test: TestSet, systems: Sequence[System], scorer: Scorer) -> bytes:
    rows = list(zip(*test.references, strict=True))
    sources: Sequence[str | None] = test.sources or [None] * len(rows)
    found = [list(map(find_faults, each.lines, map(list, rows), sources)) for each in systems]
    data = {
        "language": (test.language or "").replace("_", "-"),
        "sources": test.sources,
        "references": test.references,
        "systems": [
            {
                "name": each.scores.name,
                "lines": each.lines,
                "scores": [round(scorer.value("chrf", row), 1) for row in each.counts["chrf"]],
                "faults": [" ".join(RULES[f.kind][0] for f in line) for line in flagged],
            }
            for each, flagged in zip(systems, found, strict=True)
        ],
    }
    page = Template((_PAGE / "report.html").read_text("utf-8")).substitute(
        style=(_PAGE / "report.css").read_text("utf-8"),
        script=(_PAGE / "report.js").read_text("utf-8"),
        name=escape(test.name),
        lines=f"{len(rows):,}",
        resamples=f"{RESAMPLES:,}",
        scores=_scores(systems),
        notes="".join(f"<p>{escape(note)}</p>" for s in systems for note in s.scores.notes),
        signatures=escape(
            "\n".join(f"{n:7}{s.signature}" for n, s in systems[0].scores.metrics.items())
        ),
        lengths=_by_length(systems, scorer),
        faults=_fault_counts(systems, found, bool(test.sources)),
        data=json.dumps(data, ensure_ascii=False).replace("<", "\\u003c"),
    )
    return page.encode(errors="replace")


def _table(head: Iterable[str], rows: Iterable[Iterable[str]]) -> str:
    """Return an HTML table. The titles in `head` are plain text; the cells are HTML already."""
    titles = "".join(f"<th><bdi>{escape(title)}</bdi></th>" for title in head)
    body = "".join(f"<tr>{''.join(f'<td>{cell}</td>' for cell in row)}</tr>" for row in rows)
    return f'<table class="figures"><thead><tr>{titles}</tr></thead><tbody>{body}</tbody></table>'


def _scores(systems: Sequence[System]) -> str:
    def cell(score: Score) -> str:
        low, high = score.interval
        test = "" if score.p_value is None else f", p = {score.p_value:.3f}"
        star = "*" if score.p_value is not None and score.p_value < 0.05 else ""
        return f"<b>{score.score:.2f}</b> <small>{low:.1f} to {high:.1f}{test}{star}</small>"

    rows = (
        [f"<bdi>{escape(s.name)}</bdi>", *map(cell, s.metrics.values()), f"{s.length_ratio:.3f}"]
        for s in (each.scores for each in systems)
    )
    return _table(["System", *systems[0].scores.metrics, "Length"], rows)


def _by_length(systems: Sequence[System], scorer: Scorer) -> str:
    bands = np.digitize(systems[0].counts["bleu"][:, 1], _BAND_STARTS) - 1
    rows = []
    for band in np.unique(bands):
        chosen, first = bands == band, _BAND_STARTS[band]
        label = (
            f"{first} to {_BAND_STARTS[band + 1] - 1}"
            if first < _BAND_STARTS[-1]
            else f"{first} or more"
        )
        rows.append([label, f"{chosen.sum():,}"])
        for each in systems:
            chrf, bleu = (scorer.value(m, each.counts[m][chosen].sum(0)) for m in ("chrf", "bleu"))
            bar = f'<span class="bar"><span style="width:{chrf:.0f}%"></span></span>'
            rows[-1].append(f"{bar} <b>{chrf:.1f}</b> <small>BLEU {bleu:.1f}</small>")
    unit = {"13a": "Words", "intl": "Words", "none": "Words", "char": "Characters"}
    return _table(
        [unit.get(scorer.tokenizer, "Tokens"), "Lines", *(each.scores.name for each in systems)],
        rows,
    )


def _fault_counts(systems: Sequence[System], found: list[list[list[Fault]]], sourced: bool) -> str:
    totals = [Counter(fault.kind for line in flagged for fault in line) for flagged in found]

    def cell(kind: FaultKind, system: int) -> str:
        if not (count := totals[system][kind]):
            return "0" if sourced or kind is not FaultKind.COPY else "<small>needs --src</small>"
        return f'<button data-fault="{RULES[kind][0]}" data-system="{system}">{count:,}</button>'

    rows = (
        [
            f"{name.capitalize()} <small>{rule}</small>",
            *(cell(kind, i) for i in range(len(systems))),
        ]
        for kind, (name, rule) in RULES.items()
    )
    return _table(["Fault", *(each.scores.name for each in systems)], rows)
