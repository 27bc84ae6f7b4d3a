"""What inferd makes of models' operators."""

import json
import re
from pathlib import Path

import onnxruntime

from harness.process import run


def blamed_operators(*paths: Path) -> dict[str, str | None]:
    """For each model that loads, the operator that keeps it from being batched, if one does."""
    blamed = {}
    for report in map(json.loads, run("inspect", "--json", *paths).stdout.splitlines()):
        found = re.match(r"its (?:(\w+) node|graph|operators) ", report["batching_reason"])
        assert not (found and report["batching"])
        blamed[report["name"]] = found and (found[1] or report["batching_reason"])
    return blamed


def write_optimized(source: Path, file: Path) -> Path:
    """With ONNX Runtime's own operators in place of those that it can fuse."""
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_EXTENDED
    options.optimized_model_filepath = str(file)
    options.log_severity_level = 3
    onnxruntime.InferenceSession(source, options)
    return file
