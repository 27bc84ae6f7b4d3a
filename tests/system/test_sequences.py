"""Sequences: their state and control inputs, their order, and ensembles with them."""

import json
import subprocess
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import onnxruntime
import pytest
import tritonclient.http as triton
from numpy.testing import assert_allclose

from harness.client import model_path
from harness.ensembles import step, write_ensemble
from harness.models import VECTOR, adder, weights, write_folder
from harness.places import DEPS
from harness.process import Serve, Server, run, serving
from harness.protocol import Reply, Request, fp32, inference, int64
from harness.providers import Provider
from harness.sequences import (
    LASTING,
    TALLY_STATE,
    digit,
    in_sequence,
    marks,
    tally,
    write_stateful,
    write_tally,
)
from harness.waiting import wait_for

CONTROLLED = """(float[n,1] x, int32[n,1] START, float[n,1] END, bool[n,1] READY, uint64[n,1] ID)
    => (int32[n,1] start, float[n,1] end, bool[n,1] ready, uint64[n,1] id) {
    start = Identity(START)
    end = Identity(END)
    ready = Identity(READY)
    id = Identity(ID)
}"""
CONTROLS = """control_input [
    {name: "START" control [{kind: CONTROL_SEQUENCE_START int32_false_true: [5, -7]}]},
    {name: "END" control [{kind: CONTROL_SEQUENCE_END fp32_false_true: [0.5, 2.5f]}]},
    {name: "READY" control [{kind: CONTROL_SEQUENCE_READY bool_false_true: [true, false]}]},
    {name: "ID" control [{kind: CONTROL_SEQUENCE_CORRID data_type: TYPE_UINT64}]}]"""
LARGEST_IDS = {"int32": 2**31 - 1, "uint32": 2**32 - 1, "int64": 2**63 - 1}
DIARY = """(string[1] word, string[1] ID, string[m] before) => (string[k] after, string[1] id) {
    after = Concat<axis = 0>(before, word)
    id = Identity(ID)
}"""
DIARY_STATE = """
    control_input {name: "ID" control {kind: CONTROL_SEQUENCE_CORRID data_type: TYPE_STRING}}
    state {input_name: "before" output_name: "after" data_type: TYPE_STRING dims: -1
           initial_state {name: "none" data_type: TYPE_STRING dims: 0 zero_data: true}}"""
LSTM = f"""(float[n,t,3] x, float[n,1,4] h, float[n,1,4] c)
    => (float[n,t,4] y, float[n,1,4] hn, float[n,1,4] cn)
    <{weights("W", 1, 16, 3)}, {weights("R", 1, 16, 4)}, int64[1] one = {{1}}> {{
    xs = Transpose<perm = [1, 0, 2]>(x)
    hs = Transpose<perm = [1, 0, 2]>(h)
    cs = Transpose<perm = [1, 0, 2]>(c)
    every, hl, cl = LSTM<hidden_size = 4>(xs, W, R, , , hs, cs)
    ys = Squeeze(every, one)
    y = Transpose<perm = [1, 0, 2]>(ys)
    hn = Transpose<perm = [1, 0, 2]>(hl)
    cn = Transpose<perm = [1, 0, 2]>(cl)
}}"""
LSTM_STATE = " ".join(
    f'state {{input_name: "{name}" output_name: "{name}n" data_type: TYPE_FP32 dims: [1, 4]}}'
    for name in "hc"
)
# Its rows are each other's neighbours in a sum.
MIXER = """(int64[n,1] digit, int64[n,1] before) => (int64[n,1] total, int64[n,1] after) {
    everyone = ReduceSum(digit)
    total = Add(before, everyone)
    after = Identity(total)
}"""
# Fails on what is not below 100.
BOUNDED = """(int64[n,1] input0) => (int64[n,1] output0) <int64 zero = {0}, int64 one = {1},
    int64 limit = {100}> {
    all = Range(zero, limit, one)
    output0 = Gather(all, input0)
}"""
FROM_FILE = 'initial_state {name: "seed" data_type: TYPE_INT64 dims: 1 data_file: "seed"}'
DIGIT, TOTAL = {"digit": "INT64 [1]"}, {"total": "INT64 [1]"}


def write_primed(folder: Path, content: bytes, state: str = FROM_FILE) -> Path:
    (write_tally(folder, state=state) / "initial_state").mkdir()
    (folder / "initial_state/seed").write_bytes(content)
    return folder


def write_tallying(folder: Path, *steps: str) -> Path:
    return write_ensemble(folder, *steps, inputs=DIGIT, outputs=TOTAL, more="max_batch_size: 8")


@pytest.fixture(scope="module")
def repository(tmp_path_factory: pytest.TempPathFactory) -> Path:
    root = tmp_path_factory.mktemp("sequences")
    write_tally(root / "tally", f"{LASTING} direct {{}}")
    write_tally(root / "oldest", f"{LASTING} oldest {{ max_candidate_sequences: 2 }}")
    write_primed(root / "primed", int64([42]).tobytes())
    write_stateful(root / "controlled", CONTROLLED, LASTING + CONTROLS, "max_batch_size: 4")
    for name in LARGEST_IDS:
        controls = LASTING + CONTROLS.replace("UINT64", name.upper())
        write_stateful(
            root / name, CONTROLLED.replace("uint64", name), controls, "max_batch_size: 4"
        )
    write_stateful(
        root / "diary", DIARY, LASTING + DIARY_STATE, 'output {name: "after"} output {name: "id"}'
    )
    write_stateful(root / "lstm", LSTM, f"{LASTING} {LSTM_STATE}")
    write_stateful(root / "mixer", MIXER, f"{LASTING} state {{{TALLY_STATE}}}", "max_batch_size: 8")
    write_folder(root / "bounded", BOUNDED)
    write_folder(root / "plain", adder())
    for name, second in ("pair", "tally"), ("nested_pair", "chain"):
        write_ensemble(
            root / name,
            step("oldest", {"digit": "digit"}, {"total": "first"}),
            step(second, {"digit": "digit"}, {"total": "second"}),
            inputs=DIGIT,
            outputs=dict.fromkeys(["first", "second"], "INT64 [1]"),
            more="max_batch_size: 8",
        )
    write_tallying(
        root / "chain",
        step("bounded", "digit", "a"),
        step("tally", {"digit": "a"}, {"total": "b"}),
        step("bounded", "b", "total"),
    )
    write_tallying(root / "outer", step("chain", {"digit": "digit"}, {"total": "total"}))
    return root


@pytest.fixture(scope="module")
def server(repository: Path) -> Iterator[Server]:
    with serving(repository, "--drain-timeout", "200ms", "--instances", 1) as shared:
        yield shared


def total(reply: Reply) -> int:
    return int(reply.outputs()["total"].item())


def add(server: Server, sequence: object, value: int, flags: str = "", model: str = "tally") -> int:
    return total(server.infer(model, digit(sequence, value, flags)))


@pytest.mark.parametrize("model", ["tally", "oldest"])
def test_each_sequence_has_its_own_state(server: Server, model: str) -> None:
    ids = [7, "7", 2**64 - 1, 2**63 - 1, 'caf\u00e9 \0 "', "x" * 256]
    for n, each in enumerate(ids, 1):
        assert add(server, each, n, "start", model) == n
    for n, each in enumerate(ids, 1):
        assert add(server, each, 0, "", model) == 10 * n
        assert add(server, each, 9, "end", model) == 100 * n + 9
        server.infer(model, digit(each, 1)).error(400, "START flag", model)


def test_a_start_begins_afresh_and_may_also_end(server: Server) -> None:
    assert [add(server, 1, 4, "start"), add(server, 1, 5)] == [4, 45]
    assert [add(server, 1, 6, "start"), add(server, 1, 7)] == [6, 67]
    server.infer("oldest", digit(1, 1)).error(400, "START flag")
    assert add(server, 1, 8, "start end") == 8
    server.infer("tally", digit(1, 1)).error(400, "START flag")


def test_the_highest_version_may_be_named_or_not(server: Server) -> None:
    named = "/v2/models/tally/versions/1/infer"
    assert total(server.post(named, digit(2, 1, "start"))) == 1
    assert add(server, 2, 2) == 12
    assert add(server, 2, 3, "start") == 3
    assert total(server.post(named, digit(2, 4, "end"))) == 34


def test_the_initial_state_may_come_from_a_file(server: Server) -> None:
    assert [add(server, 3, 1, flags, "primed") for flags in ("start", "", "start")] == [
        421,
        4211,
        421,
    ]


def test_control_inputs_take_their_own_values(server: Server) -> None:
    def controls(flags: str) -> list[float]:
        request = in_sequence({"x": fp32([[0]])}, 2**64 - 2, flags)
        return [each.item() for each in server.infer("controlled", request).outputs().values()]

    assert controls("start") == [-7, 0.5, False, 2**64 - 2]
    assert controls("") == [5, 0.5, False, 2**64 - 2]
    assert controls("end") == [5, 2.5, False, 2**64 - 2]
    request = in_sequence({"x": fp32([[0]])}, "text", "start")
    server.infer("controlled", request).error(400, "must be a number", "'ID'")


@pytest.mark.parametrize(("model", "most"), LARGEST_IDS.items())
def test_an_id_must_fit_its_input(server: Server, model: str, most: int) -> None:
    reply = server.infer(model, in_sequence({"x": fp32([[0]])}, most, "start end"))
    assert reply.outputs()["id"].item() == most
    for wrong in (most + 1, -1):
        request = in_sequence({"x": fp32([[0]])}, wrong, "start end")
        server.infer(model, request).error(400, f"from 1 to {most}", model.upper())


def test_a_state_may_grow_hold_strings_and_be_an_output(server: Server) -> None:
    words = [b"one", b"", b"three" * 50_000]
    for n, word in enumerate(words):
        request = in_sequence({"word": np.array([word], object)}, "mine", "" if n else "start")
        outputs = server.infer("diary", request).outputs()
        assert outputs["after"].tolist() == words[: n + 1]
        assert outputs["id"].tolist() == [b"mine"]


ONE = {"digit": int64([[1]])}
BAD_STEPS = {
    "sequence_id": inference(ONE),
    "non-zero": digit(0, 1, "start"),
    "non-empty": digit("", 1, "start"),
    "a whole number or a string": digit(1.5, 1),
    "256 bytes": digit("x" * 257, 1, "start"),
    "'sequence_start' must be": digit(4, 1, sequence_start="yes"),
    "batch-size 1": in_sequence({"digit": int64([[1], [2]])}, 4, "start"),
    "the server fills input 'before'": in_sequence(ONE | {"before": int64([[1]])}, 4, "start"),
    "is a state": inference(ONE, parameters=marks(4), outputs=[{"name": "after"}]),
    "out of data bounds": digit(4, 10, "end"),
}


@pytest.mark.parametrize("mention", BAD_STEPS)
def test_a_bad_step_leaves_the_state_as_it_was(server: Server, mention: str) -> None:
    assert add(server, 4, 3, "start") == 3
    server.infer("tally", BAD_STEPS[mention]).error(400, mention)
    assert add(server, 4, 5, "end") == 35


def test_a_start_that_fails_begins_nothing(server: Server) -> None:
    server.infer("tally", digit(5, 10, "start")).error(400, "out of data bounds")
    server.infer("tally", digit(5, 1)).error(400, "START flag")


@pytest.mark.parametrize("sequence", [7, 0, 1.5, [], "x" * 999])
def test_a_stateless_model_ignores_it_all(server: Server, sequence: object) -> None:
    request = in_sequence(VECTOR, sequence, "end", sequence_start="yes")
    assert server.infer("plain", request).output().tolist() == [1.5, -2]


@pytest.mark.parametrize("model", ["tally", "mixer"])
def test_sequences_share_runs_unless_that_would_mix_them(server: Server, model: str) -> None:
    """Two steps of each wait at once, and some end while others start."""
    with server.paused():
        calls = [
            server.begin_in_order(model, digit(f"crowd {n}", n, flags))
            for flags in ("start", "end")
            for n in range(1, 6)
        ]
        runs = server.stats(model)["execution_count"]
    twice = 11 if model == "tally" else 2
    assert [total(call.finish()) for call in calls] == [
        *range(1, 6),
        *range(twice, 6 * twice, twice),
    ]
    assert (server.stats(model)["execution_count"] - runs < 10) == (model == "tally")


@pytest.mark.parametrize("model", ["tally", "chain"])
def test_steps_run_in_the_order_of_their_arrival(server: Server, model: str) -> None:
    """The first is read in the pool, and the second asks to go before others."""
    slow = digit(6, 1, "start")
    slow.body = b'{"padding":[' + b"0," * 2_000_000 + b"0]," + slow.body[1:]

    def has_arrived() -> bool:
        metrics = server.metrics()
        return bool(
            metrics.total("inferd_queue_length", model=model)
            or metrics.total("inferd_sequences_started_total") > started
        )

    started = server.metrics().total("inferd_sequences_started_total")
    first = server.begin_infer(model, slow)
    wait_for(has_arrived, "the first to arrive")
    assert total(server.infer(model, digit(6, 2, "end", priority=1))) == 12
    assert total(first.finish()) == 1


def test_a_step_that_times_out_ends_its_sequence(server: Server) -> None:
    assert add(server, 8, 1, "start") == 1
    with server.paused():
        blocker = server.begin_in_order("tally", digit(9, 1, "start end"))
        server.infer("tally", digit(8, 2, timeout=1000)).error(504, "timeout")
    assert total(blocker.finish()) == 1
    server.infer("tally", digit(8, 3)).error(400, "START flag")


def test_a_step_that_is_abandoned_ends_its_sequence_and_those_behind_it(server: Server) -> None:
    assert add(server, 10, 1, "start") == 1
    with server.paused():
        first, abandoned, last = [server.begin_in_order("tally", digit(10, n)) for n in (2, 3, 4)]
        abandoned.close()
        last.finish().error(400, "START flag")
    assert total(first.finish()) == 12
    server.infer("tally", digit(10, 5)).error(400, "START flag")


@pytest.mark.parametrize("model", ["chain", "outer"])
def test_an_ensemble_applies_a_step_only_if_all_of_it_succeeds(server: Server, model: str) -> None:
    server.infer(model, inference(ONE)).error(400, "sequence_id")
    assert [add(server, 11, 2, "start", model), add(server, 11, 3, "", model)] == [2, 23]
    server.infer(model, digit(11, 4)).error(400, "'bounded'")
    assert add(server, 11, 5, "end", "tally") == 235
    server.infer(model, digit(11, 1)).error(400, "START flag")


@pytest.mark.parametrize("model", ["pair", "nested_pair"])
def test_a_state_follows_steps_that_do_not_ask_for_its_output(server: Server, model: str) -> None:
    def ask_for(output: str, value: int, flags: str) -> int:
        options = {"outputs": [{"name": output}], "parameters": marks(model, flags)}
        return int(server.infer(model, {"digit": int64([[value]])}, **options).output().item())

    assert ask_for("first", 4, "start") == 4
    assert ask_for("second", 2, "end") == 42


def test_clients_see_neither_state_nor_controls(server: Server) -> None:
    assert "sequence" in server.get("/v2").json()["extensions"]
    for model, names in ("tally", "digit total"), ("controlled", "x start end ready id"):
        metadata = server.get(model_path(model)).json()
        assert [port["name"] for port in metadata["inputs"] + metadata["outputs"]] == names.split()
    config = server.get(model_path("tally", "config")).json()
    assert config["sequence_batching"]["state"][0]["input_name"] == "before"
    assert "dynamic_batching" not in config


@pytest.mark.parametrize("model", ["tally", "chain"])
def test_the_example_request_works(server: Server, model: str) -> None:
    example = server.get(model_path(model, "example")).json()
    for port in example["inputs"]:
        port["data"] = [port.pop("fill")]
    assert total(server.infer(model, Request(json.dumps(example).encode()))) == 1


@pytest.mark.parametrize(
    "path",
    [
        "/v1/models/tally:predict",
        "/v1/models/chain:predict",
        "/v2/models/tally/embed",
        "/v2/models/tally/classify",
        "/v2/models/tally/cutout",
    ],
)
def test_other_routes_refuse_it(server: Server, path: str) -> None:
    request = Request(b'{"instances": [[1]], "inputs": "a"}', {"Content-Type": "application/json"})
    server.post(path, request).error(400, "sequence", "/infer")


def check_lstm(server: Server, file: Path) -> None:
    """Four streams go in together, chunk by chunk, and ONNX Runtime gets each whole."""
    streams = np.random.default_rng(0).standard_normal((4, 1, 12, 3), np.float32)
    answers: list[list[np.ndarray]] = [[] for _ in streams]
    with triton.InferenceServerClient(server.address, concurrency=len(streams)) as client:
        for at in range(0, 12, 3):
            calls = []
            for n, stream in enumerate(streams):
                x = triton.InferInput("x", [1, 3, 3], "FP32")
                x.set_data_from_numpy(stream[:, at : at + 3])
                flags = {"sequence_start": at == 0, "sequence_end": at == 9}
                calls.append(client.async_infer("lstm", [x], sequence_id=n + 1, **flags))
            for answer, call in zip(answers, calls, strict=True):
                answer.append(call.get_result().as_numpy("y"))
    session = onnxruntime.InferenceSession(file)
    zeros = np.zeros((1, *session.get_inputs()[1].shape[1:]), np.float32)
    for answer, stream in zip(answers, streams, strict=True):
        [whole] = session.run(["y"], {"x": stream, "h": zeros, "c": zeros})
        assert_allclose(np.concatenate(answer, 1), whole, atol=1e-4)


def test_an_lstm_in_chunks_answers_as_it_does_whole(server: Server, repository: Path) -> None:
    assert server.get(model_path("lstm")).json()["batching"]
    check_lstm(server, repository / "lstm/1/model.onnx")


@pytest.mark.exports
def test_so_does_one_that_torch_exports(serve: Serve, tmp_path: Path) -> None:
    script = Path(__file__).parent / "exports/recurrent.py"
    subprocess.run([DEPS / "torch/bin/python", script, tmp_path / "lstm"], check=True)
    server = serve(tmp_path / "lstm")
    assert server.get(model_path("lstm")).json()["batching"]
    check_lstm(server, tmp_path / "lstm/1/model.onnx")


def test_device_buffers_and_graphs_keep_no_state(gpu: Provider, repository: Path) -> None:
    with gpu.serving(repository / "lstm", "--graph-capture", "on") as server:
        for _ in range(3):
            check_lstm(server, repository / "lstm/1/model.onnx")


def test_inspect_shows_what_the_server_fills(repository: Path) -> None:
    result = run("inspect", repository / "tally")
    inputs, rest = result.stdout.split("Sequences")
    assert "before" not in inputs
    assert "before" in rest
    assert '"sequence_start":true' in rest


def test_optimize_refuses_it(repository: Path, tmp_path: Path) -> None:
    result = run("optimize", repository / "lstm", "--precision", "fp16", "-o", tmp_path / "out")
    assert result.returncode == 1
    assert "sequence" in result.stderr


def state(fields: str) -> str:
    return f"state {{ {fields} }}"


def control(fields: str, name: str = "before") -> str:
    return f'control_input {{ name: "{name}" control {{ {fields} }} }}'


BAD_CONFIGS = {
    "the graph has no input 'b'": state(TALLY_STATE.replace("before", "b")),
    "the graph has no output 'a'": state(TALLY_STATE.replace("after", "a")),
    "it is FP32, but": state(TALLY_STATE.replace("INT64", "FP32")),
    "but the graph has [-1,1]": state(TALLY_STATE.replace("[1]", "[2]")),
    "needs a data_type and dims": state('input_name: "before" output_name: "after"'),
    "may have its name": state(TALLY_STATE) * 2,
    "needs real sizes": state(TALLY_STATE + " initial_state {dims: -1 zero_data: true}"),
    "either zero_data": state(TALLY_STATE + " initial_state {dims: 1}"),
    "data_file 'seed'": state(f"{TALLY_STATE} {FROM_FILE}"),
    "no kind of control": control("kind: CONTROL_SEQUENCE_MIDDLE"),
    "must have two values": control("int32_false_true: [0]"),
    "cannot hold 0.5": control("int32_false_true: [0, 0.5]"),
    "needs one of int32_false_true": control("kind: CONTROL_SEQUENCE_END"),
    "TYPE_UINT64": control("kind: CONTROL_SEQUENCE_CORRID data_type: TYPE_FP32"),
    "it is INT32, but": control("int32_false_true: [0, 1]"),
    "either direct or oldest": "direct {} oldest {}",
    "iterative_sequence": "iterative_sequence: true",
}


def test_what_cannot_be_right_does_not_load(serve: Serve, tmp_path: Path) -> None:
    root, secret = tmp_path / "models", tmp_path / "secret"
    secret.write_bytes(bytes(8))
    expected = {}
    for n, (mention, batching) in enumerate(BAD_CONFIGS.items()):
        expected[write_stateful(root / f"bad{n}", tally(), batching, "max_batch_size: 8")] = mention
    for size in 7, 9:
        expected[write_primed(root / f"size{size}", bytes(size))] = f"the {size} bytes of its"
    for n, name in enumerate([secret, "../../../secret", "../config.pbtxt", "link"]):
        folder = write_primed(
            root / f"out{n}", b"", FROM_FILE.replace('e: "seed"}', f'e: "{name}"}}')
        )
        (folder / "initial_state/link").symlink_to(secret)
        expected[folder] = "no link to elsewhere"
    expected[write_tally(root / "both", more="dynamic_batching {}")] = "beside dynamic_batching"
    write_tally(root / "tally")
    once = step("tally", {"digit": "digit"}, {"total": "a"})
    again = step("tally", {"digit": "a"}, {"total": "total"})
    expected[write_tallying(root / "twice", once, again)] = "more than once"
    feeding = step("tally", {"digit": "digit", "before": "digit"}, {"total": "total"})
    expected[write_tallying(root / "feeding", feeding)] = "'before' is the server's"
    reading = step("tally", {"digit": "digit"}, {"after": "total"})
    expected[write_tallying(root / "reading", reading)] = "'after' is the server's"

    index = serve(root).index()
    assert index["tally"]["state"] == "READY"
    for folder, mention in expected.items():
        assert mention in index[folder.name]["reason"]
