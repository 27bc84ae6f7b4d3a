"""The models that are served. They stay in build/bench/models, where other servers can get them."""

import json
import shutil
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import onnx
from huggingface_hub import hf_hub_download

from . import BUILD, ROOT, Unavailable, graphs, outside

REPOSITORY = BUILD / "bench/models"
TOKEN_INPUTS = ["input_ids", "attention_mask", "token_type_ids"]


@dataclass(frozen=True)
class Model:
    """A folder in Triton's layout. For one of inferd's repositories, only `folder` has meaning."""

    folder: Path
    gains_from_batching: bool = False

    @property
    def name(self) -> str:
        return self.folder.name

    @property
    def file(self) -> Path:
        return self.folder / "1/model.onnx"


def store(name: str, source: onnx.ModelProto | Path, settings: object = None) -> Path:
    model = Model(REPOSITORY / name)
    shutil.rmtree(model.folder, ignore_errors=True)
    model.file.parent.mkdir(parents=True)
    if isinstance(source, Path):
        shutil.copyfile(source, model.file)
    else:
        onnx.save(source, model.file)
    if settings:
        (model.folder / "inferd.json").write_text(json.dumps(settings))
    return model.folder


@cache
def tiny() -> Model:
    return Model(store("tiny", graphs.perceptron([4, 16, 3])))


@cache
def wide() -> Model:
    graph = graphs.perceptron([768] + [3072, 768] * 4)
    return Model(store("wide", graph), gains_from_batching=True)


@cache
def squeezenet() -> Model:
    return Model(store("squeezenet", outside("models/squeezenet/1/model.onnx")))


def resnet50() -> Model:
    return Model(store("resnet50", graphs.resnet50()))


@cache
def selfie() -> Model:
    return Model(store("selfie", outside("models/selfie/1/model.onnx")))


def minilm() -> Model:
    try:
        file = hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx")
    except Exception as error:
        raise Unavailable(f"MiniLM could not be downloaded: {error}") from error
    padding = {"inputs": {name: {"axis": 1, "value": 0} for name in TOKEN_INPUTS}}
    return Model(store("minilm", Path(file), {"padding": padding}))


@cache
def remover(*, large: bool) -> Model:
    """With the catalogue's settings for U2-Net, under which inferd takes the steps rembg takes."""
    catalogue = json.loads((ROOT / "server/pull/catalogue.json").read_text())
    graph = graphs.as_u2net(onnx.load(selfie().file), heavy=large)
    name = "large-remover" if large else "small-remover"
    return Model(store(name, graph, catalogue["u2net"]["settings"]))
