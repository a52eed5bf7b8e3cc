"""All the sentences that a run scores its checkpoints on, and what each set can be trusted for."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from nmt.formats.corpora.pairs import Pair
from nmt.store.config import Direction
from nmt.store.folder import TorchModel
from nmt.tokenization.tokenizer import Tokenizer
from nmt.training.data.directions import FEWEST_DEV
from nmt.training.run.folder import RunFolder
from nmt.training.run.selection import Mark, Marks
from nmt.training.run.state import RunState
from nmt.training.run.validation import DevResult, Validator

# Of each set that comes from the base. No plan changes this, so the base's marks stay comparable.
_BASE_SENTENCES, _BASE_SENTENCES_IF_PRETRAINED = 500, 100


@dataclass(frozen=True, eq=False)
class DevSet:
    index: int  # of its direction
    pairs: list[Pair]
    tokenizer: Tokenizer
    validator: Validator


class DevSets:
    """Each direction has a `main` set, which is reported. The other lists are those of `Marks`."""

    def __init__(self, folder: RunFolder, state: RunState) -> None:
        directions, plan, inheritance = state.config.each_direction, state.plan, state.inheritance
        tokenizers = [folder.read_tokenizer(state.config, each) for each in directions]
        planned = max(plan.dev_sentences // len(directions), min(plan.dev_sentences, 200))
        fixed = _BASE_SENTENCES_IF_PRETRAINED if state.method.uses_adapters else _BASE_SENTENCES
        fixed = state.overrides.get("dev_sentences", fixed)

        def dev_set(
            index: int, pairs: list[Pair], most: int = fixed, is_general: bool = False
        ) -> DevSet:
            own = replace(plan, dev_sentences=most)
            # The base's translations of general text were made by greedy search.
            is_thorough = inheritance.is_correction and not is_general
            validator = Validator(pairs, tokenizers[index], own, directions[index], is_thorough)
            return DevSet(index, pairs, tokenizers[index], validator)

        self.main: list[DevSet] = []
        self.new: list[DevSet] = []
        self.old: list[DevSet] = []
        self.general: list[DevSet] = []  # whose references are the base's translations
        for index in range(len(directions)):
            is_old, is_spoiled = index in inheritance.dev_sets, index in state.trained_on_dev
            is_general = is_spoiled and index in inheritance.directions
            most = fixed if is_old or is_general else planned
            self.main.append(main := dev_set(index, folder.read_dev(index), most, is_general))
            if not state.base or (len(main.pairs) >= FEWEST_DEV and not is_spoiled):
                (self.old if is_old else self.new).append(main)
            if pairs := folder.read_base_dev(index):
                self.old.append(dev_set(index, pairs))
            if is_general:
                self.general.append(main)
            elif pairs := folder.read_general(index):
                self.general.append(dev_set(index, pairs, is_general=True))
        self.agreement = self.general if inheritance.is_correction else []

    def validate(
        self, model: TorchModel, directions: Sequence[Direction]
    ) -> tuple[list[DevResult], Marks]:
        """Return the result on each main set, and the marks. A set in two lists is scored once."""
        lists = self.new, self.old, self.agreement
        distinct = dict.fromkeys(each for sets in (self.main, *lists) for each in sets)
        found = {
            each: each.validator.validate(model, directions[each.index].decoding)
            for each in distinct
        }
        marks = ([Mark(found[each].bleu, found[each].chrf) for each in sets] for sets in lists)
        return [found[each] for each in self.main], Marks(*marks)
