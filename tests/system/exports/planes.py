"""planes.py FOLDER PHOTO...

Exports models that are no detectors into FOLDER/NAME, with random weights, and saves what their
makers' own code makes of each photo as FOLDER/NAME/PHOTO.npy.
"""

import os
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from types import SimpleNamespace
from typing import Any

os.environ |= {"YOLO_OFFLINE": "true", "YOLO_AUTOINSTALL": "false", "YOLO_VERBOSE": "false"}

import numpy as np
import onnxruntime
import torch
import torchvision
import transformers as tf
import ultralytics
from PIL import Image

Answer = Callable[[Image.Image], Any]
Maker = Callable[[Path], Answer | None]

TINY = {"hidden_size": 32, "num_hidden_layers": 4, "num_attention_heads": 2}
SIDES = {0: "batch", 2: "height", 3: "width"}


def enliven(model: Any, sample: Any) -> Any:
    """As initialised, a deep network gives the same for any photo."""
    for layer in model.modules():
        if isinstance(layer, torch.nn.Conv2d | torch.nn.ConvTranspose2d | torch.nn.Linear):
            torch.nn.init.kaiming_normal_(layer.weight, nonlinearity="linear")
        if isinstance(layer, torch.nn.BatchNorm2d):
            layer.momentum = 1
    model.train()(sample)
    return model.eval()


def sample_of(height: int, width: int) -> Any:
    return torch.nn.functional.interpolate(torch.randn(4, 3, 8, 8), (height, width), mode="bicubic")


class Only(torch.nn.Module):
    def __init__(self, model: Any, names: list[str]) -> None:
        super().__init__()
        self.model, self.names = model, names

    def forward(self, pixels: Any) -> Any:
        outputs = self.model(pixels)
        return tuple(outputs[name] for name in self.names)


def export(folder: Path, model: Any, pixels: Any, names: list[str], **axes: Any) -> None:
    torch.onnx.export(
        (Only(model, names[1:]) if names[1] != "output" else model).eval(),
        (pixels,),
        folder / "model.onnx",
        input_names=names[:1],
        output_names=names[1:],
        dynamic_axes=axes,
        dynamo=False,
    )


def export_hub(folder: Path, model: Any, processor: Any, size: Any, name: str, **axes: Any) -> None:
    """Under the names that Optimum gives."""
    model.config.architectures = [type(model).__name__]
    model.config.save_pretrained(folder)
    processor.save_pretrained(folder)
    export(folder, model, torch.rand(1, 3, *size), ["pixel_values", name], **axes)


def depth_by(folder: Path, processor: Any) -> Answer:
    """From the export, since tracing fixes the size of Depth Anything's map."""
    session = onnxruntime.InferenceSession(folder / "model.onnx")

    def answer(photo: Image.Image) -> Any:
        [depths] = session.run(None, dict(processor(photo, return_tensors="np")))
        outputs = SimpleNamespace(predicted_depth=torch.from_numpy(depths))
        [result] = processor.post_process_depth_estimation(outputs, [photo.size[::-1]])
        return result["predicted_depth"]

    return answer


def depth_anything(folder: Path) -> Answer:
    backbone = tf.Dinov2Config(
        **TINY, patch_size=14, image_size=126, out_indices=[1, 2, 3, 4], reshape_hidden_states=False
    )
    config = tf.DepthAnythingConfig(
        backbone_config=backbone,
        reassemble_hidden_size=32,
        neck_hidden_sizes=[8, 8, 16, 16],
        fusion_hidden_size=16,
    )
    model = enliven(tf.DepthAnythingForDepthEstimation(config), sample_of(126, 126))
    processor = tf.DPTImageProcessorPil(
        size={"height": 126, "width": 126},
        keep_aspect_ratio=True,
        ensure_multiple_of=14,
        image_mean=[0.485, 0.456, 0.406],
        image_std=[0.229, 0.224, 0.225],
    )
    axes = {"pixel_values": SIDES, "predicted_depth": {0: "batch", 1: "height", 2: "width"}}
    export_hub(folder, model, processor, (126, 168), "predicted_depth", **axes)
    return depth_by(folder, processor)


def dpt_parts(kind: Any) -> tuple[Any, Any]:
    config = tf.DPTConfig(
        **TINY,
        intermediate_size=64,
        image_size=128,
        backbone_out_indices=[0, 1, 2, 3],
        neck_hidden_sizes=[8, 8, 16, 16],
        fusion_hidden_size=16,
        num_labels=3,
    )
    return enliven(kind(config), sample_of(128, 128)), tf.DPTImageProcessorPil(size=128)


def dpt_depth(folder: Path) -> Answer:
    model, processor = dpt_parts(tf.DPTForDepthEstimation)
    export_hub(folder, model, processor, (128, 128), "predicted_depth")
    return depth_by(folder, processor)


def dpt_segments(folder: Path) -> Answer:
    model, processor = dpt_parts(tf.DPTForSemanticSegmentation)
    export_hub(folder, model, processor, (128, 128), "logits")
    return lambda photo: processor.post_process_semantic_segmentation(
        model(**processor(photo, return_tensors="pt")), [photo.size[::-1]]
    )[0]


def swin2sr(folder: Path) -> Answer:
    config = tf.Swin2SRConfig(embed_dim=12, depths=[2], num_heads=[2], upscale=2)
    model = enliven(tf.Swin2SRForImageSuperResolution(config), sample_of(64, 64))
    processor = tf.Swin2SRImageProcessorPil()
    sides = SIDES | {1: "channels"}
    export_hub(
        folder,
        model,
        processor,
        (64, 72),
        "reconstruction",
        pixel_values=sides,
        reconstruction=sides,
    )

    def answer(photo: Image.Image) -> Any:
        [large] = model(**processor(photo, return_tensors="pt")).reconstruction
        large = large[:, : 2 * photo.height, : 2 * photo.width]
        return (large.clamp(0, 1) * 255).round().permute(1, 2, 0)

    return answer


def vitpose(folder: Path) -> None:
    backbone = tf.VitPoseBackboneConfig(**TINY, out_indices=[4])
    model = tf.VitPoseForPoseEstimation(tf.VitPoseConfig(backbone_config=backbone, num_labels=17))
    model.config.save_pretrained(folder)
    export(folder, model, torch.rand(1, 3, 256, 192), ["pixel_values", "heatmaps"])


def sam_encoder(folder: Path) -> None:
    """With neither a telling name nor a file beside it."""
    config = tf.SamVisionConfig(**TINY, mlp_dim=32, global_attn_indexes=[])
    encoder = Only(tf.SamVisionModel(config), ["last_hidden_state"])
    export(folder, encoder, torch.rand(1, 3, 1024, 1024), ["input", "output"])


def torchvision_classifier(folder: Path) -> Answer:
    model = enliven(torchvision.models.resnet18(), sample_of(224, 224))
    export(folder, model, torch.rand(1, 3, 224, 224), ["input", "output"])
    prepare = torchvision.models.ResNet18_Weights.DEFAULT.transforms()
    return lambda photo: model(prepare(photo)[None])[0].softmax(0)


def torchvision_segmenter(folder: Path) -> Answer:
    models = torchvision.models.segmentation
    model = models.deeplabv3_mobilenet_v3_large(weights_backbone=None, aux_loss=True)
    model = enliven(model, sample_of(256, 256))
    names = ["input", "out", "aux"]
    export(folder, model, torch.rand(1, 3, 520, 520), names, **dict.fromkeys(names, SIDES))
    prepare = models.DeepLabV3_MobileNet_V3_Large_Weights.DEFAULT.transforms()

    def answer(photo: Image.Image) -> Any:
        scores = model(prepare(photo)[None])["out"]
        return torch.nn.functional.interpolate(scores, photo.size[::-1], mode="bilinear")[0].argmax(
            0
        )

    return answer


def by_ultralytics(description: str, read: Callable[[Any], Any]) -> Maker:
    def make(folder: Path) -> Answer:
        yolo = ultralytics.YOLO(description)
        enliven(yolo.model, sample_of(224, 224) / 4 + 0.5)
        yolo.model.pt_path = str(folder / "model.pt")
        served = ultralytics.YOLO(yolo.export(format="onnx", imgsz=224, simplify=False), yolo.task)
        return lambda photo: read(served(photo)[0])

    return make


MAKERS: dict[str, Maker] = {
    maker.__name__: maker
    for maker in (
        depth_anything,
        dpt_depth,
        dpt_segments,
        swin2sr,
        vitpose,
        sam_encoder,
        torchvision_classifier,
        torchvision_segmenter,
    )
} | {
    "yolo_classify": by_ultralytics("yolo26n-cls.yaml", lambda result: result.probs.data),
    "yolo_depth": by_ultralytics("yolo26n-depth.yaml", lambda result: result.depth.data),
    "yolo_semantic": by_ultralytics("yolo26n-sem.yaml", lambda result: result.semantic_mask.data),
}


def answers(folder: Path, make: Maker, photos: list[Path]) -> Iterator[tuple[str, Any]]:
    folder.mkdir(parents=True)
    torch.manual_seed(0)
    if answer := make(folder):
        yield from ((path.stem, answer(Image.open(path))) for path in photos)


if __name__ == "__main__":
    root, *files = map(Path, sys.argv[1:])
    torch.set_grad_enabled(False)
    for name, maker in MAKERS.items():
        for stem, array in answers(root / name, maker, files):
            np.save(root / name / f"{stem}.npy", np.asarray(array))
