"""The comparisons, by the names that --only takes."""

from collections.abc import Callable

from ..contest import Contest
from ..results import Section
from . import (
    contention,
    cutouts,
    folder,
    footprint,
    growth,
    guards,
    ocr,
    overload,
    records,
    recovery,
    tensor_json,
    tensors,
    texts,
    threads,
    tokenizing,
    transports,
)

WORKLOADS: dict[str, Callable[[Contest], Section]] = {
    "tiny": tensors.tiny,
    "wide": tensors.wide,
    "squeezenet": tensors.squeezenet,
    "resnet50": tensors.resnet50,
    "selfie-json": tensors.selfie_json,
    "minilm": tensors.minilm,
    "grpc": transports.tiny_over_grpc,
    "transports": transports.large_tensor,
    "records": records.boosted,
    "sentences": texts.sentences,
    "passages": texts.passages,
    "cutout": cutouts.selfie,
    "cutout-rembg": cutouts.as_rembg,
    "cutout-large": cutouts.large,
    "folder": folder.folder,
    "ocr-accuracy": ocr.accuracy,
    "ocr": ocr.speed,
    "footprint": footprint.footprint,
    "overload": overload.overload,
    "impatient": contention.impatient,
    "memory": contention.memory,
    "neighbour": contention.neighbour,
    "threads": threads.shared_threads,
    "growth": growth.growth,
    "json": tensor_json.tensor_json,
    "tokenizing": tokenizing.tokenizing,
    "recovery": recovery.recovery,
    "health": guards.health,
    "idle": guards.idle,
}
