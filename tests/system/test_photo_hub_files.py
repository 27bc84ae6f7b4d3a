"""Hugging Face's config files give the tensor that its processors would."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np
import pytest
from PIL import Image

from harness.image_models import echo, install
from harness.pictures import BICUBIC, BILINEAR, centre, noise, planes, seen_by
from harness.process import Server, serving
from harness.protocol import Json

PHOTO = noise(150, 100)
MEAN, STD = [0.485, 0.456, 0.406], [0.229, 0.224, 0.225]
NORMALISED = {"do_normalize": True, "image_mean": MEAN, "image_std": STD}
CLIP = {"size": {"shortest_edge": 40}, "crop_size": {"height": 32, "width": 32}}
TIMM = {"input_size": [3, 28, 28], "crop_pct": 0.875, "interpolation": "bicubic"}


@dataclass
class Case:
    processor: Json
    resized: tuple[int, int]
    cropped: tuple[int, int] | None = None
    resample: Image.Resampling = BILINEAR
    mean: list[float] | float = 0
    std: list[float] | float = 1
    form: str = "float[n,c,h,w]"
    config: Json = field(default_factory=dict)
    image: Json = field(default_factory=dict)


CASES = {
    "vit": Case({"size": {"height": 20, "width": 30}, **NORMALISED}, (30, 20), mean=MEAN, std=STD),
    "old_vit": Case({"size": 24, "feature_extractor_type": "ViTFeatureExtractor"}, (24, 24)),
    "listed_size": Case({"size": [20, 30]}, (30, 20)),
    "clip": Case({**CLIP, "resample": 3}, (60, 40), (32, 32), BICUBIC),
    "old_clip": Case({"size": 32, "crop_size": 32, "do_center_crop": True}, (48, 32), (32, 32)),
    "oblong_crop": Case({**CLIP, "crop_size": {"height": 30, "width": 50}}, (60, 40), (50, 30)),
    "deit": Case({**CLIP, "size": {"height": 40, "width": 40}}, (40, 40), (32, 32)),
    "old_deit": Case(
        {"size": 40, "crop_size": 32, "feature_extractor_type": "DeiTFeatureExtractor"},
        (40, 40),
        (32, 32),
    ),
    "crop_switched_off": Case({"size": 24, "crop_size": 16, "do_center_crop": False}, (24, 24)),
    "convnext": Case({"size": {"shortest_edge": 28}, "crop_pct": 0.8}, (52, 35), (28, 28)),
    "old_convnext": Case(
        {"size": 28, "feature_extractor_type": "ConvNextFeatureExtractor"}, (48, 32), (28, 28)
    ),
    "large_convnext": Case({"size": {"shortest_edge": 384}, "crop_pct": 0.875}, (384, 384)),
    "detr": Case({"size": {"shortest_edge": 40, "longest_edge": 99}}, (60, 40)),
    "old_detr": Case({"size": 80, "max_size": 90}, (90, 60)),
    "yolos": Case(
        {"size": {"shortest_edge": 60}, "image_processor_type": "YolosImageProcessor"}, (80, 48)
    ),
    "modnet": Case({"size": {"shortest_edge": 60}, "size_divisibility": 32}, (64, 32)),
    "nulls": Case(
        {"size": 24} | dict.fromkeys(["crop_size", "do_center_crop", "crop_pct", "max_size"]),
        (24, 24),
    ),
    "one_mean": Case(
        {"size": 24, "image_mean": 0.5, "image_std": 0.5}, (24, 24), mean=0.5, std=0.5
    ),
    "not_normalised": Case({"size": 24, **NORMALISED, "do_normalize": False}, (24, 24)),
    "not_rescaled": Case(
        {"size": 24, "do_rescale": False, "rescale_factor": 1 / 255}, (24, 24), std=1 / 255
    ),
    "rescaled": Case({"size": 24, "rescale_factor": 1 / 127.5}, (24, 24), std=0.5),
    "lanczos": Case({"size": 24.0, "resample": 1.0}, (24, 24), resample=Image.Resampling.LANCZOS),
    "timm": Case(
        {},
        (48, 32),
        (28, 28),
        BICUBIC,
        MEAN,
        STD,
        config={"pretrained_cfg": {**TIMM, "mean": MEAN, "std": STD}},
    ),
    "timm_squash": Case(
        {}, (32, 32), (28, 28), BICUBIC, config={"pretrained_cfg": {**TIMM, "crop_mode": "squash"}}
    ),
    "graph_of_another_size": Case(CLIP, (120, 80), (64, 64), form="float[1,3,64,64]"),
    "fixed_detr": Case({"size": {"shortest_edge": 40}}, (20, 30), form="float[1,3,30,20]"),
    "told_to_stretch": Case(CLIP, (32, 32), image={"fit": "stretch"}),
    "told_to_keep": Case(CLIP, (30, 20), image={"fit": "keep", "short_side": 20}),
    "told_its_mean": Case({"size": 24, **NORMALISED}, (24, 24), std=STD, image={"mean": 0}),
}


@pytest.fixture(scope="module")
def echoes(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Server]:
    repository = tmp_path_factory.mktemp("models")
    for name, c in CASES.items():
        install(repository / name, echo(c.form), c.image, processor=c.processor, config=c.config)
    flips = {"do_flip_channel_order": True}
    install(repository / "mobilevit", echo("float[1,3,100,150]"), processor=flips)
    rescales = {"rescale_factor": 1 / 255, **NORMALISED}
    install(repository / "bytes", echo("uint8[1,100,150,3]"), processor=rescales)
    with serving(repository, "--batching", "off") as server:
        yield server


@pytest.mark.parametrize("name", CASES)
def test_the_model_is_fed_as_its_files_say(echoes: Server, name: str) -> None:
    case = CASES[name]
    wanted = centre(PHOTO.resize(case.resized, case.resample), *(case.cropped or case.resized))

    seen = seen_by(echoes, name, PHOTO)

    np.testing.assert_allclose(seen, planes(wanted, case.mean, case.std), atol=1e-4, strict=True)


def test_flipped_channels(echoes: Server) -> None:
    np.testing.assert_allclose(seen_by(echoes, "mobilevit", PHOTO), planes(PHOTO)[:, ::-1], 1e-6)


def test_a_graph_that_takes_bytes_is_not_given_fractions(echoes: Server) -> None:
    np.testing.assert_array_equal(seen_by(echoes, "bytes", PHOTO)[0], PHOTO)
