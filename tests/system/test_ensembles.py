"""Requests to Triton's ensembles. test_pipelines.py has their loading."""

import json
import shutil
import subprocess
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
import tritonclient.http as triton
from tritonclient.utils import InferenceServerException, np_to_triton_dtype

from harness.client import model_path
from harness.ensemble_repository import IMAGES, TRIPS, write_repository
from harness.ensembles import step, write_ensemble
from harness.ledger import MIB, charged, wait_until_nothing_is_charged
from harness.models import (
    ENDLESS_TRIPS,
    FATAL_DIVISION,
    FEW_TRIPS,
    VECTOR,
    division,
    division_traps,
)
from harness.places import EXAMPLES, FATAL_MODELS, MODELS, program
from harness.process import Serve, Server, serving
from harness.protocol import Reply, Request, fp32, inference, int64
from harness.waiting import PATIENCE, wait_for


@pytest.fixture(scope="module")
def repository(tmp_path_factory: pytest.TempPathFactory) -> Path:
    write_repository(root := tmp_path_factory.mktemp("ensembles"))
    return root


@pytest.fixture(scope="module")
def shared(repository: Path) -> Iterator[Server]:
    with serving(repository, "--queue-bytes", "16MiB", "--queue-limit", "32") as server:
        assert server.is_ready()
        yield server


@pytest.fixture
def server(shared: Server) -> Iterator[Server]:
    """Whatever a test has done, no tensor may be left."""
    yield shared
    wait_until_nothing_is_charged(shared)
    wait_for(lambda: shared.metrics().total("inferd_arena_bytes") == 0, "empty arenas")


@pytest.fixture
def client(server: Server) -> Iterator[triton.InferenceServerClient]:
    with triton.InferenceServerClient(server.address) as connected:
        yield connected


def triton_input(name: str, array: np.ndarray, binary: bool = True) -> triton.InferInput:
    made = triton.InferInput(name, list(array.shape), np_to_triton_dtype(array.dtype))
    return made.set_data_from_numpy(array, binary_data=binary)


def successes(server: Server, model: str) -> int:
    return int(server.stats(model)["inference_stats"]["success"]["count"])


@pytest.mark.parametrize("binary", [True, False])
def test_tritons_client_runs_one(client: triton.InferenceServerClient, binary: bool) -> None:
    result = client.infer("classifier", [triton_input("IMAGE", IMAGES, binary)], request_id="7")

    assert result.as_numpy("CLASSES").tolist() == (IMAGES * -0.5).tolist()
    assert result.as_numpy("TOTAL").tolist() == [[10], [30]]
    head = result.get_response()
    assert (head["model_name"], head["model_version"], head["id"]) == ("classifier", "1", "7")
    with pytest.raises(InferenceServerException, match="max_batch_size is 8"):
        client.infer("classifier", [triton_input("IMAGE", np.zeros((9, 4), np.uint8))])


def test_metadata_and_config_are_tritons(client: triton.InferenceServerClient) -> None:
    metadata, config = (
        client.get_model_metadata("classifier"),
        client.get_model_config("classifier"),
    )

    assert metadata["platform"] == config["platform"] == "ensemble"
    assert metadata["inputs"] == [{"name": "IMAGE", "datatype": "UINT8", "shape": [-1, 4]}]
    assert metadata["steps"] == [{"model": name, "version": "1"} for name in ("score", "scale")]
    assert (config["max_batch_size"], config["input"][0]["dims"]) == (8, [4])
    assert config["ensemble_scheduling"]["step"][0] == {
        "model_name": "score",
        "model_version": -1,
        "input_map": {"x": "preprocessed"},
        "output_map": {"scores": "CLASSES", "total": "TOTAL"},
    }
    assert client.is_model_ready("classifier", "1")
    ready = {"name": "classifier", "version": "1", "state": "READY"}
    assert ready in client.get_model_repository_index()


def test_perf_analyzer_reports_on_each_step(server: Server) -> None:
    brief = ["--measurement-interval", "50", "--stability-percentage", "999"]
    report = subprocess.run(
        [program("perf_analyzer"), "-u", server.address, "-m", "relabelled", "-b", "2", *brief],
        check=True,
        capture_output=True,
        text=True,
        timeout=PATIENCE,
    )
    for model in "classifier", "scale", "score":
        assert f"{model}, version: " in report.stdout


def test_an_output_with_no_labels_takes_its_steps(client: triton.InferenceServerClient) -> None:
    best = [triton.InferRequestedOutput(name, class_count=1) for name in ("TOTAL", "CLASSES")]
    for model in "classifier", "relabelled":
        result = client.infer(model, [triton_input("IMAGE", IMAGES)], outputs=best)
        assert result.as_numpy("CLASSES").tolist() == [[b"-1.000000:1:bee"], [b"-0.000000:0:ant"]]
    assert result.as_numpy("TOTAL").tolist() == [[b"10.000000:0:sum"], [b"30.000000:0:sum"]]


def test_chains_nest(server: Server) -> None:
    assert server.infer("chain", VECTOR).output().tolist() == [13.5, 10]
    assert server.infer("nested", VECTOR).output().tolist() == [35.5, 32]
    assert server.infer("nested", {"input0": fp32([])}).output().shape == (0,)


def test_tensors_fan_out_and_in(server: Server) -> None:
    large = np.arange(200_000, dtype=np.float32)
    outputs = server.infer("diamond", {"input0": large}, binary=True).outputs()
    assert list(outputs) == ["difference", "left", "input0"]
    assert np.array_equal(outputs["difference"], np.full_like(large, 9))
    assert np.array_equal(outputs["left"], large + 1)
    assert np.array_equal(outputs["input0"], large)


def test_steps_that_feed_no_requested_output_are_skipped(server: Server) -> None:
    models = ["one", "ten", "subtract"]
    before = [successes(server, model) for model in models]
    assert server.infer("diamond", VECTOR, outputs=[{"name": "left"}]).output()[0] == 2.5
    assert server.infer("diamond", VECTOR, outputs=[{"name": "input0"}]).output()[0] == 1.5
    assert [successes(server, m) - n for m, n in zip(models, before, strict=True)] == [1, 0, 0]


def test_strings_are_passed_on(server: Server) -> None:
    texts = np.array([b"", "h\u00e9".encode(), b"x" * 100_000], object)
    assert server.infer("strings", {"input0": texts}, binary=True).output().tolist() == list(texts)


def test_an_optional_input_may_be_left_out(server: Server) -> None:
    row, bias = {"input0": fp32([[1, 2]])}, {"bias": fp32([3, 3])}
    assert server.infer("optional", row).output().tolist() == [[11, 22]]
    assert server.infer("optional", row | bias).output().tolist() == [[4, 5]]
    server.infer("optional", bias).error(400, "step 1 ('optional_bias')", "'input0'", "required")


def test_an_axis_of_one_is_added_or_removed(server: Server) -> None:
    row = fp32([1, 2, 3, 4])
    assert server.infer("unbatched", {"input0": row}).output().tolist() == [1, 16, 81, 256]
    assert server.infer("batched", {"input0": row[None]}).output().tolist() == [[1, 16, 81, 256]]
    server.infer("batched", {"input0": np.stack([row, row])}).error(
        400, "in ensemble 'batched': step 2 ('one_row')", "[2,4]", "takes [4]"
    )


def test_many_rows_come_back_in_order(server: Server) -> None:
    rows = np.arange(80_000, dtype=np.float32).reshape(-1, 4)
    totals = server.infer("totals", {"input0": rows}, binary=True).output()
    assert np.array_equal(totals, rows.sum(1, keepdims=True))


def test_a_step_is_batched_with_direct_callers_of_more_outputs(server: Server) -> None:
    rows = [fp32([[n, 1, 2, 3]]) for n in range(6)]
    before = server.stats("bare_score")["execution_count"]
    with server.paused():
        calls = server.fill_queue("bare_score", [{"x": rows[0]}])
        for n, row in enumerate(rows):
            model, name = ("bare_score", "x") if n % 2 else ("totals", "input0")
            calls.append(server.begin_infer(model, {name: row}))
            server.wait_for_queue("bare_score", n + 1)
    replies = [call.finish().outputs() for call in calls][1:]

    assert [reply["output0"].tolist() for reply in replies[::2]] == [[[6]], [[8]], [[10]]]
    assert [reply["total"].tolist() for reply in replies[1::2]] == [[7], [9], [11]]
    assert server.stats("bare_score")["execution_count"] - before == 2


def test_a_branch_goes_on_beside_a_slow_one_and_stops_with_its_client(server: Server) -> None:
    before = successes(server, "ten")
    call = server.begin_infer("beside", VECTOR | ENDLESS_TRIPS)
    wait_for(lambda: successes(server, "ten") > before, "the second step of the quick branch")
    call.close()

    for model in "beside", "slow_loop":
        labels = {"model": model, "reason": "cancelled"}
        wait_for(lambda: server.metrics().total("inferd_request_errors_total", **labels), model)  # noqa: B023
    assert server.infer("beside", VECTOR | FEW_TRIPS).outputs()["output0"].tolist() == [12.5, 9]


def test_max_inflight_requests_keeps_the_rest_out_of_the_queue(server: Server) -> None:
    with server.paused():
        calls = [server.begin_infer("capped", {"input0": fp32([n] * (n + 1))}) for n in range(34)]
        server.catch_up()
        assert server.metrics().total("inferd_queue_length", model="one") <= 2
        server.infer("capped", VECTOR).error(503, "max_inflight_requests")
        for call in calls[:5]:
            call.close()
    assert [call.finish().output()[0] for call in calls[5:]] == list(range(6, 35))


def test_a_timeout_passes_to_every_step(server: Server) -> None:
    with server.paused():
        blockers = [server.fill_queue(model, [VECTOR])[0] for model in ("one", "ten")]
        server.infer("diamond", VECTOR, parameters={"timeout": 20_000}).error(
            504, "in ensemble 'diamond'", "20 ms"
        )
        assert server.metrics().total("inferd_queue_length") == 0
    assert [call.finish().status for call in blockers] == [200, 200]
    assert server.infer("diamond", VECTOR).status == 200


def test_a_full_queue_refuses_before_any_step_is_run(server: Server) -> None:
    before = server.stats("one")["execution_count"]
    with server.paused():
        calls = server.fill_queue("ten", [VECTOR] * 33)
        server.infer("chain", VECTOR).error(503, "step 2 ('ten')", "queue is full")
    assert {call.finish().status for call in calls} == {200}
    assert server.stats("one")["execution_count"] == before


def test_statistics_cover_the_ensemble_and_its_steps(server: Server) -> None:
    def counts(model: str) -> np.ndarray:
        stats = server.stats(model)
        times = stats["inference_stats"]
        requests = times["success"]["count"], times["queue"]["count"]
        runs = stats["inference_count"], stats["execution_count"]
        return np.array([*runs, *requests, times["compute_infer"]["ns"]])

    models = ["relabelled", "classifier", "scale", "score"]
    before = {model: counts(model) for model in models}
    reply = server.infer("relabelled", {"IMAGE": IMAGES})
    grown = {model: (counts(model) - before[model]).tolist() for model in models}

    assert [grown[model][:4] for model in models] == [[2, 1, 1, 1]] * 4
    assert grown["relabelled"][4] == grown["classifier"][4] == grown["scale"][4] + grown["score"][4]
    assert "run;dur=" in reply.headers["Server-Timing"]
    metrics = server.metrics()
    assert metrics.total("nv_inference_request_success_total", model="relabelled") > 0
    assert metrics.total("inferd_model_ready", model="relabelled") == 1


def test_inner_tensors_are_charged_and_a_burst_waits_for_room(server: Server) -> None:
    size = {"size": int64([MIB])}  # of floats
    assert server.infer("swelling", size).output().tolist() == [4 * MIB]
    with server.paused():
        calls = [server.begin_infer("swelling", size) for _ in range(8)]
        server.catch_up()
        # A step's input, its output and the copy of that. All five tensors would not fit.
        assert 12 * MIB <= charged(server, "queue-bytes") < 13 * MIB
    assert [call.finish().output()[0] for call in calls] == [4 * MIB] * 8
    assert server.infer("swelling", {"size": int64([6 * MIB])}).status == 200


def burst(server: Server, model: str, count: int, floats: int) -> list[Reply]:
    with server.paused():
        calls = [server.begin_infer(model, {"size": int64([floats])}) for _ in range(count)]
        server.catch_up()
    return [call.finish() for call in calls]


@pytest.mark.parametrize("model", ["swelling", "swelling_capped", "swelling_within"])
def test_a_burst_of_unforeseen_size_waits_between_steps(server: Server, model: str) -> None:
    assert server.infer(model, {"size": int64([1])}).status == 200
    assert [reply.output()[0] for reply in burst(server, model, 5, MIB)] == [4 * MIB] * 5


def test_outputs_do_not_pile_up_where_too_little_was_foreseen(server: Server) -> None:
    assert server.infer("swelling", {"size": int64([10_000])}).status == 200
    replies = burst(server, "swelling", 10, 2 * MIB)
    refused = [reply for reply in replies if reply.status != 200]
    assert 5 <= len(refused) <= 8
    for reply in refused:
        reply.error(503, "in ensemble 'swelling'", "--queue-bytes")


def test_direct_callers_who_wait_for_its_room_do_not_hold_it_up(server: Server) -> None:
    size = {"size": int64([MIB])}
    assert server.infer("swelling", size).status == 200
    with server.paused():
        direct = server.fill_queue("grow", [inference({"size": int64([3 * MIB])}, binary=True)] * 3)
        call = server.begin_infer("swelling", size)
        server.catch_up()
    with ThreadPoolExecutor() as readers:
        replies = list(readers.map(lambda each: each.finish(), [call, *direct]))
    assert [reply.status for reply in replies] == [200] * 4


def test_one_that_holds_a_gate_is_refused_rather_than_wait_for_room(server: Server) -> None:
    assert server.infer("swelling_within_cap", {"size": int64([10_000])}).status == 200
    # The second has room and waits at the gate, so the first would wait for it in vain.
    first, second = burst(server, "swelling_within_cap", 2, 3 * MIB)
    first.error(503, "step 1 ('grow')", "--queue-bytes")
    assert second.output()[0] == 12 * MIB


def test_a_step_that_runs_in_parts_does_not_wait_for_its_own_request(server: Server) -> None:
    reply = server.infer("swelling_rows", {"size": int64([32768, 64])})
    assert reply.output().tolist() == [[2 * MIB]]
    assert server.stats("slow_rows")["execution_count"] > 1


def test_a_photo_and_a_text_are_refused(server: Server) -> None:
    text = Request(b'{"text": "hello"}', {"Content-Type": "application/json"})
    server.post(model_path("strings", "embed"), text).error(400, "takes no")
    photo = Request((EXAMPLES / "product.jpg").read_bytes())
    for task in "classify", "embed", "cutout", "transform":
        server.post(model_path("classifier", task), photo).error(400, "ensemble", "/infer")


def test_it_takes_records(server: Server) -> None:
    rows = Request(b'{"instances": [[1, 2, 3, 4], [5, 6, 7, 8]]}')
    assert server.post("/v1/models/totals:predict", rows).json() == {"predictions": [[10], [26]]}


def test_shutting_down_ends_its_steps(serve: Serve, repository: Path) -> None:
    server = serve(repository / "beside", "--drain-timeout", "50ms")
    calls = [server.begin_infer("beside", VECTOR | ENDLESS_TRIPS) for _ in range(3)]
    wait_for(lambda: successes(server, "ten") == 3, "the quick branches")
    assert server.stop() == 0
    assert [call.finish().status for call in calls] == [503] * 3


def test_its_example_works(server: Server) -> None:
    [form] = server.get(model_path("classifier", "example")).json()["inputs"]
    request = {"inputs": [form | {"data": [form["fill"]] * 4}]}
    assert server.infer("classifier", Request(json.dumps(request).encode())).status == 200


@division_traps
def test_a_crash_and_a_deadline_are_as_for_a_direct_caller(serve: Serve, tmp_path: Path) -> None:
    shutil.copytree(FATAL_MODELS / "int_div", tmp_path / "int_div")
    shutil.copytree(MODELS / "slow_loop", tmp_path / "slow_loop")
    pair = dict.fromkeys("ab", "INT32 [-1]")
    write_ensemble(
        tmp_path / "twice",
        step("int_div", {"a": "a", "b": "b"}, {"y": "once"}),
        step("int_div", {"a": "once", "b": "b"}, {"y": "twice"}),
        inputs=pair,
        outputs={"twice": "INT32 [-1]"},
    )
    slow = step("slow_loop", {"trips": "trips"}, {"count": "slow"})
    write_ensemble(tmp_path / "slow", slow, inputs=TRIPS, outputs={"slow": "INT64 [1]"})
    server = serve(tmp_path)
    server.infer("twice", FATAL_DIVISION).error(500, "'twice': step 1 ('int_div')", "crashed")
    assert server.infer("twice", division(100, 5)).output().tolist() == [4]

    server = serve(tmp_path / "slow", "--timeout", "300ms")
    server.infer("slow", ENDLESS_TRIPS).error(504, "--timeout")
    for model in "slow", "slow_loop":
        assert server.metrics().total("inferd_request_errors_total", model=model, reason="deadline")
    wait_for(lambda: server.infer("slow", FEW_TRIPS).status == 200, "the step to be free")
