"""`nmt.serve`: answer requests until a signal says to stop."""

import logging
import os
from importlib.util import find_spec
from pathlib import Path

from nmt.engines.engine import DEFAULT_ENGINE
from nmt.errors import NmtError, UsageError
from nmt.server.limits import Limits
from nmt.system.encodings import DEFAULT_ENCODING
from nmt.system.files import PathLike, Paths, as_paths

log = logging.getLogger(__name__)

DEFAULT_HOST, DEFAULT_PORT = "127.0.0.1", 5000

_LIBRARIES = "starlette", "uvicorn", "httptools", "python_multipart", "py3langid"


def serve(
    model: Paths = None,
    *,
    host: str = DEFAULT_HOST,
    port: int = DEFAULT_PORT,
    api_key: str | None = None,
    glossary: Paths = None,
    memory: Paths = None,
    corrections: PathLike | None = None,
    engine: str = DEFAULT_ENGINE,
    device: str = "auto",
    threads: int | None = None,
    encoding: str = DEFAULT_ENCODING,
) -> None:
    """Serve one model or a list of them, or else the starter, through LibreTranslate's API.

    With `corrections`, it keeps users' corrections in that file, and translates with them.

    On SIGINT or SIGTERM it finishes what it has accepted, and then passes the signal on.
    """
    if not all(map(find_spec, _LIBRARIES)):
        raise NmtError('The server needs more libraries. Run: pip install "nmt-cli[serve]"')
    from nmt.server.app import App
    from nmt.server.corrections import Corrections
    from nmt.server.corrections_file import CorrectionsFile
    from nmt.server.listening import Server, is_local, listen, url_of
    from nmt.server.loading import LoadOptions, load_models

    if corrections:
        _require_apart(Path(corrections), [*as_paths(glossary), *as_paths(memory)])
    # The port and the file first, since a large model takes minutes to load.
    with listen(host, port) as listener:
        file = CorrectionsFile(Path(corrections)) if corrections else None
        loading = LoadOptions(
            as_paths(glossary), as_paths(memory), encoding, engine, device, threads
        )
        names = [model] if isinstance(model, str | os.PathLike) else list(model or [])
        models = load_models(names, loading)
        if not (is_local(listener) or api_key):
            access = "read and change" if file else "read"
            log.warning(
                f"Anyone who can reach {host} can use this server, and {access} what its memory "
                "holds. Give --api-key, or set NMT_API_KEY."
            )
        limits, local_name = Limits(), host if is_local(listener) else None
        kept = Corrections(file, models, limits) if file else None
        server = Server(App(models, api_key, local_name, limits, kept))
        log.info(f"Serving at {url_of(listener)} (Ctrl-C stops)")
        server.run([listener])


def _require_apart(corrections: Path, others: list[Path]) -> None:
    """A memory is read once, so a correction in it could not be taken back."""
    for other in others:
        if corrections.resolve().is_relative_to(other.resolve()):
            raise UsageError(
                f"--corrections {corrections} would be read a second time, as {other}. Leave that "
                "out, or keep the corrections elsewhere."
            )
