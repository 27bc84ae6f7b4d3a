"""`inferd inspect --profile` shows where a model's time goes."""

import json
import re
from pathlib import Path

import pytest

from harness.ensembles import write_chain
from harness.models import CONVOLUTIONS, adder, write_folder
from harness.places import EXAMPLES, MODELS
from harness.process import run
from harness.protocol import Json
from harness.providers import Provider


def profile(*arguments: object) -> Json:
    result = run("inspect", "--profile", "--json", *arguments)
    assert result.returncode == 0, result.stderr
    found: Json = json.loads(result.stdout)["profile"]
    return found


def calls(found: Json) -> dict[str, float]:
    return {each["operator"]: each["calls"] for each in found["operators"]}


def test_the_table_follows_the_usual_report() -> None:
    result = run("inspect", "--profile", EXAMPLES / "models/backdrop")

    assert result.returncode == 0
    usual, table = result.stdout.split("Time by operator")
    assert "Inputs" in usual
    shares = [float(share) for share in re.findall(r"^ +([\d.]+)% ", table, re.MULTILINE)]
    assert shares == sorted(shares, reverse=True)
    assert sum(shares) == pytest.approx(100, abs=2)


def test_operators_are_counted_for_each_run(tmp_path: Path) -> None:
    graph = "(float[n,4] x) => (float[n,4] y) { a = Sin(x)\n b = Cos(a)\n y = Sin(b) }"

    found = profile(write_folder(tmp_path / "waves", graph))

    assert calls(found) == {"Sin": 2, "Cos": 1}
    assert (found["shapes"], found["samples"]) == ({"x": [1, 4]}, "made-up inputs")


def test_samples_are_run_and_a_loops_body_counts_once(tmp_path: Path) -> None:
    trips = {"name": "trips", "datatype": "INT64", "shape": [1], "data": [7]}
    (tmp_path / "seven.json").write_text(json.dumps({"inputs": [trips]}))

    found = profile(MODELS / "slow_loop", "--samples", tmp_path)

    assert calls(found)["Loop"] == 1
    assert max(calls(found).values()) % 7 == 0
    spent = sum(each["milliseconds"] for each in found["operators"])
    assert spent <= 1.01 * found["traced_milliseconds"]


def test_a_pipeline_has_its_steps_profiled(tmp_path: Path) -> None:
    for name in ["first", "second"]:
        write_folder(tmp_path / name, adder(1))
    write_chain(tmp_path / "chain", "first", "second")

    steps = profile(tmp_path / "chain")["steps"]

    assert [(step["model"], calls(step["profile"])) for step in steps] == [
        ("first", {"Add": 1}),
        ("second", {"Add": 1}),
    ]


def test_a_model_that_fails_on_made_up_inputs_asks_for_samples(tmp_path: Path) -> None:
    graph = "(int64[1] i) => (float[1] y) <float[1] only = {5}> { y = Gather(only, i) }"

    result = run("inspect", "--profile", write_folder(tmp_path / "picky", graph))

    assert result.returncode == 1
    assert "Inputs" in result.stdout
    assert "name real ones with --samples" in result.stderr


def test_a_models_settings_cannot_have_a_trace_written(tmp_path: Path) -> None:
    asked = {"session.profile_prefix": str(tmp_path / "trace"), "session.profile_runs": "1"}

    result = run("inspect", write_folder(tmp_path / "m", adder(), {"provider_options": asked}))

    assert result.returncode == 1
    assert [path.name for path in tmp_path.iterdir()] == ["m"]


def test_a_gpus_runs_are_traced_too(gpu: Provider, tmp_path: Path) -> None:
    result = gpu.run("inspect", "--profile", "--json", write_folder(tmp_path / "m", CONVOLUTIONS))

    assert result.returncode == 0, result.stderr
    found = json.loads(result.stdout)["profile"]
    assert found["device"] != "cpu"
    assert sum(count for name, count in calls(found).items() if "Conv" in name) == 2
