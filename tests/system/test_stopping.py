import signal
import subprocess
import sys

import pytest

PROGRAM = """
import signal, sys, time
from contextlib import nullcontext
from nmt.system.stopping import StopOnSignal
from nmt.training.run.signals import Signals

def interrupt():
    signal.raise_signal({number})

class Finaliser:
    def __del__(self):
        interrupt()

def caught():
    try:
        interrupt()
    except BaseException:
        pass

def turned_into_another():
    try:
        interrupt()
    except BaseException:
        raise ImportError

signal.signal(signal.SIGINT, signal.default_int_handler)
with StopOnSignal(), {inner}():
    try:
        {action}()
        time.sleep(60)
        print("went on")
    finally:
        time.sleep(0.2)
        print("cleaned up")
"""


@pytest.mark.parametrize(
    ("action", "inner", "number"),
    [
        ("interrupt", "nullcontext", signal.SIGINT),
        ("Finaliser", "nullcontext", signal.SIGINT),
        ("caught", "nullcontext", signal.SIGINT),
        ("turned_into_another", "nullcontext", signal.SIGINT),
        ("Finaliser", "Signals", signal.SIGINT),
        ("caught", "Signals", signal.SIGTERM),
    ],
)
def test_one_signal_stops_whatever_becomes_of_its_exception(action, inner, number):
    program = PROGRAM.format(action=action, inner=inner, number=int(number))
    ended = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert (ended.returncode, ended.stdout, ended.stderr) == (128 + number, "cleaned up\n", "")
