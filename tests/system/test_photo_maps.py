"""The tasks `mask` and `segment`: from a model's planes back to the photo."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
import pytest
from numpy.typing import NDArray
from onnx import numpy_helper
from PIL import Image

from harness.image_models import answering, echo, graph_of, install
from harness.pictures import BILINEAR, differences, encoded, noise, planes, png_of, send_photo
from harness.process import Serve, Server, serving
from harness.protocol import Json, Request, Tensors, fp32

PHOTO = noise(150, 90)
RANDOM = np.random.default_rng(0)
# A quarter of the canvas's sides, which are not equal.
OBLONG = "float[1,3,48,64] image"
SHADES = RANDOM.integers(1, 255, (12, 16), np.uint8)
SHADES[0, :2] = 0, 255
CHANCE = fp32(SHADES / 255)[None, None]
LOGITS = fp32(np.log((CHANCE + 1e-6) / (1 + 1e-6 - CHANCE)))
SCORES = fp32(RANDOM.normal(0, 3, (1, 5, 12, 16)))
INDICES = SCORES.argmax(axis=1)
NAMES = ["background", "sky", "road", "tree", "car"]


def nhwc(array: NDArray[Any]) -> NDArray[Any]:
    return array.transpose(0, 2, 3, 1)


# Each stands for SHADES.
MASKS: dict[str, tuple[Tensors, Json]] = {
    "nchw": ({"y": CHANCE, "side": 1 - CHANCE}, {}),
    "nhwc": ({"y": nhwc(CHANCE)}, {}),
    "no_plane_axis": ({"y": CHANCE[0]}, {}),
    "half": ({"y": CHANCE.astype(np.float16)}, {}),
    "bytes": ({"y": SHADES[None, None]}, {}),
    "bytes_as_floats": ({"y": fp32(SHADES[None, None])}, {}),
    "logits": ({"y": LOGITS}, {}),
    "two_planes": ({"y": np.hstack([1 - CHANCE, CHANCE])}, {}),
    "two_logits_nhwc": ({"y": nhwc(np.hstack([-LOGITS, LOGITS]) / 2)}, {}),
    "all_but_the_first": ({"y": np.hstack([1 - CHANCE, CHANCE / 4, 3 * CHANCE / 4])}, {}),
    "min_max": ({"y": CHANCE / 5 + 0.3}, {"min_max": True}),
    "coarse_first": ({"a": CHANCE[..., ::4, ::4], "y": CHANCE, "b": CHANCE[..., ::2, ::2]}, {}),
    "matte_last": ({"semantic": CHANCE[..., ::4, ::4], "detail": 1 - CHANCE, "matte": CHANCE}, {}),
    "chosen": ({"side": 1 - CHANCE, "y": CHANCE}, {"output": "y"}),
}
SEGMENTERS: dict[str, tuple[Tensors, Json]] = {
    "scores": ({"logits": SCORES}, {}),
    "scores_nhwc": ({"y": nhwc(SCORES)}, {}),
    "indices": ({"y": INDICES}, {}),
    "indices_nhwc": ({"y": INDICES.astype(np.int32)[..., None]}, {}),
    "indices_in_bytes": ({"y": INDICES.astype(np.uint8)[None]}, {"task": "segment"}),
}


def choosing(element: str, number: int, choice: str) -> Any:
    return graph_of(f"""(float[1,3,16,16] image) => ({element}[1,1,16,16] y)
        <float half = {{0.5}}> {{
        least = ReduceMin<axes = [1]>(image)
        chosen = {choice}
        y = Cast<to = {number}>(chosen)
    }}""")


# The graph, its settings, and its classes for a picture of the canvas's size.
BEST = "ArgMax<axis = 1>(image)"
CHOOSERS = {
    "best_in_bytes": (choosing("uint8", 2, BEST), {}, lambda rgb: rgb.argmax(2)),
    "best_in_floats": (choosing("float", 1, BEST), {"task": "segment"}, lambda rgb: rgb.argmax(2)),
    "bytes_of_0_or_1": (choosing("uint8", 2, "Greater(least, half)"), {}, lambda x: x.min(2) > 127),
}

SIDE_OUTPUTS = """(float[1,1,h,w] image) => (float[1,1,a,b] coarse, float[1,1,h,w] fine) {
    coarse = AveragePool<kernel_shape = [8, 8], strides = [8, 8]>(image)
    fine = Identity(image)
}"""


@pytest.fixture(scope="module")
def models(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Server]:
    root = tmp_path_factory.mktemp("models")
    for name, (outputs, image) in (MASKS | SEGMENTERS).items():
        install(root / name, answering(outputs, OBLONG), image, labels=NAMES)
    for name, (model, image, _) in CHOOSERS.items():
        install(root / name, model, image)
    install(root / "dynamic", answering({"y": nhwc(SCORES)}, OBLONG, dynamic=True))
    install(root / "coarse_dynamic", answering(MASKS["coarse_first"][0], OBLONG, dynamic=True))
    install(root / "lanczos", answering({"y": CHANCE}, OBLONG), {"mask_filter": "lanczos"})
    install(root / "faint_logits", answering({"logits": 0 * CHANCE}, OBLONG))
    install(root / "flat", answering({"y": 0 * CHANCE + 1}, OBLONG), {"min_max": True})
    for fit in ("letterbox", "crop"):
        install(root / fit, echo("float[1,1,64,64]"), {"fit": fit, "pad": 255})
        install(root / f"colours_{fit}", echo("float[1,3,64,64]"), {"fit": fit})
    install(root / "keep", echo("float[1,1,h,w]"), {"short_side": 64})
    install(root / "colours_keep", echo("float[1,3,h,w]"), {"short_side": 64})
    install(root / "coarse_any_size", graph_of(SIDE_OUTPUTS), {"short_side": 90})
    with serving(root) as server:
        yield server


def mask_of(server: Server, model: str, photo: Image.Image = PHOTO) -> NDArray[Any]:
    return np.asarray(png_of(send_photo(server, model, "mask", photo), "L"))


def segments(server: Server, model: str, photo: Image.Image = PHOTO, **options: object) -> Any:
    return np.asarray(png_of(send_photo(server, model, "segment", photo, **options), "P"))


def enlarged(plane: NDArray[Any], resample: Image.Resampling = BILINEAR) -> NDArray[Any]:
    return np.asarray(Image.fromarray(plane).resize(PHOTO.size, resample))


@pytest.mark.parametrize("model", [*MASKS, "coarse_dynamic"])
def test_the_mask_is_pillows_enlargement(models: Server, model: str) -> None:
    assert differences(mask_of(models, model), enlarged(SHADES)).max() == 0


def test_a_run_tells_which_map_is_the_finest(models: Server) -> None:
    grey = PHOTO.convert("L")
    assert differences(mask_of(models, "coarse_any_size", grey), grey).max() == 0


def test_the_masks_filter_can_be_chosen(models: Server) -> None:
    wanted = enlarged(SHADES, Image.Resampling.LANCZOS)
    assert differences(mask_of(models, "lanczos"), wanted).max() == 0


def test_a_name_tells_logits_where_their_values_do_not(models: Server) -> None:
    assert np.unique(mask_of(models, "faint_logits")).tolist() == [128]


def test_a_flat_mask_is_not_stretched(models: Server) -> None:
    assert mask_of(models, "flat").min() == 255


@pytest.mark.parametrize("model", ["scores", "scores_nhwc", "dynamic"])
def test_scores_are_enlarged_before_the_best_is_taken(models: Server, model: str) -> None:
    wanted = np.argmax([enlarged(plane) for plane in SCORES[0]], axis=0)
    assert (segments(models, model) != wanted).mean() < 1e-3


@pytest.mark.parametrize("model", ["indices", "indices_nhwc", "indices_in_bytes"])
def test_indices_are_never_blended_and_cut_out_all_but_class_0(models: Server, model: str) -> None:
    indices = INDICES[0].astype(np.uint8)

    assert (segments(models, model) == enlarged(indices, Image.Resampling.NEAREST)).all()
    assert (mask_of(models, model) == enlarged(np.uint8(255) * (indices > 0))).all()


@pytest.mark.parametrize("model", CHOOSERS)
def test_a_graph_that_ends_in_a_choice_gives_indices_in_any_type(
    models: Server, model: str
) -> None:
    photo = noise(16, 16)
    wanted = CHOOSERS[model][2](np.asarray(photo))

    assert (segments(models, model, photo) == wanted).all()
    assert (mask_of(models, model, photo) == 255 * (wanted > 0)).all()


def test_one_plane_is_two_classes_parted_by_the_threshold(models: Server) -> None:
    assert (segments(models, "logits") == (enlarged(SHADES) > 127)).all()
    assert (segments(models, "logits", threshold=0.75) == (enlarged(SHADES) > 191)).all()


def test_json_describes_the_png(models: Server) -> None:
    picture = png_of(send_photo(models, "scores", "segment", PHOTO), "P")
    indices, palette = np.asarray(picture), bytes(picture.getpalette() or [])
    asks_for_json = Request(encoded(PHOTO).body, {"Accept": "application/json"})

    answer = send_photo(models, "scores", "segment", PHOTO, format="json").json()

    assert answer == send_photo(models, "scores", "segment", asks_for_json).json()
    assert (answer["width"], answer["height"]) == PHOTO.size
    assert answer["classes"] == [
        {
            "index": index,
            "label": name,
            "area": (indices == index).sum(),
            "box": list(Image.fromarray(indices == index).getbbox() or []),
            "color": palette[3 * index : 3 * index + 3].hex(),
        }
        for index, name in enumerate(NAMES)
    ]


@pytest.mark.parametrize("tall", [False, True])
@pytest.mark.parametrize("fit", ["letterbox", "crop", "keep"])
def test_the_fit_is_undone(models: Server, fit: str, tall: bool) -> None:
    subject = np.zeros((128, 256), np.uint8)
    subject[32:80, 96:160] = subject[16:64, 200:240] = 255
    seen = (subject > 0) & (np.arange(256) < (192 if fit == "crop" else 256))
    if tall:
        subject, seen = subject.T, seen.T
    green_on_red = Image.fromarray(np.dstack([255 - subject, subject, 0 * subject]))

    # Resizing rounds the corners.
    assert ((mask_of(models, fit, Image.fromarray(subject)) > 127) != seen).sum() <= 32
    assert (segments(models, f"colours_{fit}", green_on_red) != seen).sum() <= 32


UNET = """(float[n,256,256,3] image) => (float[n,256,256,1] mask) {
    planar = Transpose<perm = [0, 3, 1, 2]>(image)
    down = Conv<strides = [2, 2], pads = [1, 1, 1, 1]>(planar, down_weights)
    active = Relu(down)
    up = ConvTranspose<strides = [2, 2]>(active, up_weights)
    both = Concat<axis = 1>(up, planar)
    logits = Conv(both, last_weights)
    chance = Sigmoid(logits)
    mask = Transpose<perm = [0, 2, 3, 1]>(chance)
}"""


def test_a_unet_in_ort_format_on_several_threads(serve: Serve, tmp_path: Path) -> None:
    model = graph_of(UNET)
    for name, shape in {"down": (8, 3, 3, 3), "up": (8, 4, 2, 2), "last": (1, 7, 1, 1)}.items():
        weights = fp32(np.random.default_rng(1).normal(0, 0.5, shape))
        model.graph.initializer.append(numpy_helper.from_array(weights, f"{name}_weights"))
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
    options.optimized_model_filepath = str(tmp_path / "unet.ort")
    direct = onnxruntime.InferenceSession(model.SerializeToString(), options)
    assert (tmp_path / "unet.ort").read_bytes()[4:8] == b"ORTM"
    server = serve(tmp_path / "unet.ort", "--threads", 4, "--instances", 2)
    photos = [noise(*PHOTO.size, seed) for seed in range(12)]

    with ThreadPoolExecutor(6) as pool:
        masks = list(pool.map(lambda photo: mask_of(server, "unet", photo), photos))

    for photo, mask in zip(photos, masks, strict=True):
        [chance] = direct.run(None, {"image": nhwc(planes(photo.resize((256, 256), BILINEAR)))})
        wanted = enlarged((chance[0, ..., 0] * 255).round().astype(np.uint8))
        assert differences(mask, wanted).max() <= 1 < wanted.std()
