"""Each family of detectors is known, fed as its maker feeds it, and read rightly or refused."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np
import onnx
import pytest

from harness.detectors import CELLS, columns, detector, rows, ultralytics
from harness.image_models import hub_config, install
from harness.pictures import noise, send_photo
from harness.process import Server, serving
from harness.protocol import Json, Tensors, fp32, int64

# Every model sees one object, of score 0.9, at these corners of its canvas.
PHOTO = noise(256, 128)
CORNERS, CENTRE = [8, 20, 24, 36], [16, 28, 16, 16]
FRACTIONS = [value / 64 for value in CENTRE]
STRETCHED, LETTERBOXED, TOP_LEFT = [32, 40, 96, 72], [32, 16, 96, 80], [32, 80, 96, 128]
LOGIT = np.log(9)
IMAGENET: Json = {"mean": [0.485, 0.456, 0.406], "std": [0.229, 0.224, 0.225]}
LETTERBOX: Json = {"fit": "letterbox", "pad": 114, "filter": "linear"}
ANY_SIZE = "float[1,3,h,w]"
COCO = ["person", *(f"thing{place}" for place in range(1, 80))]


@dataclass
class Case:
    family: str | None
    model: onnx.ModelProto
    box: list[int]
    index: int = 1
    fed: Json = field(default_factory=dict)
    files: Json = field(default_factory=dict)
    label: str | None = None


def yolo(family: str, output: np.ndarray, metadata: Json, index: int = 1) -> Case:
    model = detector({"output0": output})
    return Case(family, model, LETTERBOXED, index, LETTERBOX, {"metadata": metadata})


def rt_detr(output: np.ndarray, **metadata: str) -> Case:
    files = {"metadata": ultralytics("detect", **metadata)}
    fed = {"fit": "stretch", "filter": "linear"}
    return Case("Ultralytics RT-DETR", detector({"output0": output}), STRETCHED, 1, fed, files)


def logits(count: int, *likely: int) -> np.ndarray:
    return rows(20, [LOGIT if index in likely else -9 for index in range(count)], fill=-9)


def hub(family: str, model_type: str, scores: np.ndarray, fed: Json) -> Case:
    model = detector({"logits": scores, "pred_boxes": rows(20, FRACTIONS)}, "pixel_values")
    config = hub_config("XForObjectDetection", list("abc"), model_type=model_type)
    return Case(family, model, STRETCHED, 1, fed, {"config": config})


def rf_detr(scores: np.ndarray, **more: np.ndarray) -> onnx.ModelProto:
    return detector({"dets": rows(20, FRACTIONS), "labels": scores, **more}, "input")


def tensorflow(suffix: str) -> onnx.ModelProto:
    """Its second row is past those that count."""
    box = [20 / 64, 8 / 64, 36 / 64, 24 / 64]
    outputs = {
        "raw_detection_scores": rows(50, [0.99] * 91),
        "raw_detection_boxes": rows(50, box),
        "detection_boxes": rows(10, box, box),
        "detection_classes": fp32([[18] * 10]),
        "detection_scores": fp32([[0.9] * 10]),
        "num_detections": fp32([1]),
    }
    named = {name + suffix: array for name, array in outputs.items()}
    return detector(named, "image_tensor" + suffix, "uint8[n,h,w,3]")


def tflite(*names: str) -> onnx.ModelProto:
    box = [20 / 64, 8 / 64, 36 / 64, 24 / 64]
    outputs = rows(2, box, box), fp32([[1, 2]]), fp32([[0.9, 0.8]]), fp32([1])
    return detector(dict(zip(names, outputs, strict=True)), "input", "uint8[1,64,64,3]")


RENAMED = ("boxes", "classes", "scores", "count")


def scrfd(levels: int, anchors: int, kinds: int) -> Tensors:
    """The object is at the last anchor of the cell at (16, 16), of stride 16."""
    outputs = {}
    for values in [[0.9], [0.5, -0.25, 0.5, 1.25], [0.25, 0.5] * 5][:kinds]:
        for level in range(levels):
            count = anchors * max(8 >> level, 1) ** 2
            table = rows(count, values, at=6 * anchors - 1 if level == 1 else 0) * (level == 1)
            outputs[str(400 + len(outputs))] = table[0] if kinds == 3 else table
    return outputs


def yunet() -> Tensors:
    """For the photo as it is. The object is in the cell at (64, 32), of stride 32."""
    values = {"cls": [0.9375], "obj": [0.96], "bbox": [0, 0.75, np.log(2), 0], "kps": [0.5] * 10}
    return {
        f"{name}_{stride}": rows(256 * 128 // stride**2, row, at=10) * (stride == 32)
        for name, row in values.items()
        for stride in (8, 16, 32)
    }


V5_ROW = [*CENTRE, 0.9375, 0, 0.96, 0]
V5_METADATA = {"stride": "32", "names": "['a', 'b', 'c']"}
# In the cell at (16, 16), of stride 16.
YOLOX = rows(CELLS, [0, 0.75, 0, 0, 0.9375, 0, 0.96, 0], at=64 + 5)
YOLOX_FED = LETTERBOX | {"anchor": "corner", "channels": "BGR", "scale": 1}
SCRFD_FED = {"fit": "letterbox", "anchor": "corner", "scale": 1, "mean": 127.5, "std": 128}
LISTED = {"labels": int64([[1]]), "boxes": rows(1, CORNERS), "scores": fp32([[0.9]])}
SOFTMAX = rows(20, [-9, LOGIT, -9, 0]) + rows(20, *[[0, 0, 0, 9]] * 19, at=1)

CASES = {
    "v8": yolo("Ultralytics detect", columns(CELLS, [*CENTRE, 0, 0.9, 0]), ultralytics("detect")),
    "v8_of_two_classes": yolo(
        "Ultralytics detect", columns(CELLS, [*CENTRE, 0, 0.9]), ultralytics("detect", 2)
    ),
    "v10": yolo("Ultralytics detect", rows(300, [*CORNERS, 0.9, 1]), ultralytics("detect", 2)),
    "v8_with_nms": yolo(
        "Ultralytics detect",
        rows(2000, [*CORNERS, 0.9, 0]),
        ultralytics("detect", 1, args="{'batch': 1, 'nms': True}"),
        0,
    ),
    "bare_v8_with_masks": Case(
        "Ultralytics segment",
        detector(
            {
                "output0": columns(CELLS, [*CENTRE, 0, 0.9, *[0.95] * 32]),
                "output1": np.ones((1, 32, 16, 16), "f4"),
            }
        ),
        LETTERBOXED,
    ),
    "rt_detr": rt_detr(rows(300, [*FRACTIONS, 0.9, 1]), head="RTDETRDecoder"),
    "older_rt_detr": rt_detr(
        rows(300, [*FRACTIONS, 0, 0.9, 0]), description="Ultralytics rtdetr-l model"
    ),
    "older_rt_detr_of_two_classes": rt_detr(
        rows(300, [*FRACTIONS, 0.01, 0.9]), head="RTDETRDecoder", names="{0: 'a', 1: 'b'}"
    ),
    "v5": yolo("YOLOv5", rows(3 * CELLS, V5_ROW), V5_METADATA),
    "bare_v5_of_one_class": yolo("YOLOv5", rows(3 * CELLS, [*CENTRE, 0.9375, 0.96]), {}, 0),
    "bare_v5_of_two_classes": yolo("YOLOv5", rows(3 * CELLS, V5_ROW[:7]), {}),
    "v7": Case("YOLOv7", detector({"output": rows(3 * CELLS, V5_ROW)}), LETTERBOXED, 1, LETTERBOX),
    "v7_of_one_class": Case(
        "YOLOv7", detector({"output": rows(3 * CELLS, [*CENTRE, 0.9, 0.2])}), LETTERBOXED, 0
    ),
    "v7_end_to_end": Case(
        "YOLOv7 end-to-end", detector({"output": fp32([[0, *CORNERS, 17, 0.9]])}), LETTERBOXED, 17
    ),
    "yolox": Case("YOLOX", detector({"output": YOLOX}), TOP_LEFT, 1, YOLOX_FED),
    "yolox_with_its_grid": Case(
        "YOLOX", detector({"output": rows(CELLS, V5_ROW)}, operators=("Exp",)), TOP_LEFT
    ),
    "named_yolox": Case(
        "YOLOX",
        detector({"output": YOLOX}, form=ANY_SIZE, dynamic=True),
        TOP_LEFT,
        files={"image": {"family": "yolox", "width": 64, "height": 64}},
    ),
    "detr": hub("DETR", "detr", SOFTMAX, IMAGENET),
    "conditional_detr": hub("Deformable DETR", "conditional_detr", logits(3, 1), IMAGENET),
    "d_fine": hub("RT-DETR", "d_fine", logits(3, 1), {"mean": 0, "std": 1}),
    "deim": hub("RT-DETR", "deimv2", logits(3, 1), {"mean": 0, "std": 1}),
    "hub_rf_detr": hub("Deformable DETR", "rf_detr", logits(3, 1), IMAGENET),
    "count_before_classes": Case(
        None,
        detector(
            {"n": int64([[1]]), "b": rows(2, CORNERS), "s": fp32([[0.9, 0]]), "c": int64([[3, 0]])}
        ),
        STRETCHED,
        3,
    ),
    "original_rt_detr": Case(
        "RT-DETR original",
        detector(LISTED, more_inputs=", int64[1,2] orig_target_sizes"),
        STRETCHED,
    ),
    "rf_detr": Case(
        "RF-DETR", rf_detr(logits(4, 1, 3)), STRETCHED, 1, IMAGENET | {"filter": "linear"}
    ),
    "coco_rf_detr": Case(
        "RF-DETR", rf_detr(logits(91, 90)), STRETCHED, 90, files={"labels": COCO}, label="thing79"
    ),
    "tensorflow": Case("TensorFlow detection", tensorflow(":0"), STRETCHED, 18, {"multiple": 1}),
    "newer_tensorflow": Case(
        "TensorFlow detection",
        tensorflow(""),
        STRETCHED,
        18,
        files={"labels": COCO},
        label="thing16",
    ),
    "numbered_tensorflow": Case(
        "TensorFlow detection",
        tensorflow(""),
        STRETCHED,
        18,
        files={"labels": [f"{number}: thing{number}" for number in range(1, 20)]},
        label="thing18",
    ),
    "tflite": Case(
        "TFLite detection",
        tflite(*(f"TFLite_Detection_PostProcess{end}" for end in ("", ":1", ":2", ":3"))),
        STRETCHED,
    ),
    "newer_tflite": Case(
        "TFLite detection",
        tflite(*(f"StatefulPartitionedCall:{number}" for number in (3, 2, 1, 0))),
        STRETCHED,
    ),
    **{
        f"renamed_{maker}": Case(
            f"{maker} detection",
            tflite(*RENAMED),
            STRETCHED,
            files={"image": {"family": f"{maker} detection"}},
        )
        for maker in ("TensorFlow", "TFLite")
    },
    "named_obb": Case(
        "Ultralytics OBB",
        detector({"output0": columns(CELLS, [*CENTRE, 0, 0.9, np.pi / 2])}),
        LETTERBOXED,
        files={"image": {"family": "Ultralytics OBB"}},
    ),
    "mmdeploy": Case(
        "MMDeploy",
        detector({"dets": rows(2, [*CORNERS, 0.9]), "labels": int64([[4, 0]])}, "input"),
        STRETCHED,
        4,
        IMAGENET,
    ),
    "torchvision": Case(
        "torchvision detection",
        detector({"a": fp32([CORNERS]), "b": int64([1]), "c": fp32([0.9])}, form="float[3,h,w]"),
        CORNERS,
        fed={"multiple": 1, "mean": 0},
    ),
    "yunet": Case(
        "YuNet",
        detector(yunet(), "input", ANY_SIZE),
        STRETCHED,
        0,
        {"fit": "pad", "channels": "BGR", "scale": 1, "multiple": 32},
    ),
    "scrfd": Case("SCRFD", detector(scrfd(3, 2, 3)), TOP_LEFT, 0, SCRFD_FED),
    "scrfd_of_five_levels": Case("SCRFD", detector(scrfd(5, 1, 2)), TOP_LEFT, 0),
}

HEADS = {f"head{side}": np.zeros((1, 3, side, side, 8), "f4") for side in (8, 4, 2)}
REFUSED = {
    "YOLO heads": (detector(HEADS), "anchors"),
    "RF-DETR keypoints": (
        rf_detr(logits(2, 0), keypoints=np.zeros((1, 20, 17, 8), "f4")),
        "points",
    ),
}

# The model, its files, and what the error says.
POSE = columns(CELLS, [*CENTRE, 0.9, *[20, 30, 0.5] * 17])
TURNED = columns(CELLS, [*CENTRE, 0, 0.9, 0.95], [*CENTRE, 0, 0, -0.3])
CONTRADICTED: dict[str, tuple[onnx.ModelProto, Json, str]] = {
    "bare_pose": (detector({"output0": POSE}), {}, "outside 0..1"),
    "bare_obb": (detector({"output0": TURNED}), {}, "Ultralytics OBB"),
    "labelled_obb": (detector({"output0": TURNED}), {"labels": ["a", "b"]}, "Ultralytics OBB"),
    "bare_rt_detr": (
        detector({"output0": rows(300, [*FRACTIONS, 0.9, 1])}),
        {},
        "end before they start",
    ),
    "centres_for_corners": (
        detector({"boxes": rows(9, [0.2, 0.2, 0.3, 0.3], FRACTIONS), "scores": rows(9, [0.9, 0])}),
        {},
        "end before they start",
    ),
    "classes_or_scores": (
        detector({"a": rows(2, CORNERS), "b": fp32([[1, 0]]), "c": fp32([[0.9, 0]])}),
        {},
        "'b' and 'c'",
    ),
    "unseen_yolox": (detector({"output": YOLOX}, dynamic=True), {}, "YOLOX"),
    "yolox_in_pixels": (detector({"output": rows(CELLS, V5_ROW)}), {}, "sizes in pixels"),
    "yolox_in_pixels_finding_nothing": (
        detector({"output": rows(CELLS, [*CENTRE, 1, 0, 0, 0])}),
        {},
        "sizes in pixels",
    ),
    "scores_for_classes": (detector({"output0": rows(300, [*V5_ROW[:5], 0.4])}), {}, "classes"),
    "seven_of_another_kind": (detector({"output": fp32([V5_ROW[:7]])}), {}, "image's index"),
    "more_columns_than_names": (
        detector({"output0": columns(CELLS, [*CENTRE, 0, 0.9, 0])}),
        {"metadata": ultralytics("detect", 2)},
        "more columns",
    ),
    "no_prototypes": (detector({"output0": POSE}), {"metadata": ultralytics("segment")}, "[1,32"),
    "wrong_family": (detector({"output0": POSE}), {"image": {"family": "YuNet"}}, "'cls_8'"),
    "misspelt_family": (detector({"y": POSE}), {"image": {"family": "YOLOZ"}}, "did you mean"),
}

SEVEN = {"output": fp32([[0.1] * 6 + [0.4]])}
# These have the shapes of a family, but not its other marks.
STRANGERS: dict[str, tuple[onnx.ModelProto, Json, str]] = {
    "emotions": (detector(SEVEN, "input"), {}, "classify"),
    "named_emotions": (detector(SEVEN), {"labels": list("abcdefg")}, "classify"),
    "v5_classifier": (
        detector({"output0": fp32([[0, 1, 2]])}),
        {"metadata": V5_METADATA},
        "classify",
    ),
    "v6": (detector({"outputs": rows(CELLS, V5_ROW)}, operators=("Sub",)), {}, "detect"),
    "configured": (detector({"output": YOLOX}), {"image": {"boxes": "yolov5"}}, "detect"),
}

# The model, its labels, and what the warning says.
DOUBTED = {
    "counts_from_one": (tensorflow(""), ["cat", "dog"], "from 1"),
    "has_its_background": (tensorflow(""), ["__background__", "cat"], None),
    "one_label_too_many": (rf_detr(logits(3, 2)), ["cat", "dog", "bird"], "3 labels for 2 classes"),
    "labels_enough": (rf_detr(logits(3, 1)), ["cat", "dog"], None),
}


@pytest.fixture(scope="module")
def models(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Server]:
    root = tmp_path_factory.mktemp("models")
    for name, case in CASES.items():
        install(root / name, case.model, **case.files)
    for family, (model, _) in REFUSED.items():
        install(root / family.replace(" ", "_"), model)
    for name, (model, files, _) in (CONTRADICTED | STRANGERS).items():
        install(root / name, model, **files)
    for name, (model, labels, _) in DOUBTED.items():
        install(root / name, model, labels=labels)
    install(root / "two_classes_of_a_query", rf_detr(logits(4, 0, 2)))
    with serving(root, "--batching", "off") as server:
        yield server


@pytest.mark.parametrize("name", CASES)
def test_a_family_is_fed_and_read_as_its_maker_does(models: Server, name: str) -> None:
    case, metadata = CASES[name], models.get(f"/v2/models/{name}").json()

    [found] = send_photo(models, name, "detect", PHOTO).json()["objects"]

    assert metadata.get("family") == case.family
    assert {key: metadata["image"][key]["value"] for key in case.fed} == case.fed
    assert (found["index"], found["score"]) == (case.index, pytest.approx(0.9, abs=1e-3))
    assert found["box"] == pytest.approx(case.box, abs=0.01)
    assert case.label in (None, found["label"])


@pytest.mark.parametrize("name", DOUBTED)
def test_labels_that_may_be_off_by_one_get_a_warning(models, name):
    warnings = [line for line in models.log.splitlines() if f"warning model '{name}'" in line]
    expected = DOUBTED[name][2]
    assert [expected in line for line in warnings] == ([True] if expected else [])


def test_each_likely_class_of_a_query_is_an_object(models: Server) -> None:
    objects = send_photo(models, "two_classes_of_a_query", "detect", PHOTO).json()["objects"]
    assert [(found["index"], found["box"]) for found in objects] == [(0, STRETCHED), (2, STRETCHED)]


@pytest.mark.parametrize(("name", "point"), [("yunet", [80, 48]), ("scrfd", [80, 96])])
def test_a_face_has_five_points_with_its_score(models: Server, name: str, point: Json) -> None:
    [face] = send_photo(models, name, "detect", PHOTO).json()["objects"]
    assert face["keypoints"] == [[*point, face["score"]]] * 5


@pytest.mark.parametrize("family", REFUSED)
def test_a_refused_family_is_named_and_serves_tensors(models: Server, family: str) -> None:
    name, (model, reason) = family.replace(" ", "_"), REFUSED[family]
    pixels = {model.graph.input[0].name: np.zeros((1, 3, 64, 64), "f4")}

    send_photo(models, name, "detect", PHOTO).error(400, family, reason, "/infer")

    assert reason in models.get(f"/v2/models/{name}").json()["refusal"]
    assert models.infer(name, pixels, binary=True).status == 200


@pytest.mark.parametrize("name", CONTRADICTED)
def test_an_output_that_contradicts_the_reading_is_an_error(models: Server, name: str) -> None:
    send_photo(models, name, "detect", PHOTO).error(400, CONTRADICTED[name][2])


@pytest.mark.parametrize("name", STRANGERS)
def test_a_shape_alone_does_not_make_a_family(models: Server, name: str) -> None:
    metadata = models.get(f"/v2/models/{name}").json()
    assert (metadata.get("family"), metadata["tasks"][0]) == (None, STRANGERS[name][2])


@pytest.mark.parametrize(
    ("name", "guessed"),
    [
        ("v8", []),
        ("named_yolox", []),
        ("yolox", ["family"]),
        ("mmdeploy", ["fit", "channels", "mean", "std"]),
        ("v6", ["task", "boxes", "mean", "std"]),
    ],
)
def test_what_is_guessed_is_said(models: Server, name: str, guessed: list[str]) -> None:
    guess = models.get(f"/v2/models/{name}").json().get("guess", {})
    assert list(guess.get("settings", [])) == guessed
