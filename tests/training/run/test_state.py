import json
from dataclasses import asdict, replace

import safetensors.torch
from safetensors import safe_open
from support import FIXTURES

from nmt.training.plan.settings import Plan
from nmt.training.run.state import read_state


def stored_json(path):
    with safe_open(path, framework="pt") as file:
        return json.loads(file.metadata()["run"])


def test_a_run_saved_before_a_setting_existed_gets_its_default(tiny, tmp_path):
    stored = stored_json(tiny / "run/state.safetensors")
    del stored["plan"]["joining"], stored["history"]["decodings"]
    safetensors.torch.save_file({}, tmp_path / "state", {"run": json.dumps(stored)})
    plan = read_state(tiny / "run/state.safetensors").plan
    assert read_state(tmp_path / "state").plan == replace(plan, joining=Plan.joining)


def test_the_migration_of_version_2_loses_no_value():
    path = FIXTURES / "format-2/finished/run/state.safetensors"
    old, new = stored_json(path), read_state(path)
    assert asdict(new.spent) == {unit: old[unit] for unit in ("steps", "epochs", "seconds")}
    assert new.inputs.identity == old["identity"] | {"--both-ways": None, "--mono": None}
    assert new.inputs.signature == old["stamp"]
    del old["best"]["merit"]  # which every session finds again
    assert asdict(new.history.best).items() >= old["best"].items()
    assert new.history.validated_step == old["validated_step"]
    assert new.history.schedule_best_score == old["schedule"]["peak"]
    assert asdict(new.position) == old["position"]
    assert asdict(new.plan).items() >= old["plan"].items()
    assert asdict(new.kept_config.decoding).items() >= old["config"]["decoding"].items()
