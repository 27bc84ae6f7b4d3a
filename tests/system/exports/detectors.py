"""detectors.py FOLDER NAME PHOTO...

Exports a detector with random weights into FOLDER/NAME, unless it is there, and writes what its
maker's own code finds in each photo to FOLDER/NAME/PHOTO.npz. That code runs the exported file,
except for torchvision's, whose graph holds all its processing.
"""

import os
import shutil
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
import torch
from PIL import Image

os.environ |= {"YOLO_OFFLINE": "true", "YOLO_AUTOINSTALL": "false"}

# The test asks inferd for the same.
THRESHOLD, TOP = 0.05, 20

Finder = Callable[[Image.Image], dict[str, Any]]


def enliven(model: Any, run: Callable[[], object]) -> None:
    """Without statistics of its own, a fresh network's features fade and its scores are tied."""
    model.eval()
    for layer in model.modules():
        if isinstance(layer, torch.nn.BatchNorm2d):
            layer.momentum = 1
            layer.train()
    run()
    model.eval()


def pixels_of(photos: list[Image.Image], side: int) -> Any:
    samples = np.stack([np.asarray(photo.resize((side, side))) for photo in photos])
    return torch.from_numpy(samples).permute(0, 3, 1, 2) / 255


def ultralytics(plan: str, folder: Path, photos: list[Image.Image], **options: Any) -> Finder:
    import ultralytics

    kind = ultralytics.RTDETR if "rtdetr" in plan else ultralytics.YOLO
    fresh = kind(plan)
    if not (folder / "model.onnx").exists():
        for name, values in fresh.model.model[-1].named_parameters():
            if "cv3" in name and name.endswith(".2.bias"):
                values.fill_(-2)
        enliven(fresh.model, lambda: fresh.model(pixels_of(photos, 320)))
        fresh.model.pt_path = str(folder / "fresh.pt")
        file = fresh.export(format="onnx", imgsz=320, simplify=False, **options)
        shutil.move(file, folder / "model.onnx")
    predictor = fresh._smart_load("predictor")(
        overrides={"conf": THRESHOLD, "max_det": TOP, "retina_masks": True, "rect": False}
        | {"imgsz": 320, "save": False, "verbose": False, "task": fresh.task, "device": "cpu"}
    )
    predictor.setup_model(str(folder / "model.onnx"), verbose=False)

    def find(photo: Image.Image) -> dict[str, Any]:
        [result] = predictor(photo)
        boxes = result.boxes if result.obb is None else result.obb
        found = {"index": boxes.cls, "score": boxes.conf, "box": boxes.xyxy}
        if result.obb is not None:
            found["polygon"] = boxes.xyxyxyxy
        if result.keypoints is not None:
            found["keypoints"] = result.keypoints.data
        if result.masks is not None:
            found["mask"] = result.masks.data
        return found

    return find


def torchvision(kind: str, folder: Path, photos: list[Image.Image]) -> Finder:
    from torchvision.models import detection
    from torchvision.transforms.functional import to_tensor

    backbone = detection.backbone_utils.resnet_fpn_backbone(
        backbone_name="resnet18", weights=None, norm_layer=torch.nn.BatchNorm2d
    )
    model = getattr(detection, kind)(
        backbone,
        num_classes=4,
        min_size=256,
        max_size=384,
        rpn_post_nms_top_n_test=100,
        box_detections_per_img=TOP,
    )
    enliven(model, lambda: model.backbone(pixels_of(photos, 256) * 4 - 2))
    if not (folder / "model.onnx").exists():
        example = [to_tensor(photos[0])]
        outputs = list(model(example)[0])
        axes = {name: [0, 2, 3] if name == "masks" else [0] for name in outputs}
        torch.onnx.export(
            model,
            (example,),
            folder / "model.onnx",
            input_names=["photo"],
            output_names=outputs,
            dynamic_axes=axes | {"photo": [1, 2]},
            dynamo=False,
        )

    def find(photo: Image.Image) -> dict[str, Any]:
        [result] = model([to_tensor(photo)])
        found = {"index": result["labels"], "score": result["scores"], "box": result["boxes"]}
        if "keypoints" in result:
            found["keypoints"] = result["keypoints"]
        if "masks" in result:
            found["mask"] = result["masks"][:, 0] > 0.5
        return found

    return find


def transformers(
    model_type: str, processor_type: str, folder: Path, photos: list[Image.Image], **sizes: Any
) -> Finder:
    import transformers

    processor = getattr(transformers, f"{processor_type}ImageProcessorPil")(
        size={"height": 320, "width": 320}
    )
    if not (folder / "model.onnx").exists():
        config = transformers.AutoConfig.for_model(model_type, num_labels=5, **sizes)
        model = transformers.AutoModelForObjectDetection.from_config(config)
        for name, values in model.named_parameters():
            if any(head in name for head in ("class_", "bbox_", "score_head")):
                values.normal_(std=0.05)
        pixels = processor(photos, return_tensors="pt")["pixel_values"]
        enliven(model, lambda: model(pixels))
        config.architectures = [type(model).__name__]
        config.save_pretrained(folder)
        processor.save_pretrained(folder)
        model.register_forward_hook(lambda _, __, outputs: (outputs.logits, outputs.pred_boxes))
        torch.onnx.export(
            model,
            (pixels[:1],),
            folder / "model.onnx",
            input_names=["pixel_values"],
            output_names=["logits", "pred_boxes"],
            dynamo=False,
        )
    session = onnxruntime.InferenceSession(folder / "model.onnx")

    def find(photo: Image.Image) -> dict[str, Any]:
        pixels = processor(photo, return_tensors="np")["pixel_values"]
        logits, boxes = map(torch.from_numpy, session.run(None, {"pixel_values": pixels}))
        outputs = transformers.utils.ModelOutput(logits=logits, pred_boxes=boxes)
        [result] = processor.post_process_object_detection(outputs, THRESHOLD, [photo.size[::-1]])
        return {"index": result["labels"], "score": result["scores"], "box": result["boxes"]}

    return find


def rf_detr(kind: str, folder: Path, photos: list[Image.Image]) -> Finder:
    import cv2
    import rfdetr
    from rfdetr.export._runtime.preprocess import preprocess_to_nchw

    model = getattr(rfdetr, kind)(pretrain_weights=None, device="cpu")
    model.model.model.class_embed.bias.zero_()
    if not (folder / "model.onnx").exists():
        shutil.move(model.export(output_dir=str(folder)), folder / "model.onnx")
    session = onnxruntime.InferenceSession(folder / "model.onnx")
    side = model.model.resolution

    def find(photo: Image.Image) -> dict[str, Any]:
        # It resizes floats, and inferd bytes. With random weights, even that changes its queries.
        resized = Image.fromarray(cv2.resize(np.asarray(photo), (side, side)))
        pixels = preprocess_to_nchw(resized, side, side)
        assert abs(pixels - preprocess_to_nchw(photo, side, side)).max() < 1 / 255 / 0.224
        outputs = map(torch.from_numpy, session.run(None, {"input": pixels}))
        named = dict(zip(["pred_boxes", "pred_logits", "pred_masks"], outputs, strict=False))
        [result] = model.model.postprocess(named, torch.tensor([photo.size[::-1]]))
        found = {"index": result["labels"], "score": result["scores"], "box": result["boxes"]}
        return found | ({"mask": result["masks"][:, 0]} if "masks" in result else {})

    return find


RESNET = {"backbone_config": {"model_type": "resnet", "depths": [1] * 4, "out_indices": [2, 3, 4]}}
SHALLOW = {"encoder_layers": 1, "decoder_layers": 2, "num_queries": 50}
MODELS: dict[str, Callable[[Path, list[Image.Image]], Finder]] = {
    "yolo11": partial(ultralytics, "yolo11n.yaml"),
    "yolo11-dynamic": partial(ultralytics, "yolo11n.yaml", dynamic=True),
    "yolo11-nms": partial(ultralytics, "yolo11n.yaml", nms=True),
    "yolo11-seg": partial(ultralytics, "yolo11n-seg.yaml"),
    "yolo11-pose": partial(ultralytics, "yolo11n-pose.yaml"),
    "yolo11-obb": partial(ultralytics, "yolo11n-obb.yaml"),
    "yolo26": partial(ultralytics, "yolo26n.yaml", nms=False),
    "yolo26-seg": partial(ultralytics, "yolo26n-seg.yaml", nms=False),
    "yolo26-pose": partial(ultralytics, "yolo26n-pose.yaml", nms=False),
    "yolo26-obb": partial(ultralytics, "yolo26n-obb.yaml", nms=False),
    "rtdetr": partial(ultralytics, "rtdetr-l.yaml"),
    "faster-rcnn": partial(torchvision, "FasterRCNN"),
    "mask-rcnn": partial(torchvision, "MaskRCNN"),
    "keypoint-rcnn": partial(torchvision, "KeypointRCNN"),
    "yolos": partial(transformers, "yolos", "Yolos", num_hidden_layers=2, image_size=[320, 320]),
    "conditional-detr": partial(
        transformers, "conditional_detr", "ConditionalDetr", **RESNET, **SHALLOW
    ),
    "rt-detr": partial(transformers, "rt_detr", "RTDetr", **SHALLOW),
    "d-fine": partial(transformers, "d_fine", "RTDetr", **SHALLOW),
    "rf-detr": partial(rf_detr, "RFDETRNano"),
    "rf-detr-seg": partial(rf_detr, "RFDETRSegNano"),
}


def main(root: str, name: str, *files: str) -> None:
    folder = Path(root) / name
    folder.mkdir(parents=True, exist_ok=True)
    os.environ["YOLO_CONFIG_DIR"] = root
    torch.set_grad_enabled(False)
    torch.manual_seed(0)
    photos = [Image.open(file).convert("RGB") for file in files]
    find = MODELS[name](folder, photos)
    for file, photo in zip(files, photos, strict=True):
        found: dict[str, Any] = {key: np.asarray(values) for key, values in find(photo).items()}
        np.savez_compressed(folder / f"{Path(file).name}.npz", **found)


if __name__ == "__main__":
    main(*sys.argv[1:])
