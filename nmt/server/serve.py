"""`nmt.serve`: answer requests until a signal says to stop."""

import logging
from importlib.util import find_spec
from os import PathLike

from nmt.engines.engine import DEFAULT_ENGINE
from nmt.errors import NmtError
from nmt.server.limits import Limits
from nmt.system.encodings import DEFAULT_ENCODING
from nmt.system.files import Paths, as_paths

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
    engine: str = DEFAULT_ENGINE,
    device: str = "auto",
    threads: int | None = None,
    encoding: str = DEFAULT_ENCODING,
) -> None:
    """Serve one model or a list of them, or else the starter, through LibreTranslate's API.

    On SIGINT or SIGTERM it finishes what it has accepted, and then passes the signal on.
    """
    if not all(map(find_spec, _LIBRARIES)):
        raise NmtError('The server needs more libraries. Run: pip install "nmt-cli[serve]"')
    from nmt.server.app import App
    from nmt.server.listening import Server, is_local, listen, url_of
    from nmt.server.loading import LoadOptions, load_models

    # The port first, since a large model takes minutes to load.
    with listen(host, port) as listener:
        loading = LoadOptions(
            as_paths(glossary), as_paths(memory), encoding, engine, device, threads
        )
        names = [model] if isinstance(model, str | PathLike) else list(model or [])
        models = load_models(names, loading)
        if not (is_local(listener) or api_key):
            log.warning(
                f"Anyone who can reach {host} can use this server, and read what its memory "
                "holds. Give --api-key, or set NMT_API_KEY."
            )
        server = Server(App(models, api_key, host if is_local(listener) else None, Limits()))
        log.info(f"Serving at {url_of(listener)} (Ctrl-C stops)")
        server.run([listener])
