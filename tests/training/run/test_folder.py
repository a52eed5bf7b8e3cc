import shutil
import signal
from copy import copy
from dataclasses import replace
from pathlib import Path

import pytest
from filelock import FileLock, Timeout
from support import FIXTURES

import nmt
from nmt.errors import Interrupted, NmtError
from nmt.model.architecture import Variant
from nmt.training.run.folder import RunFolder
from nmt.training.run.signals import Signals
from nmt.training.run.state import read_state, read_state_tensors, write_state


@pytest.mark.parametrize("name", ["corpus.tokens", "corpus.offsets"])
def test_damage_inside_the_tokenised_corpus_is_refused(name, tmp_path):
    folder = RunFolder(shutil.copytree(FIXTURES / "format-3/model", tmp_path / "model"))
    content = (folder.run / name).read_bytes()
    (folder.run / name).write_bytes(content[:16] + b"\xff" * 8 + content[24:])
    with pytest.raises(NmtError, match=r"corpus\.tokens is damaged"):
        folder.read_dataset(read_state(folder.state).config.architecture)


def test_a_run_that_never_saved_leaves_nothing_where_a_held_lock_cannot_be_deleted(
    tmp_path, monkeypatch
):
    unlink = Path.unlink

    def as_on_windows(path, missing_ok=False):
        if path.name == "lock":
            try:
                FileLock(path, timeout=0).acquire().lock.release()
            except Timeout:
                raise PermissionError from None
        unlink(path, missing_ok)

    monkeypatch.setattr(Path, "unlink", as_on_windows)
    folder = RunFolder(tmp_path / "new" / "model")
    with folder.claimed():
        folder.write_dev([("a", "b")], 0)
    assert not any(tmp_path.iterdir())


def test_a_signal_after_the_last_step_is_not_lost():
    def finish():
        with Signals() as signals:
            signals.defer_stop()
            signal.raise_signal(signal.SIGINT)

    with pytest.raises(Interrupted):
        finish()


def test_a_released_adapter_run_gets_a_true_description_of_its_base(tmp_path):
    folder = RunFolder(shutil.copytree(FIXTURES / "format-3/adapters", tmp_path / "model"))
    true, state = nmt.info(folder.frozen).architecture, read_state(folder.state)
    assert (state.config.architecture, true.variant.norm) == (true, "rms")
    assert state.base.architecture == nmt.info(FIXTURES / "format-3/base").architecture
    # Saved again as an outline, it has a variant, but only the default.
    outline = copy(true)
    object.__setattr__(outline, "variant", Variant())
    again = replace(state, config=replace(state.config, architecture=outline))
    write_state(folder.state, again, read_state_tensors(folder.state))
    assert read_state(folder.state).config.architecture == true
