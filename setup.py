"""Builds the native engine. Everything else about the package is in setup.cfg."""

import sys
import sysconfig
from glob import glob

from setuptools import Extension, setup

FOLDER = "nmt/engines/native/c"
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

setup(
    ext_modules=[
        Extension(
            "nmt.engines.native._core",
            sorted(glob(f"{FOLDER}/*.c")),
            depends=sorted(glob(f"{FOLDER}/*.h")),
            extra_compile_args=FLAGS,
            libraries=[] if sys.platform == "win32" else ["m"],
            py_limited_api=True,
            optional=True,  # without a compiler, nmt is installed all the same, and uses torch
        )
    ],
    options={"bdist_wheel": {"py_limited_api": "cp311"}} if HAS_STABLE_ABI else {},
)
