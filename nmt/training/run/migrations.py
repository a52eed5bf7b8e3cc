"""Bring the stored state of a run from an earlier format version up to today's.

A new field with a default needs no migration. Moving or renaming one does: raise
`FORMAT_VERSION`, add a step here, and store a tiny folder of the new version in `tests/fixtures`.
"""

from dataclasses import asdict
from pathlib import Path
from typing import Any

from nmt.model.architecture import Variant
from nmt.store.config import CONFIG, FORMAT_VERSION, read_json
from nmt.store.families.pretrained.architectures import read_architecture

Stored = dict[str, Any]


def _from_version_1(stored: Stored) -> Stored:
    """Version 2 only added fields, for models that come from OPUS-MT."""
    return stored


def _from_version_2(stored: Stored) -> Stored:
    """Version 3 groups the fields by their owner."""
    schedule = stored["schedule"]
    return stored | {
        "inputs": {"identity": stored["identity"], "signature": stored["stamp"]},
        "spent": {unit: stored[unit] for unit in ("steps", "epochs", "seconds")},
        "history": {
            "best": stored["best"],
            "validated_step": stored["validated_step"],
            "schedule_best_score": schedule["peak"],
            "validations_without_gain": schedule["stale"],
        },
    }


def _from_version_3(stored: Stored) -> Stored:
    """Version 4 has a list, with an entry for each direction, where there was one value.

    It also records two more options, which no earlier run can have been given.
    """
    inputs, history = stored["inputs"], stored["history"]
    identity = {"--both-ways": None, "--mono": None} | inputs["identity"]
    penalty = history.get("length_penalty")
    tuned = [] if penalty is None else [stored["config"]["decoding"] | {"length_penalty": penalty}]
    return stored | {
        "inputs": inputs | {"identity": identity},
        "direction_pairs": [stored["pairs"]],
        "history": history | {"decodings": tuned},
    }


_STEPS = {1: _from_version_1, 2: _from_version_2, 3: _from_version_3}


def _describe_base_again(config: Stored, frozen: Path) -> Stored:
    """Release 0.1 stored only an outline of a pretrained model, and its count of parameters."""
    shape, plain = config["architecture"], asdict(Variant())
    if not shape.get("stated_parameters") or shape.get("variant", plain) != plain:
        return config
    described = asdict(read_architecture(read_json(frozen / CONFIG)))
    # The frozen model's vocabulary has grown, and that of the base as it was given has not.
    return config | {"architecture": described | {"vocabulary": shape["vocabulary"]}}


def migrate(stored: Stored, frozen: Path) -> Stored:
    """Return `stored` in today's format. Keys that are left over are ignored when it is read.

    `frozen` is the folder in which an adapter run keeps its pretrained model.
    """
    for version in range(stored["format_version"], FORMAT_VERSION):
        stored = _STEPS[version](stored)
    configs = (key for key in ("config", "base") if stored.get(key))
    return stored | {key: _describe_base_again(stored[key], frozen) for key in configs}
