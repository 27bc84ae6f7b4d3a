"""A repository of small models, and ensembles of every shape that are made of them."""

import shutil
from pathlib import Path

import numpy as np

from harness.ensembles import step, write_chain, write_ensemble
from harness.models import adder, write_folder, write_model
from harness.places import MODELS

SCALE = """(uint8[n, 4] raw) => (float[n, 4] scaled) <float half = {0.5}> {
    wide = Cast<to = 1>(raw)
    scaled = Mul(wide, half)
}"""
SCORE = """(float[n, 4] x) => (float[n, 4] scores, float[n] total) <int64[1] axes = {1}> {
    scores = Neg(x)
    total = ReduceSum<keepdims = 0>(x, axes)
}"""
SQUARE = "(float[n, 4] input0) => (float[n, 4] output0) { output0 = Mul(input0, input0) }"
ONE_ROW = "(float[4] input0) => (float[4] output0) { output0 = Neg(input0) }"
SUBTRACT = "(float[n] a, float[n] b) => (float[n] output0) { output0 = Sub(a, b) }"
GROW = "(int64[1] size) => (float[n] output0) { output0 = ConstantOfShape(size) }"
SHRINK = "(float[n] input0) => (float[1] output0) { output0 = ReduceSum(input0) }"
GROW_ROWS = "(int64[2] size) => (float[n, 64] output0) { output0 = ConstantOfShape(size) }"
SUM_ROWS = "(float[n, 64] input0) => (float[1, 1] output0) { output0 = ReduceSum(input0) }"
# Slow enough to be cut into parts. Zeros become ones.
SLOW_ROWS = (
    "(float[n, 64] input0) => (float[n, 64] output0) { sine0 = Sin(input0) "
    + " ".join(f"sine{n + 1} = Sin(sine{n})" for n in range(60))
    + " output0 = Exp(sine60) }"
)

SCORE_CONFIG = """
name: "score"
backend: "onnxruntime"
max_batch_size: 16
input [ { name: "x" data_type: TYPE_FP32 dims: [ 2, 2 ] reshape: { shape: [ 4 ] } } ]
output [
  { name: "scores" data_type: TYPE_FP32 dims: [ 4 ] label_filename: "names.txt" },
  { name: "total" data_type: TYPE_FP32 dims: [ 1 ] reshape: { shape: [ ] } }
]
dynamic_batching { }
"""
SCALE_CONFIG = """
max_batch_size: 8
input [ { name: "raw" data_type: TYPE_UINT8 dims: [ 4 ] } ]
output [ { name: "scaled" data_type: TYPE_FP32 dims: [ 2, 2 ] reshape: { shape: [ 4 ] } } ]
"""
# The steps are not in the order in which they run.
CLASSIFIER = """\ufeff# Saved on Windows.
name: "classifier"
platform: "ensemble"
max_batch_size: 8
input [
  {
    name: "IMAGE"
    data_type: TYPE_UINT8
    dims: [ 4 ]
  }
]
output [
  {
    name: "CLASSES"
    data_type: TYPE_FP32
    dims: [ 4 ]
  },
  {
    name: "TOTAL"
    data_type: TYPE_FP32
    dims: [ 1 ]
  }
]
ensemble_scheduling {
  step [
    {
      model_name: "score"
      model_version: -1
      input_map {
        key: "x"
        value: "preprocessed"
      }
      output_map: [
        { key: "scores", value: "CLASSES" },
        { key: "total", value: "TOTAL" }
      ]
    },
    {
      model_name: "scale",
      model_version: 1,
      input_map: { key: "raw", value: "IMAGE" },
      output_map: { key: "scaled", value: "preprocessed" }
    }
  ]
}
"""
IMAGES = np.array([[8, 2, 4, 6], [0, 10, 20, 30]], np.uint8)
TRIPS = {"trips": "INT64 [1]"}


def write_repository(root: Path) -> None:
    for name, graph in {
        "one": adder(1),
        "ten": adder(10),
        "subtract": SUBTRACT,
        "square": SQUARE,
        "one_row": ONE_ROW,
        "grow": GROW,
        "shrink": SHRINK,
        "grow_rows": GROW_ROWS,
        "sum_rows": SUM_ROWS,
    }.items():
        write_folder(root / name, graph)
    for name, graph, config in ("scale", SCALE, SCALE_CONFIG), ("score", SCORE, SCORE_CONFIG):
        write_model(root / name / "1/model.onnx", graph)
        (root / name / "config.pbtxt").write_text(config)
    (root / "score/names.txt").write_text("ant\nbee\ncat\ndog\n")
    (root / "classifier/1").mkdir(parents=True)
    (root / "classifier/config.pbtxt").write_text(CLASSIFIER, newline="\r\n")
    for name in "slow_loop", "identity_bytes", "optional_bias":
        shutil.copytree(MODELS / name, root / name)

    write_chain(root / "chain", "one", "ten", "one")
    write_chain(root / "nested", "chain", "ten", "chain")
    write_ensemble(
        root / "diamond",
        step("subtract", {"a": "right", "b": "left"}, "difference"),
        step("one", "input0", "left"),
        step("ten", "input0", "right"),
        outputs="difference left input0",
    )
    texts = {"input0": "STRING [-1]"}
    write_ensemble(
        root / "strings",
        step("identity_bytes", "input0", "inner"),
        step("identity_bytes", "inner", "output0"),
        inputs=texts,
        outputs={"output0": "STRING [-1]"},
    )
    write_ensemble(
        root / "relabelled",
        step("classifier", {"IMAGE": "IMAGE"}, {"CLASSES": "CLASSES", "TOTAL": "TOTAL"}),
        inputs={"IMAGE": "UINT8 [4]"},
        outputs={"CLASSES": "FP32 [4]", "TOTAL": 'FP32 [1] label_filename: "sum.txt"'},
        more="max_batch_size: 4",
    )
    (root / "relabelled/sum.txt").write_text("sum\n")
    row, rows = {"input0": "FP32 [4]"}, {"output0": "FP32 [4]"}
    mixed = step("square", "input0", "a"), step("one_row", "a", "b"), step("square", "b", "output0")
    write_ensemble(root / "unbatched", *mixed, inputs=row, outputs=rows)
    write_ensemble(root / "batched", *mixed, inputs=row, outputs=rows, more="max_batch_size: 4")
    write_ensemble(
        root / "totals",
        step("bare_score", {"x": "input0"}, {"total": "output0"}),
        inputs=row,
        outputs={"output0": "FP32 [1]"},
        more="max_batch_size: 100000",
    )
    write_ensemble(
        root / "capped",
        "max_inflight_requests: 2",
        step("one", "input0", "output0"),
    )
    write_ensemble(
        root / "beside",
        step("slow_loop", {"trips": "trips"}, {"count": "slow"}),
        step("one", "input0", "inner"),
        step("ten", "inner", "output0"),
        inputs=TRIPS | {"input0": "FP32 [-1]"},
        outputs={"slow": "INT64 [1]", "output0": "FP32 [-1]"},
    )
    write_ensemble(
        root / "optional",
        step("optional_bias", {"input0": "input0", "bias": "bias"}, "output0"),
        inputs={"input0": "FP32 [-1, 2] optional: true", "bias": "FP32 [2] optional: true"},
        outputs={"output0": "FP32 [-1, 2]"},
    )
    write_swelling(root)


def write_swelling(root: Path) -> None:
    """Its inner tensors are as large as a request asks, and its inputs and outputs are tiny."""
    for name, cap in ("swelling", 0), ("swelling_capped", 1):
        write_ensemble(
            root / name,
            f"max_inflight_requests: {cap}",
            step("grow", {"size": "size"}, "a"),
            *(step("one", before, after) for before, after in ("ab", "bc", "cd", "de")),
            step("shrink", "e", "output0"),
            inputs={"size": "INT64 [1]"},
        )
    for name, cap in ("swelling_within", 0), ("swelling_within_cap", 1):
        write_ensemble(
            root / name,
            f"max_inflight_requests: {cap}",
            step("swelling", {"size": "size"}, "output0"),
            inputs={"size": "INT64 [1]"},
        )
    write_folder(root / "bare_score", SCORE, {"batching": "on"})
    write_folder(root / "slow_rows", SLOW_ROWS, {"batching": "on"})
    write_ensemble(
        root / "swelling_rows",
        step("grow_rows", {"size": "size"}, "a"),
        step("slow_rows", "a", "b"),
        step("sum_rows", "b", "output0"),
        inputs={"size": "INT64 [2]"},
        outputs={"output0": "FP32 [1, 1]"},
    )
