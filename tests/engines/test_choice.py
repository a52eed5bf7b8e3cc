"""Which engine runs, and what it imports."""

import shutil
import subprocess
import sys

import pytest
from marian import write_marian
from support import FIXTURES, ROOT

import nmt
from nmt.engines.engine import has_native_engine
from nmt.engines.pytorch.engine import TorchEngine

compiled = pytest.mark.skipif(not has_native_engine(), reason="nmt was built without a compiler")


@compiled
def test_translating_on_a_cpu_never_imports_torch(tmp_path):
    models = None, str(write_marian(tmp_path / "marian")), str(FIXTURES / "format-2" / "finished")
    script = (
        f"import sys, nmt\nfor model in {models}:\n"
        "    assert nmt.Translator.load(model, device='cpu').translate(['red dog'])[0]\n"
        "assert 'torch' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", script], check=True, cwd=ROOT)


def test_without_the_compiled_module_torch_translates_and_says_so_once(tiny, monkeypatch, caplog):
    monkeypatch.setitem(sys.modules, "nmt.engines.native._core", None)
    for _ in range(2):
        assert isinstance(nmt.Translator.load(tiny, device="cpu").engine, TorchEngine)
    assert caplog.text.count("C compiler") == 1
    with pytest.raises(nmt.NmtError, match="C compiler"):
        nmt.Translator.load(tiny, engine="native")


def test_on_a_gpu_a_published_model_runs_in_torch(pretrained, monkeypatch):
    monkeypatch.setattr("nmt.engines.engine._has_gpu", lambda: True)
    translator = nmt.Translator.load(pretrained("T5"), source_language="en", target_language="de")
    assert isinstance(translator.engine, TorchEngine)


@compiled
def test_chunks_that_overlap_give_what_single_lines_give():
    lines = [
        f"Tom has {n} dogs. <b>He</b> is happy." if n % 3 else "No, no, no, no." for n in range(700)
    ]
    translator, shares = nmt.Translator.load(engine="native", threads=2), []
    together = translator.translate_in_detail(lines, progress=shares.append)
    assert together[::50] == [translator.translate_in_detail([line])[0] for line in lines[::50]]
    assert sum(shares) == pytest.approx(len(lines))


@pytest.mark.parametrize(
    ("compiler", "emulator", "fastest"),
    [("cc", None, None), ("aarch64-linux-gnu-gcc", "qemu-aarch64", "neon")],
    ids=["this processor", "ARM"],
)
def test_each_set_of_kernels_agrees_with_the_portable_one(tmp_path, compiler, emulator, fastest):
    if not all(map(shutil.which, filter(None, [compiler, emulator]))):
        pytest.skip(f"needs {compiler} and {emulator}")
    folder = ROOT / "nmt" / "engines" / "native" / "c"
    files = [path for path in folder.glob("*.c") if not path.name.startswith("binding")]
    special = ["-static"] if emulator else ["-fsanitize=address,undefined", "-fno-sanitize-recover"]
    flags = "-std=c11", "-O1", "-Wall", "-Wextra", "-Werror", *special
    program, source = tmp_path / "compare", ROOT / "tests" / "engines" / "compare_kernels.c"
    subprocess.run(
        [compiler, *flags, "-I", folder, source, *files, "-o", program, "-lm"], check=True
    )
    command = [emulator, "-cpu", "max", program] if emulator else [program]
    compared = subprocess.run(command, capture_output=True, text=True, check=True).stdout.split()
    assert compared[-1] == "portable"
    assert fastest in (None, compared[0])
