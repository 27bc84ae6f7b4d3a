"""What Triton's clients read in /config, and the configs that they load a model with."""

import json
from collections.abc import Iterator
from pathlib import Path

import pytest
import tritonclient.grpc as grpc
import tritonclient.http as triton
from google.protobuf import json_format, text_format
from tritonclient.utils import InferenceServerException

from harness.client import model_path
from harness.models import VECTOR, adder, write_folder, write_model
from harness.process import Serve, Server, serving
from harness.protocol import Json, Reply, Request, fp32
from harness.rpc import ModelConfig
from harness.waiting import wait_for

PAIR = """(float[batch, 4] a, float[batch, 4] b) => (float[batch, 4] sum, float[batch, 4] gap) {
    sum = Add(a, b)
    gap = Sub(a, b)
}"""

# It leaves nothing for a server to complete, and its tensors are not in the graph's order.
EVERYTHING = r"""
name: "everything" platform: "onnxruntime_onnx" backend: "onnxruntime" max_batch_size: 0x1400
version_policy { specific { versions: [1] } }
default_model_filename: "model.onnx"
input [
  { name: "b" data_type: TYPE_FP32 format: FORMAT_NCHW dims: [1, 2, 2] reshape { shape: 4 } },
  { name: "a" data_type: 11 dims: -1 }
]
output [
  { name: "gap" data_type: TYPE_FP32 dims: 4 label_filename: "names.txt" },
  { name: "sum" data_type: TYPE_FP32 dims: 4 }
]
batch_input: [] batch_output: []
instance_group { name: "only" count: 1 kind: KIND_CPU rate_limiter { resources { name: "R" } } }
dynamic_batching {
  preferred_batch_size: [2, 4] max_queue_delay_microseconds: 100 preserve_ordering: True
  priority_queue_policy { key: 2 value { default_timeout_microseconds: 18446744073709551615 } }
}
optimization { graph { level: -1 } priority: PRIORITY_MAX }
model_warmup { name: "w" inputs { key: "a" value { dims: 4 zero_data: true } } }
response_cache { enable: true }
metric_tags { key: "team" value: "vision" }
parameters { key: "metadata" value { string_value: "{'names': {0: \"caf\303\251\"}}" } }
parameters { key: "</script>\n" value { string_value: "a\r\a\x41" '\u00e9\U0001f600' } }
parameters { key: "empty" value { } }
"""


def write_version(folder: Path, graph: str, config: str | None = None) -> None:
    write_model(folder / "1/model.onnx", graph)
    if config is not None:
        (folder / "config.pbtxt").write_text(config)


@pytest.fixture(scope="module")
def root(tmp_path_factory: pytest.TempPathFactory) -> Path:
    root = tmp_path_factory.mktemp("models")
    write_version(root / "everything", PAIR, EVERYTHING)
    (root / "everything/names.txt").write_text("a\nb\nc\nd\n")
    write_version(root / "bare", PAIR)
    write_version(root / "partial", PAIR, 'output { name: "gap" data_type: TYPE_FP32 dims: 4 }')
    escaped = json.dumps("\N{GRINNING FACE}")
    write_version(
        root / "dumped", PAIR, f'parameters {{ key: "k" value {{ string_value: {escaped} }} }}'
    )
    write_version(root / "pair", PAIR, "max_batch_size: 8")
    write_version(
        root / "defaults",
        PAIR,
        """batch_input: [] batch_output: [] model_warmup: [] runtime: "" response_cache { }
        dynamic_batching { preserve_ordering: false } optimization { priority: PRIORITY_DEFAULT }
        parameters { key: "metadata" value { string_value: "for clients" } }""",
    )
    for version in (1, 2):
        write_model(root / f"adder/{version}/model.onnx", adder(version))
    write_model(root / "unversioned/model.onnx", adder(1))
    write_model(root / "lone.onnx", adder(1))
    write_model(root / "nested/1/net.onnx/model.onnx", adder(3))
    (root / "nested/config.pbtxt").write_text('default_model_filename: "net.onnx"')
    for addend, name in enumerate(["twins/01", "twins/1", "twins/001", "padded/007"]):
        write_model(root / name / "model.onnx", adder(addend))
    return root


@pytest.fixture(scope="module")
def explicit(root: Path) -> Iterator[Server]:
    """A test that loads a model with a config has that model to itself."""
    with serving(
        root, "--model-control-mode=explicit", "--load-model=*", "--grpc-port=0"
    ) as server:
        yield server


def config_of(server: Server, model: str) -> Json:
    config: Json = server.get(model_path(model, "config")).json()
    return config


def load(server: Server, model: str, config: object = None, **others: object) -> Reply:
    text = config if isinstance(config, str) else json.dumps(config)
    parameters = ({} if config is None else {"config": text}) | others
    body = json.dumps({"parameters": parameters}).encode()
    return server.post(f"/v2/repository/models/{model}/load", Request(body))


def addend_of(server: Server, model: str) -> float:
    return float(server.infer(model, VECTOR).output()[0] - VECTOR["input0"][0])


def test_protobuf_reads_the_same_in_config_as_in_the_file(explicit: Server) -> None:
    shown = config_of(explicit, "everything")

    assert json_format.ParseDict(shown, ModelConfig()) == text_format.Parse(
        EVERYTHING, ModelConfig()
    )
    assert shown["parameters"]["metadata"] == {"string_value": "{'names': {0: \"café\"}}"}
    assert shown["input"][0]["reshape"] == {"shape": [4]}
    policy = shown["dynamic_batching"]["priority_queue_policy"]["2"]
    assert (policy["default_timeout_microseconds"], policy["timeout_action"]) == (
        2**64 - 1,
        "REJECT",
    )


def test_grpc_gives_the_same_config(explicit: Server) -> None:
    with grpc.InferenceServerClient(explicit.wait_for_log(r"gRPC is on (\S+)")[1]) as client:
        shown = client.get_model_config("everything").config
    assert shown == text_format.Parse(EVERYTHING, ModelConfig())


def test_what_is_not_said_has_its_default(explicit: Server) -> None:
    shown = config_of(explicit, "bare")

    assert (shown["parameters"], shown["batch_input"]) == ({}, [])
    assert shown["version_policy"] == {"latest": {"num_versions": 1}}
    assert shown["output"][0] == {
        "name": "sum",
        "data_type": "TYPE_FP32",
        "dims": [4],
        "label_filename": "",
        "is_shape_tensor": False,
        "is_non_linear_format_io": False,
    }
    # perf_analyzer goes by whether these are there.
    assert not {"sequence_batching", "ensemble_scheduling", "response_cache"} & shown.keys()


def test_a_string_may_be_escaped_as_in_json(explicit: Server) -> None:
    assert config_of(explicit, "dumped")["parameters"] == {
        "k": {"string_value": "\N{GRINNING FACE}"}
    }


def test_a_config_with_only_outputs_may_imply_a_batch(explicit: Server) -> None:
    shown = config_of(explicit, "partial")
    assert shown["max_batch_size"] > 0
    assert [port["dims"] for port in shown["input"] + shown["output"]] == [[4]] * 3
    rows = {"a": fp32([[3] * 4] * 2), "b": fp32([[1] * 4] * 2)}
    assert explicit.infer("partial", rows).output().tolist() == [[2] * 4] * 2


def test_metadata_has_the_order_of_the_config(explicit: Server) -> None:
    metadata = explicit.get(model_path("everything")).json()
    assert [t["name"] for t in metadata["inputs"] + metadata["outputs"]] == ["b", "a", "gap", "sum"]


def test_a_default_that_is_spelt_out_asks_for_nothing(explicit: Server) -> None:
    assert explicit.index()["defaults"]["state"] == "READY"
    assert "'defaults' has fields" not in explicit.log


def test_the_models_file_may_be_a_folder(explicit: Server) -> None:
    assert addend_of(explicit, "nested") == 3


def test_a_padded_version_gives_way_to_its_plain_twin(explicit: Server) -> None:
    assert (addend_of(explicit, "twins"), addend_of(explicit, "padded")) == (1, 3)
    assert explicit.get(model_path("padded")).json()["versions"] == ["7"]
    assert "warning model 'twins' skips its folder 01," in explicit.log
    assert "warning model 'padded' takes its version 7 from the folder 007" in explicit.log


def test_an_unknown_model_is_refused_in_tritons_words(explicit: Server) -> None:
    for action in ("", "config", "stats", "ready"):
        text = explicit.get(model_path("pairs", action)).error(404, "did you mean 'pair'")
        assert text.startswith("Request for unknown model: 'pairs' is not found")
    explicit.infer("absent", VECTOR).error(404, "Request for unknown model: 'absent'")
    explicit.get("/v2/models/bare/versions/9").error(404, "unknown model: 'bare' version 9 is not")
    load(explicit, "absent").error(404, "failed to load 'absent'")


def test_a_config_in_a_request_holds_until_the_next_load(explicit: Server, root: Path) -> None:
    rows = {"a": fp32([[1] * 4] * 12), "b": fp32([[2] * 4] * 12)}
    with triton.InferenceServerClient(explicit.address) as client:
        client.load_model("pair", config='{"max_batch_size": "16"}')
        assert client.get_model_config("pair")["max_batch_size"] == 16
        assert explicit.infer("pair", rows).outputs()["sum"].tolist() == [[3] * 4] * 12

        with pytest.raises(InferenceServerException, match=r"failed to load.*not JSON"):
            client.load_model("pair", config="{")
        assert client.get_model_config("pair")["max_batch_size"] == 16

        client.load_model("pair")
        explicit.infer("pair", rows).error(400, "max_batch_size is 8")
    assert (root / "pair/config.pbtxt").read_text() == "max_batch_size: 8"


def test_a_config_in_a_request_chooses_versions(explicit: Server) -> None:
    assert (
        load(explicit, "adder", {"versionPolicy": {"specific": {"versions": ["1"]}}}).status == 200
    )
    assert addend_of(explicit, "adder") == 1
    assert explicit.post("/v2/repository/models/adder/unload").status == 200
    explicit.infer("adder", VECTOR).error(503, "Request for unknown model: 'adder'")
    assert load(explicit, "adder").status == 200
    assert addend_of(explicit, "adder") == 2


@pytest.mark.parametrize("model", ["everything", "bare"])
def test_what_config_shows_can_be_loaded(explicit: Server, model: str) -> None:
    shown = config_of(explicit, model)
    shown.get("dynamic_batching", {})["priority_queue_policy"] = {}
    shown["parameters"]["added"] = {"string_value": "by a client"}

    assert load(explicit, model, shown).status == 200
    again = config_of(explicit, model)
    assert load(explicit, model).status == 200

    assert again.items() >= shown.items()


def labelled_by(file: str) -> Json:
    return {"output": [{"name": "output0", "label_filename": file}]}


@pytest.mark.parametrize(
    ("config", "cause"),
    [
        ([], "must be an object"),
        ({"max_batch": 1}, "no field 'max_batch'"),
        ({"max_batch_size": 1.5}, "'max_batch_size': it cannot be '1.5'"),
        ({"max_batch_size": 1, "maxBatchSize": 2}, "more than once"),
        ({"input": {"name": "input0"}}, "must be an array"),
        ({"input": [{"name": "x"}]}, "no input 'x'"),
        ({"parameters": {"a": "b"}}, "'parameters': 'a': 'value': it must be an object"),
        ({"backend": "python"}, "only ONNX"),
        ({"default_model_filename": "other.onnx"}, "other.onnx"),
        ({"default_model_filename": "../lone.onnx"}, "within the model's folder"),
        (labelled_by("../everything/names.txt"), "within the model's folder"),
        (labelled_by("/names.txt"), "within the model's folder"),
        ("{}\0", "NUL"),
    ],
)
def test_a_wrong_config_changes_nothing(explicit: Server, config: object, cause: str) -> None:
    load(explicit, "unversioned", config).error(400, cause)
    assert addend_of(explicit, "unversioned") == 1


def test_files_and_lone_models_take_no_override(explicit: Server) -> None:
    load(explicit, "lone", {}, **{"file:1/model.onnx": "AA=="}).error(400, "cannot carry files")
    load(explicit, "lone", {}).error(400, "lone file")
    assert addend_of(explicit, "lone") == 1


def test_a_config_outlasts_idleness_unless_it_failed(serve: Serve, tmp_path: Path) -> None:
    server = serve(tmp_path, "--model-control-mode=on-demand", "--idle-unload=0")
    for version in (1, 2):
        write_model(tmp_path / f".new/{version}/model.onnx", adder(version))
    (tmp_path / ".new").rename(tmp_path / "m")

    assert load(server, "m", {"version_policy": {"specific": {"versions": [1]}}}).status == 200
    load(server, "m", {"backend": "python"}).error(400)
    wait_for(lambda: server.index()["m"].get("reason") == "unloaded", "the model to be unloaded")

    wait_for(lambda: server.infer("m", VECTOR).status == 200, "the earlier config")
    assert addend_of(server, "m") == 1


@pytest.mark.parametrize(("written", "meant"), [("010", 8), ("0X10", 16), ("10", 10)])
def test_integers_are_read_as_protobuf_reads_them(serve, tmp_path, written, meant):
    folder = write_folder(tmp_path / "m", "(float[n,2] x) => (float[n,2] y) { y = Relu(x) }")
    (folder / "config.pbtxt").write_text(f"max_batch_size: {written}")

    assert serve(folder).get("/v2/models/m/config").json()["max_batch_size"] == meant
