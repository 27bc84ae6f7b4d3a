"""The models that are served, one of which keeps getting new versions."""

import json
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from harness.bar_text import write_pipeline
from harness.ensembles import step, write_chain, write_ensemble
from harness.models import STALLING, adder, write_folder, write_model
from harness.places import FATAL_MODELS, MODELS
from harness.sequences import write_tally
from harness.showroom import NEGATIVE
from harness.text_models import encoder, write_text_model

STEADY = ["gather", "identity_bytes", "identity_matrix", "luma_nchw", "luma_nhwc", "slow_loop"]
# Adds its own version to its input.
CHANGING = "changing"
# These keep sequences. The first is loaded again with each update, and the second is its ensemble.
TALLY, TALLYING, FORGETFUL = "tally", "tallying", "forgetful"
GALLERY = "(float[n,3,8,8] image) => (float[n,3,8,8] seen) { seen = Identity(image) }"
MEANS = """(float[n,3,8,8] image) => (float[n,3] embedding) {
    embedding = ReduceMean<axes = [2, 3], keepdims = 0>(image)
}"""
QUANTISED = """(float[n,2] x) => (uint8[n,2] y) {
    y, scale, zero = DynamicQuantizeLinear(x)
}"""
TABLE = "(float[n,1] price, float[n,1] tax) => (float[n,1] total) { total = Add(price, tax) }"
# Instances that come with a backlog would count as growth.
ONE_INSTANCE = {"instances": 1}


class Repository:
    def __init__(self, place: Path) -> None:
        self.folder = folder = place / "models"
        self.volume = place / "volume"  # a second repository, which comes and goes
        self.version = 0
        for model in [*(MODELS / name for name in STEADY), FATAL_MODELS / "int_div"]:
            shutil.copytree(model, folder / model.name)
        write_folder(folder / "stalling", STALLING, {"batching": "on"})
        write_folder(folder / "gallery", GALLERY)
        write_folder(folder / "means", MEANS)
        write_folder(folder / "negative", NEGATIVE, {"image": {"task": "transform"}})
        write_folder(folder / "quantised", QUANTISED, {"batching": "auto"})
        shutil.copytree(MODELS / "slow_loop", folder / "crowded")
        write_model(self.volume / "mounted.onnx", adder(1))
        write_folder(folder / "table", TABLE)
        write_text_model(folder / "embedder", encoder(), {"inferd.json": ONE_INSTANCE})
        ocr = write_pipeline(folder, ONE_INSTANCE)
        for name in "det", "cls":
            (folder / name / "inferd.json").write_text(json.dumps(ONE_INSTANCE))
        write_tally(folder / TALLY, more="instance_group { count: 1 }")
        write_tally(folder / FORGETFUL, "", more="instance_group { count: 1 }")
        self.publish()
        self.model_count = len({*folder.iterdir(), *self.volume.iterdir()} - {ocr})
        # These have no instances to be counted.
        write_ensemble(
            folder / TALLYING,
            step(TALLY, {"digit": "digit"}, {"total": "total"}),
            inputs={"digit": "INT64 [1]"},
            outputs={"total": "INT64 [1]"},
            more="max_batch_size: 8",
        )
        write_chain(folder / "twice", CHANGING, CHANGING)
        write_ensemble(
            folder / "forked",
            "max_inflight_requests: 3",
            step(CHANGING, "input0", "once"),
            step("twice", "once", "thrice"),
            step("twice", "input0", "twice"),
            outputs="once twice thrice",
        )

    def publish(self, whole: bool = True) -> None:
        """The next version of the changing model, or its first half."""
        self.version += 1
        (self.folder / TALLY / "config.pbtxt").touch()
        file = write_model(self.folder / CHANGING / ".next/model.onnx", adder(self.version))
        if not whole:
            file.write_bytes(file.read_bytes()[: file.stat().st_size // 2])
        file.parent.rename(self.folder / CHANGING / str(self.version))

    def withdraw(self, version: int) -> None:
        shutil.rmtree(self.folder / CHANGING / str(version))

    @contextmanager
    def unmounted(self) -> Iterator[None]:
        away = self.volume.rename(self.volume.with_name("away"))
        self.volume.mkdir()
        try:
            yield
        finally:
            away.rename(self.volume)
