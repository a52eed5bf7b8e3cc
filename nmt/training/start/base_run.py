"""Read what a base model's own run has left in its folder: dev sets, and the tokenised corpus."""

import logging
import math

from nmt.errors import NmtError
from nmt.store.config import DEV, Direction
from nmt.store.folder import ModelFolder
from nmt.training.data.base_text import BaseDirection, BaseText
from nmt.training.data.languages import is_same, own_directions
from nmt.training.data.presentation import insert_stand_ins
from nmt.training.run.folder import RunFolder
from nmt.training.run.state import read_state

log = logging.getLogger(__name__)

_MOST_PAIRS = 300_000  # that are read back; from more, a sample is taken


def read_base_text(base: ModelFolder) -> BaseText:
    own = own_directions(base.config)
    has_symbols = bool(own and base.in_direction(own[0]).load_tokenizer().placeholders)
    present = (lambda pair: pair) if has_symbols else insert_stand_ins
    try:
        return BaseText(*_read_run(base, own), present)
    except NmtError:
        log.warning(f"The run in {base.path} is damaged, so its pairs and dev set are not used.")
        return BaseText([*map(BaseDirection, own)], False, present)


def _read_run(base: ModelFolder, own: list[Direction]) -> tuple[list[BaseDirection], bool]:
    """Return the text of each direction, and whether that is all that the base was trained on."""
    folder, training = RunFolder(base.path), base.config.training
    # A run that did not improve on its own base may have had more directions than its model.
    of_run = [Direction(each.source, each.target) for each in training.scores] or own
    is_complete = not training.fine_tuned or (
        folder.state.exists() and read_state(folder.state).inheritance.knows_base_corpus
    )
    found = []
    for direction in own:
        found.append(text := BaseDirection(direction))
        index = next((i for i, each in enumerate(of_run) if is_same(each, direction)), None)
        if index is None:
            is_complete = False
            continue
        is_spoiled = training.scores and training.scores[index].trained_on
        if folder.path_of(DEV[0], index).exists() and not is_spoiled:
            text.dev = [*dict.fromkeys([*folder.read_dev(index), *folder.read_base_dev(index)])]
        text.entries = folder.read_dictionary(index)
        datasets = folder.datasets_of(base.config.architecture, index)
        stride = math.ceil(len(own) * sum(map(len, datasets)) / _MOST_PAIRS)
        for dataset in datasets:
            text.pairs += dataset.decoded(base.in_direction(direction).load_tokenizer(), stride)
        is_complete &= stride == 1
    return found, is_complete and bool(found)
