"""Keep the record by which a run can be reported and repeated."""

from nmt import __version__
from nmt.store.config import RunRecord
from nmt.training.plan.options import TrainingOptions
from nmt.training.run.state import RunState

_THEN = ", then "


def record_of(state: RunState, options: TrainingOptions) -> RunRecord:
    """Return the record of a run that is about to train with these options.

    The command has the budget that is now in force. Every version that has trained it is named.
    """
    versions = state.record.version.split(_THEN) if state.record else ["an earlier release"]
    if not state.spent.steps:
        versions = []
    if __version__ not in versions[-1:]:
        versions.append(__version__)
    command = options.shared_arguments(state.schedule.budget)
    return RunRecord(command, options.seed, _THEN.join(versions), state.inputs.identity["corpus"])
