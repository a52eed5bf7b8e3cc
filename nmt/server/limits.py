"""What the server takes on, and the refusal of anything more."""

from collections.abc import Iterable
from dataclasses import dataclass


@dataclass(frozen=True)
class Limits:
    """docs/serving.md lists these for users."""

    text_bytes: int = 1_000_000  # the body of a request with text
    file_bytes: int = 50_000_000  # the body of a request with a file
    characters: int = 5_000_000  # of the text in a request
    lines: int = 200_000  # or paragraphs, or messages
    line_characters: int = 100_000  # a line cannot be spread over batches, so others wait for it
    correction_lines: int = 1_000  # each is learned while translations in its direction wait
    corrections_characters: int = 20_000_000  # in their file, which each of them rewrites
    requests: int = 256  # at once, from their first byte to their answer
    files: int = 8  # of those requests
    waiting_characters: int = 10_000_000  # in long texts and files
    unpacked_ratio: int = 100  # of what is in a zip file, such as Word's, to the file itself
    unpacked_bytes: int = 1_000_000  # that any zip file may hold, however small it is
    reading_seconds: float = 20  # for taking a document apart, and again for putting it together
    reading_bytes_per_second: int = 5_000  # a second more for each so many bytes of it
    header_seconds: float = 20  # for a request's headers
    silent_seconds: float = 30  # that a client may pause for, in the middle of a body
    slowest_bytes_per_second: int = 10_000  # of a body, after those seconds
    download_seconds: float = 600  # for which a translated file is kept
    download_bytes: int = 500_000_000  # of all those files
    last_download_seconds: float = 10  # that a stopping server waits for files to be fetched

    def require_within(self, sizes: Iterable[int]) -> None:
        """Refuse text whose lines have these sizes, as soon as they pass a limit."""
        total = 0
        for count, size in enumerate(sizes, 1):
            total += size
            if size > self.line_characters:
                raise too_large("A line", self.line_characters, "characters")
            if total > self.characters:
                raise too_large("The text", self.characters, "characters")
            if count > self.lines:
                raise too_large("The text", self.lines, "lines")


class Refusal(Exception):
    """An error to answer with. An `NmtError` is answered too, with the status 400."""

    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


def too_busy(reason: str) -> Refusal:
    return Refusal(429, f"Slowdown: {reason}. Try again in a moment.")


def too_large(what: str, limit: int, unit: str) -> Refusal:
    return Refusal(413, f"{what} is over the limit of {limit:,} {unit}. Split it.")
