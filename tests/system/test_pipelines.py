"""Pipelines as models of the registry: how they load, and how they follow their steps."""

import json
from collections.abc import Iterator
from pathlib import Path

import pytest
import tritonclient.http as triton
from tritonclient.utils import InferenceServerException

from harness.client import model_path
from harness.ensembles import step, write_chain, write_ensemble
from harness.models import VECTOR, adder, write_folder, write_model
from harness.process import Serve, Server, run, serving
from harness.protocol import fp32
from harness.waiting import wait_for

PAIR = "(float[n] a, float[n] b) => (float[n] output0) { output0 = Add(a, b) }"
TO_INTEGERS = "(float[n] input0) => (int64[n] output0) { output0 = Cast<to = 7>(input0) }"
ROWS = "(float[n, 4] input0) => (float[n, 4] output0) { output0 = Neg(input0) }"
WHOLE = step("one", "input0", "output0")
FIRST = step("one", "input0", "inner")
MATRIX = {"inputs": {"input0": "FP32 [4]"}, "outputs": {"output0": "FP32 [4]"}}

# The name of each, its scheduling, the rest of its config, and what its error must say.
BROKEN: dict[str, tuple[list[str], dict, str]] = {
    "absent": ([FIRST, step("onee", "inner", "output0")], {}, "step 2 ('onee'): there is no model"),
    "corrupt": ([step("junk", "input0", "output0")], {}, "step 1 ('junk'): model 'junk' failed"),
    "inherited": ([step("absent", "input0", "output0")], {}, "step 2 ('onee')"),
    "version": (
        [step("one", "input0", "output0", 3)],
        {},
        "('one'): model 'one' has no version '3'",
    ),
    "unversioned": ([WHOLE.replace("model_version: -1", "")], {}, "left out, and -1 would be"),
    "negative": ([step("one", "input0", "output0", -2)], {}, "step 1 ('one'): 'model_version'"),
    "path": ([step("../one", "input0", "output0")], {}, "cannot be a model's name"),
    "nameless": ([step("", "input0", "output0")], {}, "no model_name"),
    "no_map": ([step("one", {}, "output0")], {}, "step 1 ('one'): it has no input_map"),
    "twice": ([WHOLE, WHOLE], {}, "step 2 ('one'): the tensor 'output0' is written twice"),
    "over_input": ([step("one", "input0", "input0")], {}, "an input of the ensemble"),
    "unread": ([WHOLE, FIRST], {}, "step 2 ('one'): it writes 'inner'"),
    "unread_input": ([WHOLE], {"inputs": "input0 spare"}, "no step reads the ensemble's input"),
    "unwritten": ([WHOLE], {"outputs": "output0 more"}, "writes the ensemble's output 'more'"),
    "misspelt": ([FIRST, step("one", "iner", "output0")], {}, "step 2 ('one'): it reads 'iner'"),
    "misspelt_end": ([step("one", "input0", "out")], {}, "'output0': step 1 ('one'): it writes"),
    "cycle": (
        [
            step("one", "y", "output0"),
            step("pair", {"a": "input0", "b": "y"}, "x"),
            step("one", "x", "y"),
        ],
        {},
        "is part of a cycle",
    ),
    "key": ([step("one", {"x": "input0"}, "output0")], {}, "no input 'x'; it has 'input0'"),
    "output_key": ([step("one", "input0", {"y": "output0"})], {}, "('one'): output_map: the model"),
    "same_key": ([WHOLE[:-1] + 'input_map {key: "input0" value: "input0"}}'], {}, "'input0' twice"),
    "unmapped": ([step("pair", {"a": "input0"}, "output0")], {}, "('pair'): no input_map has"),
    "type": (
        [step("integers", "input0", "inner"), step("one", "inner", "output0")],
        {},
        "step 2 ('one'): tensor 'inner': the data types differ",
    ),
    "output_type": ([step("integers", "input0", "output0")], {}, "('integers'): the data types"),
    "shape": (
        [step("rows", "input0", "output0")],
        MATRIX | {"inputs": {"input0": "FP32 [3]"}, "more": "max_batch_size: 2"},
        "step 1 ('rows'): the shapes differ",
    ),
    "batch": (
        [step("rows", "input0", "output0")],
        MATRIX | {"more": "max_batch_size: 8"},
        "step 1 ('rows'): its max_batch_size is 4",
    ),
    "instances": ([WHOLE], {"more": "instance_group [{ count: 1 }]"}, "instance_group"),
    "optimized": ([WHOLE], {"more": "optimization { }"}, "optimization"),
    "warmed": ([WHOLE], {"more": "model_warmup [{ }]"}, "model_warmup"),
    "untyped": ([WHOLE], {"more": 'input { name: "x" }'}, "needs data_type and dims"),
    "empty": ([], {}, "from 1 to 256"),
    "long": ([WHOLE] * 257, {}, "from 1 to 256"),
    "itself": ([step("itself", "input0", "output0")], {}, "step 1 ('itself'): it leads back"),
    "ping": ([step("pong", "input0", "output0")], {}, "step 1 ('pong'): it leads back to 'ping'"),
    "pong": ([step("ping", "input0", "output0")], {}, "step 1 ('ping'): it leads back to 'pong'"),
    "deep9": ([step("deep8", "input0", "output0")], {}, "nested up to 8 deep"),
}
BROKEN_OCR = {
    "ocr_absent": ({"detector": "one", "recognizer": "rec"}, "step 'recognizer' ('rec'): there is"),
    "ocr_partial": ({"detector": "one"}, "needs 'recognizer'"),
    "ocr_misspelt": ({"detector": "one", "recogniser": "one"}, "did you mean 'recognizer'"),
    "ocr_text": ("one", "must be a JSON object"),
}


@pytest.fixture(scope="module")
def broken(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Server]:
    root = tmp_path_factory.mktemp("broken")
    for name, graph in {
        "one": adder(1),
        "pair": PAIR,
        "integers": TO_INTEGERS,
        "rows": ROWS,
    }.items():
        write_folder(root / name, graph)
    (root / "rows/config.pbtxt").write_text("max_batch_size: 4")
    (root / "junk.onnx").write_text("not a model")
    for name, (scheduling, rest, _) in BROKEN.items():
        write_ensemble(root / name, *scheduling, **rest)
    for name, (value, _) in BROKEN_OCR.items():
        (root / name).mkdir()
        (root / name / "inferd.json").write_text(json.dumps({"ocr": value}))
    for depth in range(1, 9):
        write_chain(root / f"deep{depth}", f"deep{depth - 1}" if depth > 1 else "one")
    write_chain(root / "hundred", *["one"] * 100, more="instance_group [ ] model_warmup [ ]")
    write_chain(root / "thousands", *["hundred"] * 11)
    with serving(root) as server:
        yield server


def test_every_load_error_names_its_cause(broken: Server) -> None:
    index = broken.index()
    causes = {name: case[-1] for name, case in (BROKEN | BROKEN_OCR).items()}
    for name, cause in (causes | {"thousands": "1111 steps"}).items():
        assert index[name]["state"] == "UNAVAILABLE", name
        assert cause in index[name]["reason"], name
        assert index[name]["reason"] in broken.log, name
    broken.infer("absent", VECTOR).error(503, "'absent' failed to load", "did you mean 'one'")
    assert broken.get(model_path("absent", "ready")).status == 503
    assert not broken.is_ready()


def test_those_within_the_limits_run(broken: Server) -> None:
    assert answer(broken, "deep8") == 1
    assert answer(broken, "hundred") == 100


def answer(server: Server, model: str = "outer") -> float | None:
    reply = server.infer(model, {"input0": fp32([0])})
    return float(reply.output()[0]) if reply.status == 200 else None


def loaded(server: Server) -> set[str]:
    return {name for name, entry in server.index().items() if entry["state"] == "READY"}


@pytest.fixture
def models(tmp_path: Path) -> Path:
    """`outer` gives 112: `a`, then `inner`, which is `b` and `a`, then `c`."""
    root = tmp_path / "models"
    write_model(root / "a/1/model.onnx", adder(1))
    write_folder(root / "b", adder(10))
    write_model(root / "c.onnx", adder(100))
    write_folder(root / "other", adder())
    (write_chain(root / "inner", "b", "a") / "1").mkdir()
    write_chain(root / "outer", "a", "inner", "c")
    return root


def test_a_request_sees_one_version_of_each_step(serve: Serve, models: Path) -> None:
    (models / "b/config.pbtxt").write_text(
        "max_batch_size: 2 dynamic_batching { max_queue_delay_microseconds: 20000000 }"
    )
    write_ensemble(models / "pinned", step("a", "input0", "output0", version=1))
    server = serve(models)
    under_way = server.begin_infer("outer", {"input0": fp32([0])})
    server.wait_for_queue("b", 1)

    write_model(models / "a/2/model.onnx", adder(2))
    wait_for(lambda: answer(server, "a") == 2, "the new version")
    # This one fills the batch that the first is waiting for.
    assert answer(server) == 114
    assert under_way.finish().output()[0] == 112
    server.infer("pinned", VECTOR).error(503, "no version '1'")
    assert server.get(model_path("outer")).json()["steps"][0] == {"model": "a", "version": "2"}
    assert server.stats("outer")["inference_stats"]["success"]["count"] == 2


def test_it_follows_its_steps_and_its_own_file(serve: Serve, models: Path) -> None:
    server = serve(models)
    assert answer(server) == 112

    write_folder(models / "b", TO_INTEGERS)
    wait_for(lambda: answer(server) is None, "the unfit step")
    server.infer("outer", VECTOR).error(503, "step 2 ('inner')", "data types differ")
    assert not server.is_ready()
    write_folder(models / "b", adder(20))
    wait_for(lambda: answer(server) == 122, "the mended step")
    assert server.is_ready()

    write_chain(models / "inner", "outer")
    wait_for(lambda: "leads back" in server.index()["inner"].get("reason", ""), "the cycle")
    write_chain(models / "outer", "a", "later")
    wait_for(lambda: "'later'" in server.index()["outer"].get("reason", ""), "the absent step")
    assert answer(server) == 122
    write_folder(models / "later", adder(1000))
    wait_for(lambda: answer(server) == 1001, "the step to arrive")


def test_loading_it_loads_its_steps(serve: Serve, models: Path) -> None:
    server = serve(models, "--model-control-mode", "explicit", "--load-model", "b")
    with triton.InferenceServerClient(server.address) as client:
        client.load_model("outer")
        assert loaded(server) == {"outer", "inner", "a", "b", "c"}
        assert answer(server) == 112

        client.unload_model("a")
        server.infer("outer", VECTOR).error(503, "step 1 ('a')", "not loaded")
        assert not client.is_model_ready("inner")
        client.load_model("a")
        assert answer(server) == 112

        write_model(models / "c.onnx", adder(200))
        client.load_model("outer")
        assert answer(server) == 212

        (models / "c.onnx").write_text("not a model")
        with pytest.raises(InferenceServerException, match="step of 'outer': model 'c' failed"):
            client.load_model("outer")
        assert answer(server) == 212
        write_model(models / "c.onnx", adder(200))

        with pytest.raises(InferenceServerException, match="'unload_dependents' must be true or"):
            client.unload_model("outer", unload_dependents="yes")
        assert answer(server) == 212
        client.unload_model("c", unload_dependents="yes")  # which has no steps
        client.unload_model("outer", unload_dependents=True)
        assert loaded(server) == {"a", "b"}
        client.load_model("outer")
        client.unload_model("outer")
        assert loaded(server) == {"inner", "a", "b", "c"}

        write_chain(models / "wrong", "a", "nowhere")
        with pytest.raises(InferenceServerException, match=r"step 2 \('nowhere'\)"):
            client.load_model("wrong")


def test_on_demand_its_steps_come_and_go_with_it(serve: Serve, models: Path) -> None:
    server = serve(models, "--model-control-mode", "on-demand", "--idle-unload", "300ms")
    assert answer(server) == 112
    assert "other" not in loaded(server)
    assert server.post("/v2/repository/models/b/unload").status == 200
    assert answer(server) == 112
    wait_for(lambda: not loaded(server), "all to be idle")


def test_its_folder_brings_its_steps_from_beside_it(serve: Serve, models: Path) -> None:
    server = serve(models / "outer")
    assert loaded(server) == set(server.index()) == {"outer", "inner", "a", "b", "c"}

    write_model(models / "a/2/model.onnx", adder(2))
    wait_for(lambda: answer(server) == 114, "the new version")
    (models / "outer/config.pbtxt").write_text("platform: ")
    wait_for(lambda: "line 1" in server.index()["outer"].get("reason", ""), "the broken file")
    assert answer(server) == 114


def test_inspect_shows_its_steps(models: Path) -> None:
    (models / "outer/inferd.json").write_text('{"note": "Three sums", "instances": 2}')
    result = run("inspect", models / "outer")
    assert result.returncode == 0
    assert "2  inner, version 1: after1 -> after2" in result.stdout
    assert "/v2/models/outer/infer" in result.stdout
    assert "not for a pipeline, and ignores: instances" in result.stderr

    (models / "c.onnx").unlink()
    result = run("serve", "--port", "0", models / "outer")
    assert result.returncode == 1
    assert "step 3 ('c'): there is no model 'c'" in result.stderr
