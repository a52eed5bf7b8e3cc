import json
import shutil

from scripted import scripted
from support import FIXTURES, cli, write

from nmt.jobs.plan import plan_jobs
from nmt.jobs.run import Runner
from nmt.jobs.style import Style


def names(folder):
    return {str(path.relative_to(folder)) for path in folder.rglob("*") if path.is_file()}


def test_a_mixed_folder_is_mirrored_but_for_its_bad_files(tiny, tmp_path):
    folder = shutil.copytree(FIXTURES / "documents", tmp_path / "in")
    write(folder / "deep" / "notes.txt", ["red dog"])
    write(folder / "data.json", ['{"a": "red dog"}'])
    (folder / "cat.png").write_bytes(b"\x89PNG\0")
    write(folder / "bad.xlf", ["<xliff>"])
    (folder / "bad.txt").write_bytes(b"red\ncaf\xe9\n")
    result = cli("translate", "-m", tiny, folder, "-o", tmp_path / "out", "--beam=1", "-q")
    assert result.exit_code == 1
    assert names(tmp_path / "out") == names(folder) - {"bad.xlf", "bad.txt"}
    for name in ("cat.png", "data.json"):
        assert (tmp_path / "out" / name).read_bytes() == (folder / name).read_bytes()
    for text in ("bad.xlf, line 2", "bad.txt, line 2", "data.json: copied untranslated"):
        assert text in result.stderr
    count = result.stderr.count("Warning: ")
    last = result.stderr.splitlines()[-1]
    assert last.startswith(f"8 of 12 files translated, 2 copied, 2 skipped, {count} warning")


def test_small_files_share_batches_and_warnings_name_their_lines(tmp_path, caplog):
    for number in range(20):
        write(tmp_path / "in" / f"{number}.txt", ["Go", f"it is dog {number}"])
        write(tmp_path / "in" / f"{number}.md", ["# Go", "", f"it is cat {number}"])
    translator = scripted()
    jobs = plan_jobs([tmp_path / "in"], str(tmp_path / "out"), tmp_path / "model")
    tally = Runner(translator, Style(), lambda _: None).run(jobs)
    assert (translator.engine.calls, tally.warnings) == (2, 40)
    assert "7.txt, line 2: the translation is the same" in caplog.text
    assert "7.md, line 3: the translation is the same" in caplog.text
    assert all(job.source.read_bytes() == job.target.read_bytes() for job in jobs)


def test_json_gives_an_object_for_each_text_of_a_document(tiny, tmp_path):
    path = write(tmp_path / "a.md", ["# red dog", "", "old *cat*", "eats"])
    lines = cli("translate", "-m", tiny, path, "--json").stdout.splitlines()
    assert [json.loads(line)["source"] for line in lines] == ["red dog", "old *cat* eats"]
