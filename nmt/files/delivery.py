"""Put each result in its place with its record, lose no work of a person's, and report it all."""

import logging
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace

from nmt.files.jobs import Job
from nmt.files.options import UNSURE_SCORE, FileOptions, FileReport
from nmt.files.outputs import ContentDigest, Output
from nmt.files.records import DOUBTFUL, NONE, PERSON, WHOLE_FILE, Entry, Record
from nmt.files.warnings import Warnings
from nmt.text.faults import Fault, FaultKind
from nmt.text.scripts import has_letters
from nmt.translating.results import Translation

log = logging.getLogger(__name__)

_TO_MERGE_AGAIN = "stale"  # a lead that is no review's digest
_HUMAN_ORIGINS = "memory", "reviewer"


@dataclass(frozen=True)
class Target:
    """A job's output, as it was found."""

    job: Job
    output: Output
    record: Record
    source: str  # the digest of the whole source


class Delivery:
    def __init__(self, options: FileOptions) -> None:
        self._options = options
        self.report, self.warnings = FileReport(), Warnings()

    def finish(self) -> FileReport:
        self.warnings.count_the_rest()
        return replace(self.report, warnings=len(self.warnings))

    def note(self, places: Iterable[str], results: Sequence[Translation]) -> None:
        report = self.report
        for place, result in zip(places, results, strict=False):
            if result.score is not None:
                report.texts += 1
                report.unsure += result.score < UNSURE_SCORE
            if result.translation == result.source and result.origin not in _HUMAN_ORIGINS:
                report.untranslated += has_letters(result.marked.text)
            self.warnings.extend(fault.at(place) for fault in result.faults)

    @contextmanager
    def writing(
        self,
        target: Target,
        maker: str,
        entries: Sequence[Entry] = (),
        shows_whole: bool = True,
        loses_work: Callable[[], bool] | None = None,
        lead: str = "",
    ) -> Iterator[Callable[[bytes], None]]:
        """Yield a function that writes a part of the output.

        The old output is copied first if it `loses_work`; by default, unless it is all our own.
        """
        output, content = target.output, ContentDigest()
        with output.writing() as file:

            def write(block: bytes) -> None:
                file.write(block)
                file.flush()
                content.add(block)

            yield write
            whole = Entry(WHOLE_FILE, target.source, NONE, str(content), maker, lead)
            shown = [*entries, whole] if shows_whole else entries
            is_replaced = output.exists and output.digest() != whole.target
            if is_replaced and (
                loses_work() if loses_work else not output.is_as_written(target.record)
            ):
                self._back_up(output)
            output.announce_record(entries, whole)
        output.save_record(shown, whole)

    def _back_up(self, output: Output) -> None:
        backup = output.back_up()
        self.report.backups.append(str(backup))
        advice = "" if self._options.update else " To keep such work in place, give --update."
        log.warning(
            f"{output.name} held work that nmt did not write, so it is kept as {backup}.{advice}"
        )

    def stays_whole(
        self,
        target: Target,
        maker: str,
        seems_right: Callable[[], bool],
        lead: Callable[[], str] = str,
        renews: Callable[[Entry], bool] = lambda _: False,
    ) -> bool:
        """Return whether an update keeps a file that has no units, such as plain text or a picture.

        `seems_right` is asked of an output that has no record, and `lead` of a draft. `renews`
        says whether a review needs an unedited output to be written again.
        """
        output, entry = target.output, target.record.find(WHOLE_FILE)
        if not (self._options.update and output.exists):
            return False
        now = Entry(WHOLE_FILE, target.source, NONE, output.digest(), PERSON)
        if entry and entry.is_settled and entry.lead and entry.target == now.target:
            # A review was merged. With another source, it has to be merged again.
            entry = entry if entry.source == now.source else entry._replace(lead=_TO_MERGE_AGAIN)
            now = now._replace(lead=entry.lead)
        doubt = ""
        if entry is None:
            doubt = "" if seems_right() else "it has no record, and is unlike its source"
        elif entry.target == now.target and renews(entry):
            return False
        elif not entry.is_persons and entry.target == now.target:
            is_led_otherwise = not entry.is_settled and entry.lead != lead()
            if entry.source != now.source or entry.is_old_draft(maker) or is_led_otherwise:
                return False
            now = entry
        elif entry.source != now.source or (entry.target, entry.maker) == (now.target, DOUBTFUL):
            doubt = "its source has changed, but a person has edited it"
        if doubt:
            self.warnings.add(Fault(FaultKind.UNMATCHED, doubt, output.name))
            now = now._replace(maker=DOUBTFUL)
        self.keep(target, [now], now)
        return True

    def keep(self, target: Target, entries: Sequence[Entry], whole: Entry | None) -> None:
        """Leave an output as it is, and bring its record up to date."""
        self.report.unchanged.append(target.job.name)
        if not self._options.dry_run:
            target.output.save_record(entries, whole)

    def announce(self, target: Target, action: str, needs: Sequence[Fault] | None = None) -> None:
        """Say what a dry run would do. What is missing or stale is a finding."""
        output = target.output
        log.info(f"{output.name if output.path else target.job.name}: would {action}.")
        if output.file and not output.exists:
            needs = [Fault(FaultKind.MISSING)]
        elif needs is None:
            entry = target.record.find(WHOLE_FILE)
            needs = [Fault(FaultKind.STALE)] if entry and entry.source != target.source else []
        self.warnings.extend(fault.at(output.name) for fault in needs)
