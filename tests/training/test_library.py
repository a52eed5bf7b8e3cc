"""`nmt.train` is a guest in its caller's process."""

import json
import subprocess
import sys

import pytest
from support import ROOT, TINY

# In a process of its own, since what training imports may change a setting only the first time.
PROGRAM = """
import gc, json, logging, os, random, signal, sys, threading
from concurrent.futures import ThreadPoolExecutor

import numpy, torch
import nmt

def settings():
    with ThreadPoolExecutor(1) as pool:
        threads_of_a_new_thread = pool.submit(torch.get_num_threads).result()
    return os.environ.copy() | {
        "threads": (torch.get_num_threads(), threads_of_a_new_thread, threading.active_count()),
        "torch's generator": torch.get_rng_state().tolist(),
        "numpy's generator": numpy.random.get_state()[1].tolist(),
        "Python's generator": random.getstate(),
        "gradients": torch.is_grad_enabled(),
        "defaults": (torch.get_default_dtype(), torch.get_default_device()),
        "products": (torch.get_float32_matmul_precision(), torch.backends.mkldnn.enabled),
        "determinism": torch.are_deterministic_algorithms_enabled(),
        "subnormal numbers": bool(torch.tensor(1e-39) * 2),
        "signals": [signal.getsignal(number) for number in signal.valid_signals()],
        "collector": (gc.isenabled(), gc.get_threshold()),
        "logging": (logging.root.level, [*logging.root.handlers]),
    }

signal.signal(signal.SIGTERM, lambda *_: None)
options = json.loads(sys.argv[1])
if "--transformers" in sys.argv:
    import torch._dynamo  # transformers imports this, which names its cache in the environment
before = settings()
nmt.train(**options)
after = settings()
print([name for name in before | after if before.get(name) != after.get(name)])
"""


@pytest.mark.parametrize("base", [None, "ours", "T5"])
def test_training_leaves_the_process_as_it_found_it(files, tiny, pretrained, tmp_path, base):
    options = {"src": files[0], "tgt": files[1], "output": tmp_path / "m", "steps": 2, "threads": 2}
    options["set"] = {"dev_sentences": 2, "rehearsal": 0} | ({} if base else TINY)
    if base:
        options["model"] = tiny if base == "ours" else pretrained(base)
    command = [sys.executable, "-c", PROGRAM, json.dumps(options, default=str)]
    command += ["--transformers"] if base == "T5" else []
    environment = {"PATH": "", "OMP_NUM_THREADS": "1"}
    done = subprocess.run(
        command, cwd=ROOT, env=environment, capture_output=True, text=True, check=False
    )
    assert done.stdout == "[]\n", done.stderr
