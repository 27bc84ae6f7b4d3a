"""export.py FOLDER PHOTO...

Exports models of the hub into FOLDER, unless they are there, and prints as JSON what transformers
or timm makes of each photo. It runs in an environment of its own, because torch is large.
"""

import json
import shutil
import sys
from pathlib import Path
from typing import Any

import timm
import torch
import transformers
from huggingface_hub import hf_hub_download
from PIL import Image


def classes(model: Any, processor: Any, outputs: Any, photo: Image.Image) -> Any:
    scores, indices = outputs.logits[0].softmax(0).topk(5)
    return [
        {"index": index, "label": model.config.id2label[index], "score": score}
        for index, score in zip(indices.tolist(), scores.tolist(), strict=True)
    ]


def objects(model: Any, processor: Any, outputs: Any, photo: Image.Image) -> Any:
    [found] = processor.post_process_object_detection(outputs, 0.5, [photo.size[::-1]])
    columns = (found[key].tolist() for key in ("scores", "labels", "boxes"))
    return [
        {"index": index, "label": model.config.id2label[index], "score": score, "box": box}
        for score, index, box in sorted(zip(*columns, strict=True), reverse=True)
    ]


def embedding(model: Any, processor: Any, outputs: Any, photo: Image.Image) -> Any:
    return outputs.pooler_output[0].tolist()


MODELS = {
    "microsoft/resnet-50": (transformers.AutoModelForImageClassification, classes),
    "facebook/detr-resnet-50": (transformers.AutoModelForObjectDetection, objects),
    "facebook/dinov2-small": (transformers.AutoModel, embedding),
}


def fix_positions(embeddings: Any, pixels: Any) -> None:
    """ONNX Runtime 1.24 fails on the bicubic Resize of DINOv2's position embeddings."""
    positions = embeddings.interpolate_pos_encoding(embeddings(pixels), *pixels.shape[2:])
    embeddings.interpolate_pos_encoding = lambda *_: positions


def export(repository: str, model: Any, inputs: Any, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for name in ("config.json", "preprocessor_config.json"):
        shutil.copyfile(hf_hub_download(repository, name), folder / name)
    outputs = list(model(**inputs))
    axes = {name: {0: "batch"} for name in outputs}
    axes["pixel_values"] = {0: "batch"}
    if "dinov2" in repository:
        fix_positions(model.embeddings, inputs["pixel_values"])
    else:
        axes["pixel_values"] |= {1: "channels", 2: "height", 3: "width"}
    if "pixel_mask" in inputs:
        axes["pixel_mask"] = {0: "batch", 1: "height", 2: "width"}
    names = [name for name in axes if name in inputs]
    draft = folder / "model.partial"
    torch.onnx.export(
        model,
        tuple(inputs[name] for name in names),
        draft,
        input_names=names,
        output_names=outputs,
        dynamic_axes=axes,
        dynamo=False,
    )
    draft.rename(folder / "model.onnx")


def answers_of(repository: str, folder: Path, photos: list[Path]) -> dict[str, Any]:
    loader, read = MODELS[repository]
    model = loader.from_pretrained(repository).eval()
    processor = transformers.AutoImageProcessor.from_pretrained(repository, backend="pil")
    answers = {}
    for path in photos:
        photo = Image.open(path).convert("RGB")
        inputs = processor(photo, return_tensors="pt")
        if not (folder / "model.onnx").exists():
            export(repository, model, inputs, folder)
        answers[path.name] = read(model, processor, model(**inputs), photo)
    return answers


def answers_of_timm(repository: str, folder: Path, photos: list[Path]) -> dict[str, Any]:
    model = timm.create_model(f"hf-hub:{repository}", pretrained=True).eval()
    transform = timm.data.create_transform(**timm.data.resolve_model_data_config(model))
    inputs = {path.name: transform(Image.open(path).convert("RGB"))[None] for path in photos}
    if not (folder / "model.onnx").exists():
        folder.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(hf_hub_download(repository, "config.json"), folder / "config.json")
        torch.onnx.export(model, (inputs[photos[0].name],), folder / "model.partial", dynamo=False)
        (folder / "model.partial").rename(folder / "model.onnx")
    return {name: model(pixels)[0].softmax(0).tolist() for name, pixels in inputs.items()}


if __name__ == "__main__":
    root, *files = map(Path, sys.argv[1:])
    torch.set_grad_enabled(False)
    askers = dict.fromkeys(MODELS, answers_of) | {"timm/resnet18.a1_in1k": answers_of_timm}
    print(
        json.dumps({Path(r).name: ask(r, root / Path(r).name, files) for r, ask in askers.items()})
    )
