"""Outputs of one shape that mean different things: depth or mask, picture or classes, heatmaps."""

from collections.abc import Iterator

import numpy as np
import onnxruntime
import pytest
from onnx import numpy_helper
from PIL import Image

from harness.image_models import answering, echo, graph_of, hub_config, install
from harness.pictures import (
    BICUBIC,
    BILINEAR,
    centre,
    depths_of,
    differences,
    noise,
    planes,
    png_of,
    seen_by,
    send_photo,
)
from harness.process import Server, serving
from harness.protocol import fp32

PHOTO = noise(70, 50)
MEAN, STD = [0.485, 0.456, 0.406], [0.229, 0.224, 0.225]
MAPS = ["cutout", "mask", "segment"]


def red(*last, side=64, names=("x", "y"), rank=4):
    """The first plane of its input, after these operators. A number is a factor."""
    steps = [
        f"Mul(v{i}, by)" if not isinstance(op, str) else f"{op}(v{i})" for i, op in enumerate(last)
    ]
    by = next((op for op in last if not isinstance(op, str)), 1)
    h, w = (side, side) if side else ("h", "w")
    form, shaping = (f"1,1,{h},{w}", "Identity(v") if rank == 4 else (f"1,{h},{w}", "Squeeze(v")
    return graph_of(f"""(float[1,3,{h},{w}] {names[0]}) => (float[{form}] {names[1]})
        <float[1,3,1,1] k = {{1, 0, 0}}, float by = {{{by}}}, int64[1] one = {{1}}> {{
        v0 = Conv({names[0]}, k)
        {" ".join(f"v{i + 1} = {step}" for i, step in enumerate(steps))}
        {names[1]} = {shaping}{len(steps)}{", one" * (rank == 3)})
    }}""")


def three(operator, source="1,3,32,32", result="1,3,32,32", name="y"):
    return graph_of(f"""(float[{source}] image) => (float[{result}] {name})
        <float[4] twice = {{1, 1, 2, 2}}> {{ {name} = {operator} }}""")


def zeros(source, **outputs):
    arrays = {name: np.zeros(shape, np.float32) for name, shape in outputs.items()}
    return answering(arrays, f"float[1,3,{source}] image")


def linear_classifier(first="Identity(input)"):
    model = graph_of(
        """(float[n,3,224,224] input) => (float[n,1000] output) <float mean = {0.5}> {
        fed = FIRST
        corner = Conv<strides = [224, 224]>(fed, patch)
        flat = Flatten(corner)
        output = Gemm(flat, weights)
    }""".replace("FIRST", first)
    )
    for name, shape in {"patch": (4, 3, 5, 5), "weights": (4, 1000)}.items():
        values = fp32(np.random.default_rng(0).normal(0, 0.3, shape))
        model.graph.initializer.append(numpy_helper.from_array(values, name))
    return model


def ultralytics(task):
    return {"metadata": {"author": "Ultralytics", "task": task, "names": "{0: 'a', 1: 'b'}"}}


def hub(architecture, model_type, labels=()):
    return {"config": hub_config(architecture, list(labels), model_type=model_type)}


def timm(classes):
    return {"config": {"num_classes": classes, "num_features": 384}}


TWICE = "Resize(image, , twice)"
ANY = "1,3,h,w"
UNSHUFFLER = """(float[1,3,h,w] image) => (float[1,3,h,w] y) <float[4] twice = {1, 1, 2, 2}> {
    folded = SpaceToDepth<blocksize = 2>(image)
    large = Resize(folded, , twice)
    y = DepthToSpace<blocksize = 2>(large)
}"""
MOVED_LEFT = """(float[1,3,h,w] image) => (float[1,3,h,w] reconstruction)
    <int64[1] one = {1}, int64[1] far = {9999}, int64[1] axis = {3},
     int64[8] pads = {0, 0, 0, 0, 0, 0, 0, 1}> {
    rest = Slice(image, one, far, axis)
    reconstruction = Pad(rest, pads)
}"""
TOKENS = """(float[1,3,2,2] image) => (float[1,2,2] y) <float[2] gain = {1, 1}> {
    tokens = ReduceMean<axes = [1], keepdims = 0>(image)
    y = LayerNormalization(tokens, gain)
}"""
STRIPES = np.tile(np.uint8([0, 0, 1, 1]), (1, 64, 16))
DEPTH, PICTURE = ["depth"], ["transform"]

# The graph, its other files, its family and its tasks.
MODELS = {
    "relu": (red("Relu"), {}, "other depth", DEPTH),
    "exp": (red("Exp", rank=3), {}, "other depth", DEPTH),
    "metres": (red("Sigmoid", 80), {}, "other depth", DEPTH),
    "named": (red(names=("x", "disparity")), {}, "other depth", DEPTH),
    "sigmoid": (red("Sigmoid", rank=3), {}, None, MAPS),
    "bytes": (red("Sigmoid", 255), {}, None, MAPS),
    "bare": (red(), {}, None, MAPS),
    "named_alpha": (red("Relu", names=("x", "alpha")), {}, None, MAPS),
    "told_mask": (red("Relu"), {"image": {"task": "mask"}}, None, MAPS),
    "midas": (red("Relu", side=256, rank=3), {}, "MiDaS", DEPTH),
    "midas_sized_mask": (red("Sigmoid", side=256, rank=3), {}, None, MAPS),
    "anything": (red(side=0, names=("image", "depth"), rank=3), {}, "Depth Anything", DEPTH),
    "anything_metric": (red("Sigmoid", 20, side=70, rank=3), {}, "Depth Anything", DEPTH),
    "anything_hub": (red(), hub("X", "depth_anything"), "Depth Anything", DEPTH),
    "dpt": (red(names=("x", "predicted_depth")), {}, "DPT depth", DEPTH),
    "dpt_hub": (red("Sigmoid"), hub("DPTForDepthEstimation", "dpt"), "DPT depth", DEPTH),
    "dpt_classes": (
        zeros("32,32", logits=(1, 3, 32, 32)),
        hub("DPTForSemanticSegmentation", "dpt", "abc") | {"processor": {"size": 32}},
        "transformers segmenter",
        MAPS,
    ),
    "yolo_depth": (red(), ultralytics("depth"), "Ultralytics depth", DEPTH),
    "yolo_semantic": (
        answering({"y": STRIPES}),
        ultralytics("semantic"),
        "Ultralytics semantic",
        MAPS,
    ),
    "x2": (three(TWICE, result="1,3,64,64"), {}, "Real-ESRGAN", PICTURE),
    "x2_any": (three(TWICE, ANY, ANY), {}, "Real-ESRGAN", PICTURE),
    "x2_even": (graph_of(UNSHUFFLER), {}, "Real-ESRGAN", PICTURE),
    "x2_grey": (three(TWICE, "1,1,32,32", "1,1,64,64"), {}, "other image-to-image", PICTURE),
    "swin2sr": (graph_of(MOVED_LEFT), {}, "Swin2SR", PICTURE),
    "tanh": (three("Tanh(image)"), {}, "other image-to-image", PICTURE),
    "either": (echo("float[1,3,32,32]"), {}, None, MAPS + PICTURE),
    "told_classes": (echo("float[1,3,32,32]"), {"image": {"task": "segment"}}, None, MAPS),
    "softmax": (three("Softmax<axis = 1>(image)"), {}, None, MAPS),
    "logits": (three("Neg(image)", name="logits"), {}, None, MAPS),
    "three_labels": (echo("float[1,3,32,32]"), {"labels": list("abc")}, None, MAPS),
    "smaller": (zeros("32,32", y=(1, 3, 8, 8)), {}, None, MAPS),
    "torchvision": (
        zeros("h,w", out=(1, 5, 8, 8), aux=(1, 5, 8, 8)),
        {},
        "torchvision segmenter",
        MAPS,
    ),
    "resnet": (linear_classifier(), {}, "torchvision classifier", ["classify", "embed"]),
    "resnet_normalising": (linear_classifier("Sub(input, mean)"), {}, None, ["classify", "embed"]),
    "resnet_told": (linear_classifier(), {"image": {"scale": 1}}, None, ["classify", "embed"]),
    "mmpose": (zeros("256,192", output=(1, 17, 64, 48)), {}, "pose heatmaps", []),
    "heatmaps": (zeros("64,64", heatmaps=(1, 5, 16, 16)), {}, "pose heatmaps", []),
    "vitpose": (zeros("64,64", y=(1, 5, 16, 16)), hub("X", "vitpose"), "pose heatmaps", []),
    "simcc": (zeros("64,48", simcc_x=(1, 17, 96), simcc_y=(1, 17, 128)), {}, "pose heatmaps", []),
    "voc": (zeros("64,64", y=(1, 21, 16, 16)), {}, None, MAPS),
    "parts": (zeros("64,48", y=(1, 17, 16, 12)), {"labels": ["part"] * 17}, None, MAPS),
    "told_parts": (zeros("64,48", y=(1, 17, 16, 12)), {"image": {"task": "segment"}}, None, MAPS),
    "sam": (zeros("64,64", image_embeddings=(1, 256, 4, 4)), {}, "SAM encoder", []),
    "sam2": (zeros("64,64", high_res_feats_0=(1, 32, 16, 16)), {}, "SAM encoder", []),
    "not_sam": (zeros("64,64", image_embeddings=(1, 256)), {}, None, ["embed"]),
    "mask2former": (
        zeros("64,64", class_queries_logits=(1, 100, 81), masks_queries_logits=(1, 100, 16, 16)),
        {},
        "MaskFormer",
        [],
    ),
    "square_tokens": (graph_of(TOKENS), {}, None, ["classify", "embed"]),
    "timm_headless": (zeros("64,64", y=(1, 512)), timm(0), "timm backbone", ["embed"]),
    "timm_with_a_new_head": (zeros("64,64", y=(1, 5)), timm(0), None, ["classify", "embed"]),
    "timm_beheaded": (zeros("64,64", y=(1, 384)), timm(1000), "timm backbone", ["embed"]),
    "timm_of_384_classes": (zeros("64,64", y=(1, 384)), timm(384), None, ["classify", "embed"]),
}
SLOPE = fp32(np.linspace(0, 1, 64 * 64).reshape(1, 1, 64, 64))
# Only a run shows what these give.
SURPRISES = {f"up_to_{most}": answering({"y": SLOPE * most}) for most in (10, 80, 3000)} | {
    "large": answering({"y": np.zeros((1, 3, 128, 128), np.float32)}, "float[1,3,h,w] image", True)
}

# An output in which one value has overflowed, and its task.
OVERFLOWS = {
    "nan_mask": ((1, 1, 8, 8), "f2", np.nan, "cutout"),
    "nan_segments": ((1, 5, 8, 8), "f4", np.nan, "segment"),
    "nan_boxes": ((1, 7, 84), "f2", np.nan, "detect"),
    "nan_embedding": ((1, 9), "f8", np.nan, "embed"),
    "infinite_half": ((1, 9), "f2", np.inf, "classify"),
    "infinite_float": ((1, 9), "f4", np.inf, "classify"),
}


@pytest.fixture(scope="module")
def models(tmp_path_factory) -> Iterator[Server]:
    root = tmp_path_factory.mktemp("models")
    for name, (model, files, _, _) in MODELS.items():
        install(root / name, model, **files)
    for name, model in SURPRISES.items():
        install(root / name, model)
    for name, (shape, element, value, _) in OVERFLOWS.items():
        output = np.zeros(shape, element)
        output.flat[-1] = value
        install(root / name, answering({"y": output}))
    install(root / "oblong", echo("float[1,3,16,32]"), **ultralytics("classify"))
    with serving(root) as server:
        yield server


def described(server, model):
    metadata = server.get(f"/v2/models/{model}").json()
    return metadata.get("inferd", metadata)


@pytest.mark.parametrize("model", MODELS)
def test_the_family_and_its_tasks(models, model):
    found = described(models, model)
    assert (found.get("family"), found["tasks"]) == MODELS[model][2:]


@pytest.mark.parametrize(("model", "key"), [("relu", "task"), ("either", "task"), ("x2", "family")])
def test_a_guess_is_said_to_be_one(models, model, key):
    assert key in described(models, model)["guess"]["settings"]


@pytest.mark.parametrize(("model", "words"), [("mmpose", "detector"), ("sam", "decoder")])
def test_a_refusal_has_its_name_and_reason_and_tensors_are_served(models, model, words):
    for task in "segment", "embed", "cutout":
        send_photo(models, model, task, PHOTO).error(400, MODELS[model][2], words)
    [spec] = models.get(f"/v2/models/{model}").json()["inputs"]
    assert models.infer(model, {"image": np.zeros(spec["shape"], "f")}, binary=True).status == 200


@pytest.mark.parametrize("model", SURPRISES)
def test_an_output_that_contradicts_the_guess_is_an_error(models, model):
    cure = "'transform'" if model == "large" else '"depth"'
    for task in MAPS:
        send_photo(models, model, task, noise(64, 64)).error(400, cure)


@pytest.mark.parametrize("model", OVERFLOWS)
def test_an_overflow_is_an_error_and_no_empty_result(models, model):
    send_photo(models, model, OVERFLOWS[model][3], PHOTO).error(400, "NaN or infinity", "half")


def test_ultralytics_stretches_the_photo_for_a_classifier_that_is_not_square(models):
    wanted = planes(PHOTO.resize((32, 16), BILINEAR))
    np.testing.assert_allclose(seen_by(models, "oblong", PHOTO), wanted, atol=1e-6)


def test_logits_that_are_all_positive_are_a_mask(serve, tmp_path):
    model = graph_of("""(float[1,3,8,8] x) => (float[1,1,8,8] y)
        <float[1,3,1,1] weights = {1, 1, 1}, float[1] bias = {9}> { y = Conv(x, weights, bias) }""")
    server = serve(install(tmp_path / "m", model))
    assert png_of(send_photo(server, "m", "mask", noise(8, 8)), "L").getextrema() == (255, 255)


def test_a_segmenter_that_normalises_its_input_is_not_given_a_mean(serve, tmp_path):
    model = graph_of("""(float[1,3,8,8] x) => (float[1,3,8,8] out, float[1,3,8,8] aux)
        <float mean = {0.5}> { out = Sub(x, mean) aux = Neg(out) }""")
    metadata = described(serve(install(tmp_path / "m", model)), "m")
    assert (metadata["family"], metadata["image"]["mean"]["value"]) == ("torchvision segmenter", 0)


def test_depth_anything_is_fed_518_pixels_in_imagenets_way(models):
    photo = noise(700, 518)
    depths = depths_of(send_photo(models, "anything", "depth", photo))
    np.testing.assert_allclose(depths, planes(photo, MEAN, STD)[0, 0], atol=1e-4)


def test_ultralytics_depth_is_stretched_from_corner_to_corner(models):
    slope = Image.fromarray(np.tile(np.arange(0, 256, 2, dtype=np.uint8), (8, 1)))
    row = depths_of(send_photo(models, "yolo_depth", "depth", slope))[0]
    np.testing.assert_allclose(row * 255, np.linspace(1, 253, 128), atol=0.01)


def test_ultralytics_classes_are_indices_in_a_letterbox(models):
    result = png_of(send_photo(models, "yolo_semantic", "segment", noise(128, 40)), "P")
    assert (np.asarray(result) == STRIPES[0, 0].repeat(2)).all()


@pytest.mark.parametrize("model", ["x2", "x2_any"])
def test_an_upscaler_needs_no_settings(models, model):
    result = png_of(send_photo(models, model, "transform", PHOTO), "RGB")
    assert differences(result, PHOTO.resize((140, 100), Image.Resampling.NEAREST)).max() == 0


def test_odd_sides_are_reflected_for_a_model_that_folds_pixels(models):
    photo = noise(531, 21)
    padded = Image.fromarray(np.pad(photo, [(0, 1), (0, 1), (0, 0)], "reflect"))
    session = onnxruntime.InferenceSession(graph_of(UNSHUFFLER).SerializeToString())
    wanted = session.run(None, {"image": planes(padded)})[0][0].transpose(1, 2, 0)[:42, :1062]
    result = png_of(send_photo(models, "x2_even", "transform", photo), "RGB")
    assert differences(result, wanted * 255).max() < 0.01


@pytest.mark.parametrize("width", [21, 24])
def test_swin2sr_always_gets_some_padding(models, width):
    photo = noise(width, 9)
    wanted = np.pad(photo, [(0, 0), (0, 1), (0, 0)], "symmetric")[:, 1:]
    assert (
        np.asarray(png_of(send_photo(models, "swin2sr", "transform", photo), "RGB")) == wanted
    ).all()


def test_tanh_gives_minus_one_to_one(models):
    result = png_of(send_photo(models, "tanh", "transform", PHOTO), "RGB")
    assert differences(result, (np.tanh(np.asarray(PHOTO) / 255) + 1) * 127.5).max() <= 0.51


def test_torchvisions_classifier_gets_its_crop(models):
    photo = noise(40, 30).resize((384, 256), BICUBIC)
    session = onnxruntime.InferenceSession(linear_classifier().SerializeToString())
    [[logits]] = session.run(None, {"input": planes(centre(photo, 224, 224), MEAN, STD)})
    [best] = send_photo(models, "resnet", "classify", photo, top=1).json()["classes"]
    assert best["index"] == logits.argmax()
    assert best["score"] == pytest.approx(np.exp(logits).max() / np.exp(logits).sum(), rel=1e-4)
