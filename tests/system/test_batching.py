"""Waiting requests are merged where that is safe, and no client can tell."""

from collections.abc import Iterator, Sequence

import numpy as np
import pytest

from harness.load import under_load
from harness.models import write_folder
from harness.places import MODELS
from harness.process import Serve, Server, serving
from harness.protocol import DTYPES, Reply, Tensors, fp32, int64

SAME_ROWS = "(float[batch,3] input0) => (float[batch,3] output0) { output0 = Neg(input0) }"
# Looks independent on positive inputs, and drops the rows whose sum is below -1000.
RARELY_FILTERED = """(float[batch,3] input0) => (float[batch,3] output0)
    <float least = {-1000}, int64[1] axes = {1}> {
    sums = ReduceSum<keepdims = 0>(input0, axes)
    keep = Greater(sums, least)
    output0 = Compress<axis = 0>(input0, keep)
}"""


@pytest.fixture(scope="module")
def proved(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Server]:
    """Each model batches or not as its proof or its own settings say."""
    repository = tmp_path_factory.mktemp("models")
    write_folder(repository / "never", SAME_ROWS, {"batching": "off"})
    write_folder(repository / "four_rows", SAME_ROWS, {"batching": "on", "max_batch": 4})
    write_folder(repository / "rarely_filtered", RARELY_FILTERED, {"batching": "on"})
    with serving(repository, *MODELS.glob("rows_*")) as server:
        yield server


@pytest.fixture(scope="module")
def forced() -> Iterator[Server]:
    """Batching is on whether or not this machine finds it faster."""
    others = (MODELS / name for name in ["gather", "optional_bias", "zipmap_int"])
    with serving(*MODELS.glob("identity_*"), *others, "--batching", "on") as server:
        yield server


def distinct_rows(count: int, most_rows: int = 3) -> list[Tensors]:
    random = np.random.default_rng(0)
    return [{"input0": fp32(random.random((1 + i % most_rows, 3)))} for i in range(count)]


def merged(server: Server, model: str, requests: Sequence[Tensors]) -> tuple[list[Reply], int]:
    """The replies to requests that waited together, and how many runs succeeded for them."""
    before = server.stats(model)["execution_count"]
    replies = server.infer_together(model, requests)
    return replies, server.stats(model)["execution_count"] - before - 1  # less the blocker's


def check_same_as_alone(
    server: Server, model: str, requests: Sequence[Tensors], replies: Sequence[Reply]
) -> None:
    for inputs, reply in zip(requests, replies, strict=True):
        assert reply.json() == server.infer(model, inputs).json()


def test_independent_rows_are_merged_with_no_settings(proved: Server) -> None:
    requests = distinct_rows(12)

    replies, runs = merged(proved, "rows_independent", requests)

    assert runs == 1
    for inputs, reply in zip(requests, replies, strict=True):
        powers = np.exp(inputs["input0"])
        np.testing.assert_allclose(reply.output(), powers / powers.sum(1, keepdims=True), 1e-5)


@pytest.mark.parametrize("model", ["rows_coupled", "rows_filtered", "never"])
def test_other_models_are_never_merged(proved: Server, model: str) -> None:
    # Every row passes the filter, so only the proof at load can have kept these apart.
    requests = [{"input0": inputs["input0"] + 1} for inputs in distinct_rows(8)]

    replies, runs = merged(proved, model, requests)

    assert runs == len(requests)
    check_same_as_alone(proved, model, requests, replies)


def test_a_run_holds_at_most_max_batch_rows(proved: Server) -> None:
    _, runs = merged(proved, "four_rows", distinct_rows(10, most_rows=1))
    assert runs == 3


def test_a_request_over_max_batch_runs_whole(proved: Server) -> None:
    assert proved.infer("four_rows", {"input0": fp32([[1, 2, 3]] * 9)}).output().shape == (9, 3)


def test_a_merged_run_that_loses_rows_is_not_shared_out(proved: Server) -> None:
    requests = [{"input0": fp32([[value] * 3])} for value in (1, -5000, 3)]

    replies = proved.infer_together("rarely_filtered", requests)

    assert [reply.output().tolist() for reply in replies] == [[[1, 1, 1]], [], [[3, 3, 3]]]


@pytest.mark.parametrize("datatype", DTYPES)
def test_any_rows_of_any_datatype_come_back_as_they_do_alone(forced: Server, datatype: str) -> None:
    random = np.random.default_rng(list(datatype.encode()))
    rows = [random.integers(0, 100, random.integers(1, 6)) for _ in range(6)]
    if datatype == "BYTES":
        rows = [np.array([b"x" * size for size in sizes], object) for sizes in rows]
    requests = [{"input0": values.astype(DTYPES[datatype])} for values in rows]
    model = f"identity_{datatype.lower()}"

    replies, runs = merged(forced, model, requests)

    assert runs < len(requests)
    check_same_as_alone(forced, model, requests, replies)


def test_only_equal_shapes_are_merged(forced: Server) -> None:
    requests = [{"input0": fp32([[i] * (2 + i % 2)])} for i in range(8)]

    replies, runs = merged(forced, "identity_matrix", requests)

    assert runs == 2
    check_same_as_alone(forced, "identity_matrix", requests, replies)


def test_strings_are_split_at_the_right_places(forced: Server) -> None:
    requests = [{"input0": np.array([b"x" * i, b"\0"][: 1 + i % 2], object)} for i in range(6)]

    replies, runs = merged(forced, "identity_bytes", requests)

    assert runs == 1
    check_same_as_alone(forced, "identity_bytes", requests, replies)


def test_maps_stay_with_their_requests(forced: Server) -> None:
    requests = [{"input0": fp32([[i, -1]] * i)} for i in (1, 2, 3)]
    replies = forced.infer_together("zipmap_int", requests)
    assert [len(reply.outputs()["probabilities"]) for reply in replies] == [1, 2, 3]
    check_same_as_alone(forced, "zipmap_int", requests, replies)


def test_an_optional_input_applies_to_its_own_request_only(forced: Server) -> None:
    rows = {"input0": fp32([[0, 0], [0, 0]])}
    requests = [rows, rows | {"bias": fp32([1, 2])}, rows | {"bias": fp32([3, 4])}, rows]

    replies = forced.infer_together("optional_bias", requests)

    assert [r.output()[0].tolist() for r in replies] == [[10, 20], [1, 2], [3, 4], [10, 20]]


def test_one_bad_request_fails_alone(forced: Server) -> None:
    requests = [{"indices": int64([index])} for index in (0, 1, 99, 3)]

    first, second, bad, last = forced.infer_together("gather", requests)

    bad.error(400, "99")
    assert [r.output().tolist() for r in (first, second, last)] == [[[0, 1]], [[2, 3]], [[6, 7]]]


def test_concurrent_clients_each_get_their_own_rows(serve: Serve) -> None:
    server = serve(MODELS / "identity_matrix", "--batching", "on", "--instances", 2)

    with under_load(server, clients=16) as load:
        load.wait_for_answers(1500)

    assert (load.refused, load.dropped) == ([], [])
    stats = server.stats("identity_matrix")
    assert stats["inference_stats"]["success"]["count"] == len(load.answered)
