"""The three ways to train a model, and what each can do and costs."""

from dataclasses import dataclass

from nmt.search.hypotheses import DEFAULT_BEAM


@dataclass(frozen=True)
class Method:
    has_base: bool
    uses_adapters: bool = False  # the base's own weights stay frozen
    tunes_length_penalty: bool = True
    rehearsal_cost: int = 5  # of translating a general sentence, in tokens of training
    # Back-translation gains only if the budget allows so many passes over the pairs. With fewer,
    # the pairs still have more to teach, and the reverse direction is too weak to write good ones.
    passes_for_back_translation: int = 45
    back_translation_cost: int = 8  # of translating a token and training on it a few times
    back_translation_beam: int = DEFAULT_BEAM


FROM_SCRATCH = Method(has_base=False)
FINE_TUNING = Method(has_base=True)
# For a pretrained model. It searches more slowly than our Transformer, and its lengths are right.
ADAPTERS = Method(
    has_base=True,
    uses_adapters=True,
    tunes_length_penalty=False,
    rehearsal_cost=40,
    passes_for_back_translation=6,
    back_translation_cost=30,
    back_translation_beam=1,
)
