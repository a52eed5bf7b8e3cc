"""What the server takes on, and the refusal of anything more."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Limits:
    """docs/serving.md lists these for users."""

    text_bytes: int = 1_000_000  # the body of a request with text
    file_bytes: int = 50_000_000  # the body of a request with a file
    file_characters: int = 5_000_000  # of the text in a file
    requests: int = 256  # at once, from their first byte to their answer
    files: int = 8  # of those requests
    waiting_characters: int = 10_000_000  # in long texts and files
    silent_seconds: float = 30  # that a client may pause for, in the middle of a body
    download_seconds: float = 600  # for which a translated file is kept
    download_bytes: int = 500_000_000  # of all those files
    last_download_seconds: float = 10  # that a stopping server waits for files to be fetched


class Refusal(Exception):
    """A request that is answered with an error. Any other `NmtError` has the status 400."""

    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


def too_busy(reason: str) -> Refusal:
    return Refusal(429, f"Slowdown: {reason}. Try again in a moment.")
