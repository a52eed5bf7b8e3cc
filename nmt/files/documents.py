"""Read a document with whatever is at its output, and write it once its texts are translated."""

import logging
from collections.abc import Collection, Sequence
from contextlib import nullcontext, suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from nmt.errors import NmtError, counted
from nmt.files.delivery import Delivery, Target
from nmt.files.drafter import Drafter
from nmt.files.jobs import Job
from nmt.files.outputs import Output, content_digest, one_writer_at_a_time
from nmt.files.reading import parse_document
from nmt.files.records import NONE, PERSON, WHOLE_FILE, Entry
from nmt.files.review.reviews import Reviews
from nmt.files.updating.revision import Revision, Unmatched
from nmt.files.warnings import faults_of_writing
from nmt.formats.catalogues.names import language_and_family
from nmt.formats.core.document import (
    MAX_DOCUMENT_BYTES,
    Document,
    open_document,
    read_content,
    read_source,
)
from nmt.formats.core.format import Format, Holds
from nmt.formats.core.source import Source
from nmt.formats.core.units import UnitId
from nmt.formats.office.archive import MAX_PACKAGE_BYTES
from nmt.system.encodings import DEFAULT_ENCODING
from nmt.text.faults import Fault, FaultKind
from nmt.text.languages import same_language
from nmt.translating.results import Translation

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class OpenDocument:
    target: Target
    revision: Revision
    blank: Source  # with the source's name, format and languages
    content: bytes  # of the source
    earlier: bytes | None  # the output that is being updated


class Documents:
    def __init__(
        self, drafter: Drafter, delivery: Delivery, reviews: Reviews, linked: frozenset[str]
    ) -> None:
        """`linked` has the fragments that the run's pages link to."""
        self._drafter, self._options, self._delivery = drafter, drafter.options, delivery
        self._reviews, self._linked = reviews, linked
        self._shared_keys: dict[Path, set[UnitId]] = {}  # by the folder of outputs

    def open(
        self, job: Job, format: Format, is_in_folder: bool, content: bytes | None = None
    ) -> OpenDocument | None:
        """Return None if there is nothing to write. `content` is the source's, if it is known."""
        options, config = self._options, self._drafter.pipeline.config
        language, target_language = config.source_language, config.target_language
        if format.holds is Holds.ONE_LANGUAGE:
            target_language = _variety_of(job.target, target_language)
        blank = Source("", job.name, format, language, target_language, self._linked)
        shows_record = (
            format.holds is not Holds.PROSE or is_in_folder or options.update
        ) and not options.as_json
        output = Output(
            job.target, shows_record, blank.target_tag if format.has_many_languages else ""
        )
        content = read_content(job.source, _limit(format)) if content is None else content
        earlier = None
        if options.update and output.file and output.exists:
            earlier = content if _is_in_place(job) else read_content(output.file, _limit(format))
        target = Target(job, output, output.read_record(), content_digest(content))
        try:
            revision = self._revision(target, blank, content, earlier)
        except Unmatched as reason:
            self._delivery.warnings.add(Fault(FaultKind.UNMATCHED, str(reason), output.name))
            self._delivery.report.unchanged.append(job.name)
            return None
        opened = OpenDocument(target, revision, blank, content, earlier)
        if options.dry_run:
            self._announce(opened)
            return None
        return opened

    def _revision(
        self, target: Target, blank: Source, content: bytes, earlier: bytes | None
    ) -> Revision:
        job, encoding, record = target.job, self._options.encoding, target.record
        review = self._reviews.of(job)
        if blank.format.is_catalogue:
            from nmt.files.updating.catalogues import CatalogueRevision, revise

            original = open_document(content, blank, encoding)
            if earlier is None:
                return CatalogueRevision(original, self._drafter, review)
            _require_target_language(job, blank)
            output = self._open_output(job, blank, earlier)
            elsewhere = self._elsewhere(job, blank)
            return revise(original, self._drafter, review, output, record, elsewhere)
        if blank.format.holds is Holds.CELLS:
            return self._table_revision(target, blank, content, earlier)
        from nmt.files.updating.prose import ProseRevision

        page = parse_document(content, blank, encoding)
        if earlier is None:
            return ProseRevision(page, self._drafter, review)
        # With no language, no part of the translation counts as foreign.
        unnamed = Source("", target.output.name, blank.format, is_output=True)
        whole = record.find(WHOLE_FILE) if blank.format.parts else None
        has_same_rest = whole is None or whole.source == target.source
        translated = parse_document(earlier, unnamed, DEFAULT_ENCODING)
        is_edited_zip = bool(blank.format.parts) and _is_edited(target, earlier)
        return ProseRevision(
            page, self._drafter, review, translated, record, has_same_rest, is_edited_zip
        )

    def _table_revision(
        self, target: Target, blank: Source, content: bytes, earlier: bytes | None
    ) -> Revision:
        from nmt.files.updating.tables import TableRevision

        table = parse_document(content, blank, self._options.encoding)
        review = self._reviews.of(target.job)
        if earlier is None:
            return TableRevision(table, self._drafter, blank, review)
        named = replace(blank, name=target.output.name)
        whole, is_in_place = target.record.find(WHOLE_FILE), _is_in_place(target.job)
        output = table if is_in_place else parse_document(earlier, named, DEFAULT_ENCODING)
        has_same_source = is_in_place or bool(whole and whole.source == target.source)
        is_edited = _is_edited(target, earlier)
        return TableRevision(
            table, self._drafter, blank, review, output, target.record, has_same_source, is_edited
        )

    def _open_output(self, job: Job, blank: Source, content: bytes) -> Document:
        # `--encoding` is for the input, and outputs are in UTF-8. But Java's are in ASCII if the
        # input was not, so they can be read like the input, as a person's own in Latin-1 must be.
        is_like_input = blank.format.escape_to_ascii or _is_in_place(job)
        encoding = self._options.encoding if is_like_input else DEFAULT_ENCODING
        return open_document(
            content, replace(blank, name=str(job.target), is_output=True), encoding
        )

    def _elsewhere(self, job: Job, blank: Source) -> Collection[UnitId]:
        """Return the keys that the output's folder has, where its files share them."""
        from nmt.files.updating.catalogues import tree_of

        assert job.target
        if (folder := job.target.parent) not in self._shared_keys:
            others = list(blank.format.shares_keys_with(job.target))
            if not others:
                return ()
            sources = (
                read_source(path, blank.format, DEFAULT_ENCODING) for path in [*others, job.target]
            )
            self._shared_keys[folder] = {
                path for each in sources for path, _ in tree_of(each).walk()
            }
        return self._shared_keys[folder]

    def _announce(self, opened: OpenDocument) -> None:
        revision, delivery = opened.revision, self._delivery
        delivery.warnings.extend([*revision.document.faults, *revision.doubts])
        if opened.earlier is not None and not (revision.needs or revision.redrafts):
            delivery.report.unchanged.append(opened.target.job.name)
            return
        delivery.report.translated.append(opened.target.job.name)
        texts = revision.texts_to_translate
        delivery.report.quote.add(texts, revision.led_drafter.pipeline)
        needs = None if opened.earlier is None else revision.needs
        is_all = len(texts) == len(revision.document.texts)
        work = _work(revision) if is_all else counted(len(texts), "text")
        delivery.announce(opened.target, revision.review.describe_work(work), needs)

    def write(self, opened: OpenDocument, results: Sequence[Translation]) -> bool:
        """Return False if the output has changed meanwhile, and so must be opened again."""
        target, revision, delivery = opened.target, opened.revision, self._delivery
        output, format, review = target.output, opened.blank.format, revision.review
        outcome = revision.finish(results)
        content = opened.earlier if revision.is_current else outcome.written.content
        assert content is not None
        with nullcontext() if opened.earlier is None else one_writer_at_a_time():
            if opened.earlier is not None:
                if not output.exists or read_content(output.file, _limit(format)) != opened.earlier:
                    return False
                is_ours = output.is_as_written(target.record)
            else:
                is_ours = True
            if content == opened.earlier:
                whole, entries = target.record.find(WHOLE_FILE), outcome.entries
                if _is_rebuilt(format):
                    if whole and format.holds is Holds.CELLS:
                        whole = whole._replace(source=target.source)
                    entries = [
                        *entries,
                        whole or Entry(WHOLE_FILE, target.source, NONE, NONE, PERSON),
                    ]
                delivery.keep(target, entries, whole)
            else:
                maker = self._drafter.digest if is_ours and not review.is_persons else PERSON
                replaces_wording = outcome.loses_work or review.replaces_work
                loses_work = partial(self._loses_work, opened, content, replaces_wording)
                with delivery.writing(
                    target, maker, outcome.entries, _is_rebuilt(format), loses_work
                ) as write:
                    write(content)
                delivery.report.translated.append(target.job.name)
                if opened.earlier is not None:
                    log.info(f"{output.name}: {_done(revision)}.")
        delivery.note((f"{output.name}, {place}" for place in outcome.written.places), results)
        for fault in [*faults_of_writing(outcome.written), *outcome.faults]:
            delivery.warnings.add(fault.at(", ".join(filter(None, [output.name, fault.place]))))
        pipeline = revision.led_drafter.pipeline if results else None
        unused = review.finish(results, outcome.written.places, outcome.written.rejected, pipeline)
        delivery.warnings.extend([*revision.document.faults, *revision.doubts, *unused])
        return True

    def _loses_work(self, opened: OpenDocument, content: bytes, replaces_wording: bool) -> bool:
        target, blank = opened.target, opened.blank
        whole = target.record.find(WHOLE_FILE)
        if opened.earlier is not None:
            # An office file keeps a person's wording, but takes its formatting from the source.
            is_rebuilt = _is_rebuilt(blank.format) and not opened.revision.keeps_layout
            if replaces_wording or (is_rebuilt and _is_edited(target, opened.earlier)):
                return True
            if is_rebuilt and blank.format.holds is Holds.CELLS:
                return bool(whole and whole.is_persons)  # it was updated with their work in it
            if not blank.format.has_many_languages or _is_in_place(target.job):
                return False
        elif whole or _is_rebuilt(blank.format):
            return not target.output.is_as_written(target.record)
        # The record came from another machine, or does not cover the file's other languages.
        from nmt.files.updating import catalogues, prose

        with suppress(NmtError):  # what cannot be read may hold anything
            old = self._open_output(target.job, blank, read_content(target.output.file))
            if not blank.format.is_catalogue:
                return not prose.is_as_written(old, target.record)
            new = self._open_output(target.job, blank, content)
            return catalogues.holds_persons_work(old.source, target.record, new.source)
        return True


def _is_rebuilt(format: Format) -> bool:
    """Return whether an update writes the source anew, and takes only wording from the output."""
    return bool(format.parts) or format.holds is Holds.CELLS


def _is_edited(target: Target, earlier: bytes) -> bool:
    whole = target.record.find(WHOLE_FILE)
    return not whole or whole.target != content_digest(earlier)


def _done(revision: Revision) -> str:
    if not (corrections := revision.review.corrections):
        return f"translated {_work(revision)}"
    new = f", and translated {counted(len(revision.needs), 'new or changed text')}"
    return f"merged {counted(corrections, 'correction')}{new if revision.needs else ''}"


def _work(revision: Revision) -> str:
    new = counted(len(revision.needs), "new or changed text")
    if not revision.redrafts:
        return new
    again = f"{counted(revision.redrafts, 'draft')} again, for another model, glossary or wording"
    return f"{new}, and {again}" if revision.needs else again


def _limit(format: Format) -> int:
    return MAX_PACKAGE_BYTES if format.parts else MAX_DOCUMENT_BYTES


def _is_in_place(job: Job) -> bool:
    return bool(
        job.source and job.target and job.target.exists() and job.source.samefile(job.target)
    )


def _require_target_language(job: Job, blank: Source) -> None:
    """Refuse `en.json -o fr.json` from a model that writes German."""
    language = blank.target_language
    if not (job.source and job.target and language and blank.format.holds is Holds.ONE_LANGUAGE):
        return
    (_, family), (named, own) = (language_and_family(f, language) for f in (job.source, job.target))
    if named and family == own and not same_language(named, language):
        raise NmtError(
            f"{job.target} is named for {named}, but the model writes {language}. "
            "Check -o, -m and --to."
        )


def _variety_of(output: Path | None, language: str | None) -> str | None:
    """Return `pt-BR` for `app_pt_BR.arb`, if the language is Portuguese; or else the language."""
    named = language_and_family(output, language)[0] if output else None
    is_narrower = named and language and "-" in named and same_language(named, language)
    return named if is_narrower else language
