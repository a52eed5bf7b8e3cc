"""Put the rows of returned reviews at their places in one file, and list its drafts for the next.

A text whose rows are all there is put together from them, with no model. Any other is translated,
and then each sentence that has a row is replaced.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, NamedTuple

from nmt.errors import counted
from nmt.files.records import PERSON, REVIEWED, Entry, digest
from nmt.files.review.drafts import drafts_of, pair_of, segments_of
from nmt.files.review.spots import follow, sentence_spots, spots_of, text_digest
from nmt.formats.reviews.marks import Unusable, is_mark, read_cell
from nmt.formats.reviews.rows import LEFT_OUT, REVIEWER, Draft, Row, Spot
from nmt.spans.marked import Marked, Span
from nmt.text.faults import Fault, FaultKind
from nmt.translating.assembly import assemble
from nmt.translating.pipeline import Pipeline
from nmt.translating.results import SentencePair, Translation

if TYPE_CHECKING:
    from nmt.files.review.reviews import Reviews

_BLANK = f"it is blank. For a sentence that its neighbour's translation covers, type {LEFT_OUT}"
_GONE = "its sentence has changed, is gone, or cannot be told from another with the same words"
_KEPT = "a person has edited the output there. To replace that, with a backup, leave out --update"
_MERGED = "its text keeps a correction that was merged before. To undo that, approve its rows"
_DAMAGE = "it would have damaged the file. Check its marks and placeholders"

Owner = Hashable  # the message or paragraph that a text belongs to


class Listed(NamedTuple):
    owner: Owner
    text: Marked
    key: str = ""  # a digest of a message's keys, if they outlast changes to the file
    label: str = ""  # tells a reviewer which message it is
    line: str | None = None  # of plain text, as it was read


@dataclass
class _Paragraph:
    listed: Listed
    spot: Spot
    # By a sentence's digest and occurrence; the row that has the last word is last.
    rows: defaultdict[tuple[str, int], list[Row]] = field(default_factory=lambda: defaultdict(list))
    whole: list[Draft] | None = None  # if a review has all its sentences
    used: list[Row | None] = field(default_factory=list)  # for each sentence, once it is merged

    def best_rows(self) -> list[Row]:
        """A later review wins over an earlier, but no draft wins over a person's work."""
        ranked = (sorted(rows, key=_weight) for rows in self.rows.values())
        return [rows[-1] for rows in ranked]


class FileReview:
    """Call `locate` with all the file's texts, `choose` with those to be written, then `merge`."""

    def __init__(self, reviews: "Reviews", name: str, pipeline: Pipeline) -> None:
        self._reviews, self._name, self._pipeline = reviews, name, pipeline
        self._by_owner = defaultdict[Owner, list[_Paragraph]](list)
        self._chosen: list[_Paragraph] = []
        self._unused: dict[Row, str] = {}  # people's rows, each with the reason
        self._refused: dict[Row, str] = {}
        self.is_active = reviews.is_used
        self.replaces_work = False  # an earlier correction gives way to a later one

    def locate(self, texts: Iterable[Listed]) -> None:
        if not self.is_active or self._by_owner:
            return
        listed = [each for each in texts if each.text.text.strip()]
        digests = [text_digest(each.text) for each in listed]
        spots = spots_of(digests, [each.key for each in listed], ("start", "end"))
        paragraphs = list(map(_Paragraph, listed, spots))
        for paragraph in paragraphs:
            self._by_owner[paragraph.listed.owner].append(paragraph)
        for rows, is_by_name in self._reviews.rows_for(self._name, spots):
            for row in self._place(rows, paragraphs):
                if row.is_edited and is_by_name:
                    self._unused[row] = _GONE
        placed = (row for paragraph in paragraphs for row in paragraph.best_rows())
        self._unused |= {row: _KEPT for row in placed if row.is_edited}

    def _place(self, rows: list[Row], paragraphs: list[_Paragraph]) -> list[Row]:
        """Follow whole texts, and then the sentences of those that changed. Return the rest."""
        groups = defaultdict[Spot, list[Row]](list)
        for row in rows:
            groups[row.draft.paragraph].append(row)
        spots = {index: paragraph.spot for index, paragraph in enumerate(paragraphs)}
        found = follow({spot: spot for spot in groups}, spots)
        for spot, index in found.items():
            paragraph, drafts = paragraphs[index], {}
            for row in groups.pop(spot):
                paragraph.rows[row.draft.sentence.text, row.draft.sentence.occurrence].append(row)
                drafts[row.draft.position] = row.draft
            if sorted(drafts) == [(at, len(drafts)) for at in range(len(drafts))]:
                paragraph.whole = [drafts[position] for position in sorted(drafts)]
        if not groups:
            return []
        sentences = {
            (index, spot.text, spot.occurrence): spot
            for index in spots.keys() - {*found.values()}
            for parts in [self._pipeline.sentences_of(paragraphs[index].listed.text)]
            for spot in sentence_spots(parts, spots[index])
        }
        # Copies of a row, as in a sheet that was duplicated, go to the same place.
        left = defaultdict[tuple[Spot, Spot], list[Row]](list)
        for row in (row for group in groups.values() for row in group):
            left[row.draft.paragraph, row.draft.sentence].append(row)
        for name, (index, text, occurrence) in follow({n: n[1] for n in left}, sentences).items():
            paragraphs[index].rows[text, occurrence] += left.pop(name)
        return [row for group in left.values() for row in group]

    def _paragraphs_of(self, owners: Iterable[Owner]) -> list[_Paragraph]:
        return [each for owner in dict.fromkeys(owners) for each in self._by_owner.get(owner, ())]

    def _rows_of(self, owners: Iterable[Owner]) -> list[Row]:
        return [row for each in self._paragraphs_of(owners) for row in each.best_rows()]

    def has_rows(self, owners: Iterable[Owner]) -> bool:
        return bool(self._rows_of(owners))

    @property
    def has_corrections(self) -> bool:
        return any(row.is_persons for row in self._rows_of(self._by_owner))

    def lead_of(self, owners: Iterable[Owner]) -> str:
        """Return a digest of these texts' rows, by which the record knows that they are merged."""
        rows = self._rows_of(owners)
        cells = sorted((r.draft.sentence.text, r.translation, r.is_persons) for r in rows)
        return digest(ascii([cells, any(row in self._refused for row in rows)]))

    def merged_lead_of(self, owners: Sequence[Owner]) -> str:
        """Return `lead_of` if a review has just settled these texts, and else nothing."""
        return self.lead_of(owners) if self.maker_of(owners) else ""

    def renews(self, owners: Sequence[Owner], entry: Entry) -> bool:
        """Return whether an update must write these texts again. Nobody has edited them."""
        rows = self._rows_of(owners)
        if not entry.is_settled:
            return bool(rows) or self._reviews.is_wanted
        if entry.lead == self.lead_of(owners):
            for row in rows:
                self._unused.pop(row, None)
            return False
        if entry.maker == REVIEWED:
            return bool(rows)
        is_replaced = bool(entry.lead) and any(row.is_persons for row in rows)
        self.replaces_work |= is_replaced
        if entry.lead and not is_replaced:  # the correction was taken back, or this is an old copy
            self._unused |= dict.fromkeys(rows[:1], _MERGED)
        return is_replaced

    def choose(self, texts: Iterable[Listed]) -> list[bool]:
        """Say which texts are to be written. Return for each whether it needs translating."""
        self._chosen, taken = [], set()
        for listed in texts:
            own = text_digest(listed.text)
            free = (p for p in self._by_owner.get(listed.owner, ()) if id(p) not in taken)
            paragraph = next((each for each in free if each.spot.text == own), None)
            paragraph = paragraph or _Paragraph(listed, Spot(own, listed.key, "", "", 0, 0))
            paragraph.listed = listed._replace(label=paragraph.listed.label)
            taken.add(id(paragraph))
            self._chosen.append(paragraph)
        return [paragraph.whole is None for paragraph in self._chosen]

    def describe_work(self, translating: str) -> str:
        """Return what a dry run says of the chosen texts, given what is left to translate."""
        rows = [row for paragraph in self._chosen for row in paragraph.best_rows()]
        edited = counted(sum(row.is_edited for row in rows), "correction")
        merging = f"merge {counted(len(rows), 'reviewed sentence')} with {edited}, and "
        return f"{merging if rows else ''}translate {translating}"

    def merge(self, translated: Iterable[Translation]) -> list[Translation]:
        """Return a result for each chosen text, given those that needed translating."""
        supply = iter(translated)
        return [self._merged(each, None if each.whole else next(supply)) for each in self._chosen]

    def refuse(self, texts: Iterable[int]) -> bool:
        """Give up the corrections of these chosen texts. Return whether there were any."""
        rows = [row for at in texts for row in self._chosen[at].used if row and row.is_edited]
        self._refused |= dict.fromkeys(rows, _DAMAGE)
        return bool(rows)

    def _merged(self, paragraph: _Paragraph, fresh: Translation | None) -> Translation:
        if fresh and not paragraph.rows:
            paragraph.used = [None] * len(fresh.sentences)
            return fresh
        if fresh:
            segments, pairs, offers = fresh.segments, list(fresh.sentences), fresh.matches
        else:
            assert paragraph.whole
            segments, offers = segments_of(paragraph.whole), [*paragraph.whole[-1].offers]
            pairs = [pair_of(draft, draft.source, draft.target) for draft in paragraph.whole]
        assert segments
        gaps, paragraph.used = [*segments.gaps], []
        for index, spot in enumerate(sentence_spots(segments.parts, paragraph.spot)):
            rows = sorted(paragraph.rows.get((spot.text, spot.occurrence), ()), key=_weight)
            pair = self._pair(rows[-1], segments.parts[index], len(pairs)) if rows else None
            paragraph.used.append(rows[-1] if pair and rows[-1] not in self._refused else None)
            pairs[index] = pair or pairs[index]
            if pair and rows[-1].translation == LEFT_OUT and rows[-1] not in self._refused:
                at = index or 1  # the space between it and its neighbour goes too
                gaps[at] = replace(gaps[at], text=gaps[at].text.replace(" ", ""))
        for row in paragraph.best_rows():
            if row in paragraph.used:
                self._unused.pop(row, None)
            elif row.is_edited:
                self._unused[row] = _GONE
        text, line = paragraph.listed.text, paragraph.listed.line
        source, parts = text.render() if line is None else line, [[pair] for pair in pairs]
        result = assemble(source, text, segments._replace(gaps=gaps), parts, 1, line is None)
        is_corrected = any(row and row.is_corrected for row in paragraph.used)
        marked = _with_offsets_of(text, result.marked)
        return replace(result, marked=marked, matches=[] if is_corrected else offers)

    def _pair(self, row: Row, source: Marked, sentences: int) -> SentencePair | None:
        """Return the row's correction if that can be used, and else its draft."""
        draft = row.draft
        if row.is_edited and row not in self._refused:
            try:
                return SentencePair(
                    source, self._read(row.translation, source, sentences), REVIEWER
                )
            except Unusable as reason:
                self._refused[row] = str(reason)
        target = draft.target
        if [span.text for span in draft.source.spans] != [span.text for span in source.spans]:
            try:  # its tags are others now
                target = self._read(draft.target_cell, source, sentences)
            except Unusable:
                return None
        if row.is_persons and not row.is_edited:
            return SentencePair(source, target, REVIEWER)
        return pair_of(draft, source, target)

    def _read(self, cell: str, source: Marked, sentences: int) -> Marked:
        if not cell:
            raise Unusable(_BLANK)
        if cell != LEFT_OUT:
            return read_cell(source, cell).with_all_tags(self._pipeline.place_tags)
        if sentences == 1:
            raise Unusable("it is the only sentence of its text, which cannot be left out")
        return Marked.of(span for span in read_cell(source, "").source.spans if is_mark(span))

    def maker_of(self, owners: Iterable[Owner]) -> str | None:
        """Return PERSON if these texts were corrected or approved, and REVIEWED if left alone."""
        used = [row for paragraph in self._paragraphs_of(owners) for row in paragraph.used]
        if any(row and row.is_corrected for row in used):
            return PERSON
        if not (used and all(used)):
            return None
        return PERSON if all(row and row.is_approved for row in used) else REVIEWED

    def is_confirmed(self, owner: Owner) -> bool:
        """A corrected message still needs review if its source has gained a sentence since."""
        return self.maker_of([owner]) == PERSON and all(
            all(each.used)
            or all(r.draft.paragraph.text == each.spot.text for r in each.best_rows())
            for each in self._paragraphs_of([owner])
        )

    @property
    def is_persons(self) -> bool:
        return any(row and row.is_persons for each in self._chosen for row in each.used)

    @property
    def corrections(self) -> int:
        """The number of edited rows that have been merged."""
        return sum(bool(row and row.is_edited) for each in self._chosen for row in each.used)

    def finish(
        self,
        results: Sequence[Translation] = (),
        places: Iterable[str] = (),
        rejected: Iterable[int] = (),
        pipeline: Pipeline | None = None,
    ) -> Iterator[Fault]:
        """List what was written for the next review, and return what could not be merged."""
        if self._reviews.is_wanted:
            drafts, rejected = self._reviews.drafts[self._name], {*rejected}
            for at, (each, result, place) in enumerate(
                zip(self._chosen, results, places, strict=False)
            ):
                where = ", ".join(dict.fromkeys(filter(None, [place, each.listed.label])))
                own = pipeline or self._pipeline
                drafts += drafts_of(result, each.spot, self._name, where, at in rejected, own)
        rows = sorted((self._unused | self._refused).items(), key=lambda each: each[0].line)
        return (Fault(FaultKind.ROW_UNUSED, reason, row.where) for row, reason in rows)


def _weight(row: Row) -> tuple[bool, bool]:
    return row.is_corrected, row.is_persons


def _with_offsets_of(source: Marked, target: Marked) -> Marked:
    """A span with text of its own, such as a picture with its `alt`, may have moved in the file."""
    starts = defaultdict(list)
    for span in source.spans:
        if span.start is not None:
            starts[span.text].append(span.start)

    def moved(span: Span) -> Span:
        own = starts[span.text]
        start = span.start if span.start in own else next(iter(own), None)
        if start is not None:
            own.remove(start)
        return replace(span, start=start)

    return target.replaced(lambda span: span if span.start is None else moved(span))
