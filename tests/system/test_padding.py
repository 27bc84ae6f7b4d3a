"""Requests of different lengths in one batch."""

from pathlib import Path

import numpy as np
import pytest

from harness.models import write_folder
from harness.process import Serve, run
from harness.protocol import Json, fp32

# Zeros after the end change neither output's kept part.
SUMS = """(float[batch, length, 2] x) => (float[batch, length, 2] running, float[batch, 2] total) {
    axis = Constant<value = int64 {1}>()
    axes = Constant<value = int64[1] {1}>()
    running = CumSum(x, axis)
    total = ReduceSum<keepdims = 0>(x, axes)
}"""


def padded(folder: Path, rule: Json, **settings: object) -> Path:
    return write_folder(folder / "m", SUMS, {"padding": {"inputs": {"x": rule}}, **settings})


def test_each_gets_its_unbatched_answer(serve: Serve, tmp_path: Path) -> None:
    server = serve(padded(tmp_path, {"axis": 1, "value": 0}))
    random = np.random.default_rng(0)
    inputs = [fp32(random.integers(1, 9, (1 + n % 2, 3000 + n, 2))) for n in range(6)]

    replies = server.infer_together("m", [{"x": x} for x in inputs])

    for x, reply in zip(inputs, replies, strict=True):
        assert np.array_equal(reply.outputs()["running"], x.cumsum(1))
        assert np.array_equal(reply.outputs()["total"], x.sum(1))
    assert server.stats("m")["execution_count"] == 2


def test_very_different_lengths_run_apart(serve: Serve, tmp_path: Path) -> None:
    server = serve(padded(tmp_path, {}))
    server.infer_together("m", [{"x": np.ones((1, n, 2), "f4")} for n in (2, 200, 2, 200)])
    assert server.stats("m")["execution_count"] == 3


def test_the_proof_catches_padding_that_matters(tmp_path: Path) -> None:
    assert "Batching is off: merging" in run("inspect", padded(tmp_path, {"value": 1})).stdout


@pytest.mark.parametrize(
    ("rule", "cause"), [({"axis": 2}, "dynamic"), ({"axis": 0}, "dynamic"), ({"axs": 1}, "'axis'")]
)
def test_a_wrong_rule_is_named(tmp_path: Path, rule: Json, cause: str) -> None:
    result = run("inspect", padded(tmp_path, rule))
    assert result.returncode == 1
    assert cause in result.stderr
