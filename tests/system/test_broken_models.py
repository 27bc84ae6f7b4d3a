"""A model that cannot load is refused for its own true cause, and harms no other."""

import json
from collections.abc import Iterator
from pathlib import Path

import pytest

from harness.models import VECTOR, adder, write_folder
from harness.places import DATA, MODELS
from harness.process import Server, run, serving
from harness.protocol import Json, Request

BROKEN = DATA / "broken-models"
CAUSES = {c["name"]: c["cause"] for c in json.loads((DATA / "broken-models.json").read_text())}


def causes_in(text: str) -> list[str]:
    """The models whose causes the text gives. Other words may stand between a cause's own."""

    def gives(cause: str) -> bool:
        words = iter(text.split())
        return all(any(said.startswith(word) for said in words) for word in cause.split())

    return [name for name, cause in CAUSES.items() if gives(cause)]


def line_about(model: str, log: str) -> str:
    return next(line for line in log.splitlines() if f"model '{model}'" in line)


@pytest.fixture(scope="module")
def mixed() -> Iterator[Server]:
    with serving(BROKEN, MODELS / "identity_fp32") as server:
        yield server


@pytest.mark.parametrize("model", CAUSES)
def test_the_cause_is_in_the_index_the_log_and_the_reply(mixed: Server, model: str) -> None:
    entry = mixed.index()[model]
    assert entry["state"] == "UNAVAILABLE"
    assert causes_in(entry["reason"]) == [model]
    assert causes_in(line_about(model, mixed.log)) == [model]
    assert causes_in(mixed.infer(model, VECTOR).error(503)) == [model]
    assert mixed.get(f"/v2/models/{model}/ready").status == 503
    assert mixed.metrics().values("inferd_model_ready", model=model) == [0]


def test_the_server_stays_unready_while_the_good_model_answers(mixed: Server) -> None:
    assert mixed.get("/v2/health/live").status == 200
    assert mixed.get("/v2/health/ready").status == 503
    assert mixed.infer("identity_fp32", VECTOR).status == 200

    ready = mixed.post("/v2/repository/index", Request(b'{"ready":true}')).json()
    assert [entry["name"] for entry in ready] == ["identity_fp32"]


def test_when_none_loads_the_server_exits_with_every_cause() -> None:
    result = run("serve", "--port", 0, BROKEN)

    assert result.returncode == 1
    for model in CAUSES:
        assert causes_in(line_about(model, result.stderr)) == [model]


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"instanses": 2}, "did you mean 'instances'"),
        ({"instances": 0}, "minimum"),
        ({"note": "x" * 1001}, "1000 bytes"),
        ({"image": {"std": [1, 0, 1]}}, "'std'"),
    ],
)
def test_wrong_settings_fail_the_model(tmp_path: Path, settings: Json, cause: str) -> None:
    result = run("serve", "--port", 0, write_folder(tmp_path / "model", adder(), settings))

    assert result.returncode == 1
    assert "inferd.json" in result.stderr
    assert cause in result.stderr
