"""The figure that `inferd optimize` reports, for models whose change in INT8 is chosen here."""

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper

from harness.detectors import CELLS, columns, ultralytics
from harness.image_models import install
from harness.optimizing import (
    WIDTH,
    optimize,
    request_for,
    with_weights,
    write_photos,
    write_requests,
)
from harness.protocol import fp32


@pytest.fixture(scope="module")
def photos(tmp_path_factory):
    return write_photos(tmp_path_factory.mktemp("photos"), 4)


def changing(before, after, form="float[1,3,64,64]"):
    """Gives the first outputs in float, and the second once rounding loses a 1 beside 10,000."""
    model = with_weights(
        f"""({form} images) => () {{
            both = Conv(images, nothing, bias)
            least = ReduceMin<keepdims = 0>(both)
            exact = Greater(least, half)
        }}""",
        nothing=np.zeros((2, 3, 1, 1)),
        bias=np.array([1e4, 1]),
        half=np.array(0.5),
    )
    graph = model.graph
    for name, values in before.items():
        choices = {f"{name}.before": values, f"{name}.after": after.get(name, values)}
        graph.initializer.extend(numpy_helper.from_array(fp32(v), n) for n, v in choices.items())
        graph.node.append(helper.make_node("Where", ["exact", *choices], [name]))
        graph.output.append(
            helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, values.shape)
        )
    return model


@pytest.fixture
def judge(photos, tmp_path):
    def report(model, *settings, samples=photos, **files):
        folder = install(tmp_path / "model", model, *settings, **files)
        return optimize(folder, samples, tmp_path / "out", "--floor", 0)

    return report


BOX = [32, 32, 40, 40, 0.9]


@pytest.mark.parametrize(
    ("points", "agreement"),
    [
        ([21, 21, 0.9, 40, 40, 0.01], 1),
        ([26, 20, 0.9, 40, 40, 0.01], 0),
        ([20, 20, 0.9, 14, 14, 0.01], 1),
        ([20, 20, 0.2, 40, 40, 0.01], 0),
    ],
    ids=["nudged", "moved", "a hidden one moved", "no longer seen"],
)
def test_a_pose_is_matched_by_its_keypoints(judge, points, agreement):
    before, after = (
        {"output0": columns(CELLS, [*BOX, *each])} for each in ([20, 20, 0.9, 40, 40, 0.01], points)
    )
    metadata = ultralytics("pose", 1, kpt_shape="[2, 3]")

    assert judge(changing(before, after), metadata=metadata)["agreement"] == agreement


@pytest.mark.parametrize(("rows", "agreement"), [(9, 1), (16, 0), (0, 0)])
def test_an_instance_is_matched_by_its_mask(judge, rows, agreement):
    def upper(count):
        prototypes = np.full((1, 32, 16, 16), -1)
        prototypes[:, :, :count] = 1
        return {"output0": columns(CELLS, [*BOX, *[1] * 32]), "output1": prototypes}

    report = judge(changing(upper(8), upper(rows)), metadata=ultralytics("segment", 1))

    assert report["agreement"] == agreement
    assert not any("not compared" in note for note in report["notes"])


@pytest.mark.parametrize(("degrees", "agreement"), [(50, 1), (225, 1), (135, 0)])
def test_a_turned_box_is_matched_by_its_polygon(judge, degrees, agreement):
    before, after = (
        {"output0": columns(CELLS, [32, 32, 40, 8, 0.9, np.radians(d)])} for d in (45, degrees)
    )

    assert judge(changing(before, after), metadata=ultralytics("obb", 1))["agreement"] == agreement


def test_each_class_of_a_segmentation_counts_alike(judge, tmp_path):
    """The second is 1.6% of the picture, and the third a stray pixel."""
    before = np.ones((64, 64), int)
    before[:8, :8], before[-1, -1] = 2, 3
    maps = ({"y": np.eye(4)[each].transpose(2, 0, 1)[None]} for each in (before, before * 0 + 1))
    samples = write_photos(tmp_path / "samples", 4, size=(64, 64))

    report = judge(changing(*maps), {"task": "segment"}, samples=samples)

    stray = 1 / (0.01 * 64 * 64)
    assert report["measure"] == "mask_overlap"
    assert report["agreement"] == pytest.approx((1 - 65 / 64**2) / (2 + stray))


@pytest.mark.parametrize(
    ("steps", "agreement"), [([1, 0, 2, 2], 1), ([1, 1, 0, 1], 0), ([0, 0, 0, 0], 0)]
)
def test_a_line_is_judged_by_its_text_and_not_by_its_steps(judge, steps, agreement):
    before, after = ({"y": np.eye(4)[None, each]} for each in ([1, 1, 0, 2], steps))
    model = changing(before, after, "float[1,3,48,w]")

    report = judge(model, {"task": "ocr"}, metadata={"character": "a\nb"})

    assert (report["measure"], report["agreement"]) == ("same_text", agreement)


def test_an_output_that_the_task_does_not_read_is_named(judge):
    before = {"logits": np.arange(20)[None], "spare": np.ones((1, 3, 2))}

    report = judge(changing(before, {"spare": -before["spare"]}), {"task": "classify"})

    assert report["agreement"] == 1
    assert any("'spare', so it was not compared" in note for note in report["notes"])


def test_requests_to_a_detector_are_said_to_prove_less_than_photos(judge, tmp_path):
    before, after = ({"output0": columns(CELLS, [*BOX[:4], score])} for score in (0.9, 0))
    (tmp_path / "samples").mkdir()
    for n in range(4):
        (tmp_path / f"samples/{n}.json").write_text(
            request_for("images", np.full((1, 3, 64, 64), n))
        )

    report = judge(
        changing(before, after), samples=tmp_path / "samples", metadata=ultralytics("detect", 1)
    )

    assert report["agreement"] > 0.998
    assert any("give photos" in note for note in report["notes"])


@pytest.mark.parametrize("offset", [0, 1000])
def test_a_figure_that_any_answer_would_reach_is_said_to_prove_little(judge, tmp_path, offset):
    model = with_weights(
        f"(float[n,{WIDTH}] x) => (float[n,{WIDTH}] y) {{ a = MatMul(x, w) y = Add(a, offset) }}",
        w=np.eye(WIDTH),
        offset=np.array(offset),
    )

    report = judge(model, samples=write_requests(tmp_path / "samples", 6))

    assert any("proves little" in note for note in report["notes"]) == (offset > 0)
