"""Convert a model's tensors into the form that the kernels read, and keep that in the cache."""

import hashlib
import logging
import mmap
import os
from collections import deque
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Any

from nmt import __version__
from nmt.engines.native import _core
from nmt.errors import NmtError, UsageError, explained
from nmt.model.architecture import ACTIVATIONS, STACKS, Architecture
from nmt.store.cache import cached
from nmt.store.config import CONFIG, RESTORE
from nmt.store.folder import ModelFolder
from nmt.store.tensor_names import require_shapes
from nmt.store.tensors import StoredTensor

log = logging.getLogger(__name__)

KERNELS_VARIABLE = "NMT_KERNELS"
OUT_OF_MEMORY = "Out of memory. Free some, or use a smaller --beam or fewer --threads."

_POSITIONS = "sinusoids", "fairseq_sinusoids", "learned", "relative"  # as in model.h
_WORTH_CACHING = 15e6  # weights; fewer are converted in the blink of an eye
_WORTH_A_NOTE = 300e6
_FILE = "weights.bin"


def chosen_kernels() -> str:
    usable, asked = _core.kernels(), os.environ.get(KERNELS_VARIABLE)
    if asked and asked not in usable:
        raise UsageError(
            f"{KERNELS_VARIABLE} is {asked}, but this processor runs: {', '.join(usable)}."
        )
    return asked or usable[0]


def model_in_memory(
    architecture: Architecture, tensors: Mapping[str, StoredTensor], name: object = "The model"
) -> "_core.Model":
    """`name` says where the tensors came from, for errors."""
    parts: deque[bytes] = deque()
    with _explained(name):
        _convert(architecture, tensors, parts.append, name)
        block = mmap.mmap(-1, sum(map(len, parts)))  # since the kernels need it aligned
        while parts:
            block.write(parts.popleft())
        return _core.open_model(_shape(architecture), chosen_kernels(), block)


def model_of(folder: ModelFolder) -> "_core.Model":
    """Map the folder's converted weights, so that all processes share one copy of them."""
    architecture, files = folder.config.architecture, folder.weight_files()
    if architecture.parameters > _WORTH_CACHING or files[0].suffix != ".safetensors":
        try:
            with _explained(files[0]):
                path = _converted(folder, files)
            with (
                _explained(path),
                explained(f"map {path}", "Check the cache."),
                path.open("rb") as file,
            ):
                block = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
                return _core.open_model(_shape(architecture), chosen_kernels(), block)
        except NmtError as error:
            if not isinstance(error.__cause__, OSError):
                raise
            log.info(f"{error} Until then, the model is converted at each start.")
    return model_in_memory(architecture, folder.load_tensors(), files[0])


def _converted(folder: ModelFolder, files: list[Path]) -> Path:
    architecture = folder.config.architecture

    def convert_into(path: Path) -> None:
        if architecture.parameters > _WORTH_A_NOTE:
            log.info(f"Converting {folder.hub_name or folder.path}, once, into {path.parents[1]}.")
        with (path / _FILE).open("wb") as file:
            _convert(architecture, folder.load_tensors(), file.write, files[0])

    # The layout is the compiled module's own, and a release may read a family's files otherwise.
    module = hashlib.sha256(Path(_core.__file__).read_bytes()).hexdigest()
    build = f"{__version__} {module} {_shape(architecture)}"
    kind, sources = f"native-{chosen_kernels()}", [*files, folder.path / CONFIG]
    return cached(kind, folder.path.resolve(), sources, build, convert_into) / _FILE


def _convert(
    architecture: Architecture,
    tensors: Mapping[str, StoredTensor],
    write: Callable[[bytes], object],
    name: object,
) -> None:
    require_shapes({key: each.shape for key, each in tensors.items()}, architecture, name)

    def read(key: str, start: int, end: int) -> tuple[str, bytes]:
        return tensors[key].type, tensors[key].read(start, end)

    _core.convert(_shape(architecture), chosen_kernels(), read, write)


@contextmanager
def _explained(name: object) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise NmtError(f"{name} cannot be used: {error}. {RESTORE}") from error
    except MemoryError as error:
        raise NmtError(OUT_OF_MEMORY) from error


def _shape(architecture: Architecture) -> dict[str, Any]:
    """Return the fields of `Shape` in model.h. Most have their names in `Variant`."""
    variant = architecture.variant
    stacks = {
        f"{stack}.{field}": size
        for stack in STACKS
        for field, size in architecture.stack(stack)._asdict().items()
    }
    return {
        **asdict(variant),
        **stacks,
        "vocabulary": architecture.vocabulary,
        "source_vocabulary": architecture.source_vocabulary,
        "width": architecture.width,
        "activation": ACTIVATIONS.index(architecture.activation),
        "rms_norm": variant.norm == "rms",
        "positions": _POSITIONS.index(variant.positions),
        "sinusoid_halves": architecture.sinusoids == "halves",
        "start_vector": architecture.has_start_vector,
        "output_bias": variant.output_bias != "none",
    }
