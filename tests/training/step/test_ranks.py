"""Two real processes over gloo."""

import os
import signal
import subprocess
import sys

import pytest
import safetensors.torch
from support import (
    ROOT,
    cli,
    free_port,
    log_of,
    spawn,
    tiny_command,
    toy_pairs,
    wait_for,
    write_pairs,
)
from torch.testing import assert_close

import nmt

EXACT = [f"--set={key}=0" for key in ("dropout", "copying", "joining", "placeholders", "splitting")]
EXACT += "--set=precision=fp32", "--set=micro_batches=2"


@pytest.fixture
def two_ranks():
    """Started as on two nodes, with no launcher to kill one when the other ends."""
    processes = []

    def start(command):
        meeting = {"MASTER_ADDR": "127.0.0.1", "MASTER_PORT": free_port(), "WORLD_SIZE": "2"}
        processes.extend(
            spawn(*command, env=os.environ | meeting | {"RANK": rank}) for rank in "01"
        )
        return processes

    yield start
    for process in processes:
        process.kill()
        process.communicate()


def momenta(folder):
    saved = safetensors.torch.load_file(folder / "run" / "state.safetensors")
    return {name: tensor for name, tensor in saved.items() if name.endswith(".momentum")}


def test_torchrun_makes_the_updates_of_one_rank(tmp_path):
    # Three micro-batches to an epoch, and one has a single pair, which leaves a rank with none.
    files = write_pairs(tmp_path, [*toy_pairs(11), ("red " * 30, "rot " * 30)])
    options = "--steps", 4, "--set=learning_rate=0.0001", *EXACT
    launcher = [
        "-m",
        "torch.distributed.run",
        "--nproc-per-node=2",
        "--master-addr=127.0.0.1",
        f"--master-port={free_port()}",
    ]
    command = [
        sys.executable,
        *launcher,
        "-m",
        "nmt",
        *tiny_command(files, tmp_path / "two", *options),
    ]
    done = subprocess.run(
        command, cwd=ROOT, capture_output=True, text=True, timeout=120, check=False
    )
    assert done.returncode == 0, done.stderr
    assert done.stdout.count("4 steps") == 1
    assert "2 processes" in " ".join(done.stderr.split())
    cli(*tiny_command(files, tmp_path / "one", *options))
    assert_close(momenta(tmp_path / "two"), momenta(tmp_path / "one"), atol=1e-5, rtol=1e-3)
    two, one = (log_of(tmp_path / name)[0] for name in ("two", "one"))
    assert (two["epochs"], two["loss"]) == (one["epochs"], pytest.approx(one["loss"], abs=1e-3))


def test_a_signal_to_one_rank_stops_both_and_one_rank_resumes(files, tmp_path, two_ranks):
    folder = tmp_path / "m"
    ranks = two_ranks(tiny_command(files, folder, "--steps", 10**6, *EXACT))
    wait_for(lambda: log_of(folder))
    ranks[1].send_signal(signal.SIGTERM)
    assert [rank.wait(90) for rank in ranks] == [143, 143]
    steps = nmt.info(folder).steps + 5
    for output in folder, tmp_path / "alone":
        assert cli(*tiny_command(files, output, "--steps", steps, *EXACT)).exit_code == 0
    assert nmt.info(folder).epochs == nmt.info(tmp_path / "alone").epochs


def test_one_ranks_failure_ends_the_other(files, tmp_path, two_ranks):
    leader, other = two_ranks(tiny_command(files, tmp_path / "m", "--steps", 10**6))
    wait_for(lambda: log_of(tmp_path / "m"))
    other.kill()
    message = leader.communicate(timeout=90)[1].decode()
    assert leader.returncode == 1
    assert "another rank has failed" in message
    assert "Traceback" not in message
