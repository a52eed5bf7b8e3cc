"""Builds the native engine and the training kernels. All else about the package is in setup.cfg."""

import sys
import sysconfig
from glob import glob

from setuptools import Extension, setup

ENGINE, TRAINING = "nmt/engines/native/c", "nmt/training/step/native/c"
FLAGS = (
    ["/std:c11", "/O2"]
    if sys.platform == "win32"
    else [
        "-std=c11",
        "-O3",
        "-g0",
        "-fvisibility=hidden",
        "-ffp-contract=off",
        "-fno-math-errno",
        "-fno-trapping-math",
    ]
)
HAS_STABLE_ABI = not sysconfig.get_config_var("Py_GIL_DISABLED")  # else the module is left out


def extension(name: str, sources: list[str]) -> Extension:
    return Extension(
        name,
        sorted(sources),
        include_dirs=[ENGINE],
        depends=sorted(glob(f"{ENGINE}/*.h") + glob(f"{TRAINING}/*.h")),
        extra_compile_args=FLAGS,
        libraries=[] if sys.platform == "win32" else ["m"],
        py_limited_api=True,
        optional=True,  # without a compiler, nmt is installed all the same, and uses torch
    )


setup(
    ext_modules=[
        extension("nmt.engines.native._core", glob(f"{ENGINE}/*.c")),
        extension(
            "nmt.training.step.native._kernels", [*glob(f"{TRAINING}/*.c"), f"{ENGINE}/arena.c"]
        ),
    ],
    options={"bdist_wheel": {"py_limited_api": "cp311"}} if HAS_STABLE_ABI else {},
)
