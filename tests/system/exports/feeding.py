"""feeding.py FOLDER

Gives each way of feeding a folder in FOLDER. It gets the files that its maker would save, and
fed.npz, the tensors that the maker's own code makes of each PNG in FOLDER.
"""

import json
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import timm
import transformers
from PIL import Image
from torchvision import models
from ultralytics.data.augment import LetterBox, classify_transforms

Json = dict[str, Any]
Feeder = Callable[[Image.Image], Any]
# Its name, its files, and what it makes of a photo.
Way = tuple[str, dict[str, Json], Feeder]

CLASSES = """Beit Bit Blip CLIP ChineseCLIP ConditionalDetr ConvNext DeformableDetr DeiT DepthPro
    Detr DINOv3ViT DPT EfficientNet GLPN Levit Mask2Former MaskFormer MobileNetV1 MobileNetV2
    MobileViT OwlViT PoolFormer Pvt RfDetr RTDetr Sam Sam2 Segformer Siglip Swin2SR ViT Yolos"""
ENOUGH_SAMPLES = 5_000_000  # so that a large input gets fewer photos
SQUARE, OBLONG = {"height": 96, "width": 96}, {"height": 70, "width": 101}
EDGES, LIMIT = {"shortest_edge": 80, "longest_edge": 133}, {"max_height": 90, "max_width": 90}
PADDED = {"do_pad": True, "pad_size": {"height": 140, "width": 150}}

CHANGES: list[tuple[str, Json]] = [
    *(("ViT", {"size": OBLONG, "resample": number}) for number in range(6)),
    ("ViT", {"size": [50, 60], "do_rescale": False, "image_mean": 100, "image_std": 50}),
    ("ViT", {"size": 40, "rescale_factor": 0.01, "do_normalize": False}),
    ("ViT", {"size": OBLONG, "do_center_crop": True, "crop_size": 61}),
    ("ViT", {"size": OBLONG, "crop_size": 61, "crop_pct": 0.5, "size_divisor": 32}),
    ("ViT", {"size": OBLONG, **PADDED}),
    ("ViT", {"size": {"shortest_edge": 50}}),
    ("ViT", {"do_resize": False}),
    ("CLIP", {"size": 50, "crop_size": OBLONG}),
    ("CLIP", {"size": 61, "crop_size": 96}),
    ("CLIP", {"size": EDGES, "crop_size": 64}),
    ("CLIP", {"do_resize": False, "crop_size": 101}),
    ("CLIP", {"size": 64, "do_center_crop": False}),
    ("Beit", {"size": 96, "do_center_crop": True, "crop_size": 75}),
    ("ConvNext", {"size": 101, "crop_pct": 0.9}),
    ("ConvNext", {"size": 400}),
    ("Levit", {"size": 101, "crop_size": 101}),
    ("Levit", {"size": SQUARE, "crop_size": 90}),
    ("PoolFormer", {"size": SQUARE, "crop_size": 96, "crop_pct": 0.95}),
    ("PoolFormer", {"size": OBLONG, "crop_size": OBLONG}),
    ("PoolFormer", {"size": 64, "do_center_crop": False}),
    ("EfficientNet", {"size": 64, "include_top": False}),
    ("EfficientNet", {"size": 64, "rescale_offset": True, "rescale_factor": 1 / 127.5}),
    ("EfficientNet", {"size": 64, "do_normalize": False, "image_std": [0.4, 0.5, 0.6]}),
    ("EfficientNet", {"do_center_crop": True}),
    ("MobileViT", {"size": 72, "crop_size": 64, "do_flip_channels": True, "do_normalize": True}),
    ("MobileViT", {"size": 72, "crop_size": 64, "do_flip_channel_order": False}),
    ("DPT", {"size": 518, "keep_aspect_ratio": True, "ensure_multiple_of": 14}),
    ("DPT", {"size": OBLONG, "keep_aspect_ratio": True}),
    ("DPT", {"size": OBLONG, "ensure_multiple_of": 32}),
    ("DPT", {"do_resize": False, "do_pad": True, "size_divisor": 14}),
    ("GLPN", {"size_divisor": 10}),
    ("Swin2SR", {"pad_size": 16}),
    ("Swin2SR", {"do_pad": False}),
    ("Segformer", {"size": 64, "reduce_labels": True, "do_center_crop": True, "crop_size": 9}),
    ("Detr", {"size": 80, "max_size": 133}),
    ("Detr", {"size": EDGES, **PADDED}),
    ("Detr", {"size": LIMIT, "pad_size": 90}),
    ("Yolos", {"size": 100, "max_size": 170}),
    ("MaskFormer", {"size": OBLONG}),
    ("MaskFormer", {"size": 80, "max_size": 133, "size_divisibility": 32}),
    ("RTDetr", {"size": LIMIT, **PADDED}),
    ("RTDetr", {"size": SQUARE, "do_normalize": True}),
    ("Sam", {"size": {"longest_edge": 128}, "pad_size": 128}),
]


def processor_of(kind: str, keys: Json) -> Any:
    """Pillow's backend, where there is one: models were trained with it."""
    name = f"{kind}ImageProcessor"
    made = getattr(transformers, f"{name}Pil", None) or getattr(transformers, name)
    return made.from_dict(keys)


def processor_way(name: str, kind: str, keys: Json) -> Way:
    processor = processor_of(kind, keys)
    return name, {"preprocessor_config.json": keys}, lambda p: processor(p)["pixel_values"][0]


def processor_ways() -> Iterator[Way]:
    for kind in CLASSES.split():
        bare = {"image_processor_type": f"{kind}ImageProcessorFast"}
        yield processor_way(f"{kind}-bare", kind, bare)
        yield processor_way(kind, kind, json.loads(processor_of(kind, {}).to_json_string()))
        if kind not in ("GLPN", "MaskFormer", "Mask2Former", "RTDetr", "Sam", "Swin2SR"):
            old = {"feature_extractor_type": f"{kind}FeatureExtractor", "size": 233}
            yield processor_way(f"{kind}-old", kind, old)
    for n, (kind, keys) in enumerate(CHANGES):
        named = keys | {"image_processor_type": f"{kind}ImageProcessor"}
        yield processor_way(f"{kind}-{n}", kind, named)


def timm_ways() -> Iterator[Way]:
    shapes = [(224, 224, 0.95), (288, 288, 1.0), (64, 64, 0.875), (66, 66, 0.55), (70, 101, 0.9)]
    configs: list[Json] = [{"input_size": [3, 96, 96]}] + [
        {"input_size": [3, h, w], "crop_pct": pct, "crop_mode": mode, "interpolation": "bilinear"}
        for h, w, pct in shapes
        for mode in ("center", "squash", "border")
    ]
    for n, config in enumerate(configs):
        transform = timm.data.create_transform(**timm.data.resolve_data_config({}, config))
        yield f"timm-{n}", {"config.json": {"pretrained_cfg": config}}, transform


def letterbox(height: int, width: int) -> Feeder:
    fit = LetterBox((height, width))
    return lambda photo: fit(image=np.asarray(photo)).transpose(2, 0, 1) / 255


def other_ways() -> Iterator[Way]:
    """metadata.json stands for the graph's metadata."""
    for task, height, width, feeder in [
        ("detect", 640, 640, letterbox(640, 640)),
        ("detect", 96, 160, letterbox(96, 160)),
        ("classify", 224, 224, classify_transforms(224)),
    ]:
        metadata = {"author": "Ultralytics", "task": task, "imgsz": str([height, width])}
        yield f"ultralytics-{task}-{height}", {"metadata.json": metadata}, feeder

    preset = models.ResNet50_Weights.IMAGENET1K_V2.transforms()
    image = {"width": 224, "height": 224, "fit": "crop", "short_side": 232, "anchor": "center_even"}
    image |= {"mean": preset.mean, "std": preset.std}
    yield "torchvision", {"inferd.json": {"image": image}}, preset


if __name__ == "__main__":
    root = Path(sys.argv[1])
    photos = {path.stem: Image.open(path) for path in sorted(root.glob("*.png"))}
    for name, files, feeder in [*processor_ways(), *timm_ways(), *other_ways()]:
        (root / name).mkdir()
        for file, content in files.items():
            (root / name / file).write_text(json.dumps(content))
        fed: Json = {}
        for key, photo in photos.items():
            if sum(tensor.size for tensor in fed.values()) < ENOUGH_SAMPLES:
                fed[key] = np.asarray(feeder(photo), "f4")
        np.savez(root / name / "fed.npz", **fed)
