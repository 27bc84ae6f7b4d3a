"""Hugging Face's config files give the tensor that its processors would."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from harness.image_models import echo, graph_of, install
from harness.pictures import BICUBIC, BILINEAR, as_files, centre, noise, planes, seen_by, send_photo
from harness.process import Serve, Server, serving
from harness.protocol import Json

PHOTO = noise(150, 100)
MEAN, STD = [0.485, 0.456, 0.406], [0.229, 0.224, 0.225]
NORMALISED = {"do_normalize": True, "image_mean": MEAN, "image_std": STD}
CLIP = {"size": {"shortest_edge": 40}, "crop_size": {"height": 32, "width": 32}}
TIMM = {"input_size": [3, 28, 28], "crop_pct": 0.875, "interpolation": "bicubic"}


def old(kind: str, **keys: object) -> Json:
    """A file of few keys, which leaves the rest to its class."""
    return {"feature_extractor_type": f"{kind}FeatureExtractor", **keys}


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
    "old_vit": Case(old("ViT", size=24), (24, 24), mean=0.5, std=0.5),
    "listed_size": Case({"size": [20, 30]}, (30, 20)),
    "clip": Case({**CLIP, "resample": 3}, (60, 40), (32, 32), BICUBIC),
    "old_clip": Case({"size": 32, "crop_size": 32, "do_center_crop": True}, (48, 32), (32, 32)),
    "oblong_crop": Case({**CLIP, "crop_size": {"height": 30, "width": 50}}, (60, 40), (50, 30)),
    "deit": Case({**CLIP, "size": {"height": 40, "width": 40}}, (40, 40), (32, 32)),
    "old_deit": Case(old("DeiT", size=40, crop_size=32), (40, 40), (32, 32), BICUBIC, 0.5, 0.5),
    "crop_switched_off": Case({"size": 24, "crop_size": 16, "do_center_crop": False}, (24, 24)),
    "convnext": Case({"size": {"shortest_edge": 28}, "crop_pct": 0.8}, (52, 35), (28, 28)),
    "old_convnext": Case(old("ConvNext", size=28), (48, 32), (28, 28), BICUBIC, 0.5, 0.5),
    "levit": Case(old("Levit", size=28, crop_size=28), (48, 32), (28, 28), BICUBIC, MEAN, STD),
    "poolformer": Case(
        old("PoolFormer", size=28, crop_size=28), (46, 31), (28, 28), BICUBIC, MEAN, STD
    ),
    "efficientnet": Case(old("EfficientNet", size=24), (24, 24), None, BICUBIC, 0.5, 0.25),
    "offset": Case(
        old("EfficientNet", size=24, rescale_offset=True, include_top=False),
        (24, 24),
        None,
        BICUBIC,
        1.5,
        0.5,
    ),
    "dpt": Case(
        old("DPT", size=70, keep_aspect_ratio=True, ensure_multiple_of=16),
        (112, 64),
        None,
        BICUBIC,
        0.5,
        0.5,
    ),
    "glpn": Case(old("GLPN"), (128, 96)),
    "rt_detr": Case(old("RTDetr", size=[20, 30], image_mean=MEAN), (30, 20)),
    "class_of_its_model": Case(
        {"size": 24}, (24, 24), mean=MEAN, std=STD, config={"model_type": "segformer"}
    ),
    "not_resized": Case({"do_resize": False}, (150, 100)),
    "only_cropped": Case({"do_resize": False, "crop_size": 32}, (150, 100), (32, 32)),
    "large_convnext": Case({"size": {"shortest_edge": 384}, "crop_pct": 0.875}, (384, 384)),
    "detr": Case({"size": {"shortest_edge": 40, "longest_edge": 99}}, (60, 40)),
    "old_detr": Case({"size": 80, "max_size": 90}, (90, 60)),
    "yolos": Case(old("Yolos", size=60), (80, 48), mean=MEAN, std=STD),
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
        {},
        (32, 32),
        (28, 28),
        BICUBIC,
        MEAN,
        STD,
        config={"pretrained_cfg": {**TIMM, "crop_mode": "squash"}},
    ),
    "graph_of_another_size": Case(CLIP, (120, 80), (64, 64), form="float[1,3,64,64]"),
    "fixed_detr": Case({"size": {"shortest_edge": 40}}, (20, 30), form="float[1,3,30,20]"),
    "told_to_stretch": Case(CLIP, (32, 32), image={"fit": "stretch"}),
    "told_not_to_crop": Case({**CLIP, "size": [40, 40]}, (32, 32), image={"fit": "stretch"}),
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


def test_padding_is_zeros_and_is_masked(serve: Serve, tmp_path: Path) -> None:
    model = graph_of("""(float[n,3,h,w] image, int64[n,h,w] pixel_mask)
        => (float[n,3,h,w] seen, int64[n,h,w] mask) {
        seen = Identity(image)
        mask = Identity(pixel_mask)
    }""")
    processor = old("Detr", size={"max_height": 30, "max_width": 30}, pad_size=32)
    server = serve(install(tmp_path / "m", model, processor=processor))
    wanted = np.zeros((1, 3, 32, 32))
    wanted[..., :20, :30] = planes(PHOTO.resize((30, 20), BILINEAR), MEAN, STD)

    outputs = server.infer("m", {"image": as_files(PHOTO)}, binary=True).outputs()

    np.testing.assert_allclose(outputs["seen"], wanted, atol=1e-5)
    np.testing.assert_array_equal(outputs["mask"], wanted[:, 0] != 0)
    both = {"image": as_files(PHOTO, noise(9, 9))}
    server.infer("m", both, binary=True).error(400, "request of its own")


def test_only_what_is_not_understood_gets_a_warning(serve: Serve, tmp_path: Path) -> None:
    for name, processor in {
        "key": old("ViT", do_sharpen=True, do_blur=False, do_convert_rgb=True, _name="x"),
        "class": old("Donut", size=8),
        "plain": old("Segformer", reduce_labels=True, processor_class="x"),
    }.items():
        install(tmp_path / name, echo("float[1,3,8,8]"), processor=processor)

    timm = {"pretrained_cfg": {"crop_mode": "Squash"}}
    install(tmp_path / "timm", echo("float[1,3,8,8]"), config=timm)

    lines = [line for line in serve(tmp_path).log.splitlines() if "not understood" in line]

    assert len(lines) == 3
    text = "".join(lines)
    assert "crop_mode 'Squash'" in text
    assert "class/preprocessor_config.json: the processor class 'Donut'" in text
    assert "key/preprocessor_config.json: 'do_sharpen'" in text


def test_a_value_that_makes_no_sense_is_refused(serve: Serve, tmp_path: Path) -> None:
    wrong = {"size": 0, "image_std": [1, 0, 1], "image_mean": [1, 2], "resample": 9, "do_pad": "no"}
    for key, value in wrong.items():
        install(tmp_path / key, echo("float[1,3,8,8]"), processor=old("ViT") | {key: value})
    install(tmp_path / "std", echo("float[1,3,8,8]"), config={"pretrained_cfg": {"std": "0.5"}})
    server = serve(tmp_path)

    for key in [*wrong, "std"]:
        send_photo(server, key, "embed", PHOTO).error(400, f"'{key}' in")
