"""Keep translated files in memory for a few minutes, under names that nobody can guess."""

import asyncio
import secrets
from dataclasses import dataclass

from nmt.server.limits import Limits, Refusal, too_busy


@dataclass
class Download:
    name: str
    content: bytes
    was_fetched: bool = False


class Downloads:
    def __init__(self, limits: Limits) -> None:
        self._limits = limits
        self._kept: dict[str, Download] = {}

    @property
    def are_awaited(self) -> bool:
        return not all(download.was_fetched for download in self._kept.values())

    def make_room(self) -> None:
        """Forget files that have been fetched, oldest first. If that is not enough, refuse."""
        excess = sum(len(each.content) for each in self._kept.values())
        excess -= self._limits.download_bytes
        for token, download in list(self._kept.items()):
            if excess > 0 and download.was_fetched:
                excess -= len(self._kept.pop(token).content)
        if excess > 0:
            raise too_busy("too many translated files have not been fetched")

    def add(self, name: str, content: bytes) -> str:
        """Return the token by which to fetch the file."""
        token = secrets.token_urlsafe(32)
        self._kept[token] = Download(name, content)
        asyncio.get_running_loop().call_later(
            self._limits.download_seconds, self._kept.pop, token, None
        )
        return token

    def fetch(self, token: str) -> Download:
        if token not in self._kept:
            raise Refusal(404, "There is no such file, or it has expired. Translate it again.")
        self._kept[token].was_fetched = True
        return self._kept[token]
