"""The task `depth`."""

from collections.abc import Iterator

import numpy as np
import onnxruntime
import pytest
from PIL import Image

from harness.image_models import answering, echo, graph_of, install
from harness.pictures import depths_of, encoded, noise, send_photo
from harness.process import Server, serving
from harness.protocol import Request, fp32

DEPTH = {"task": "depth"}
OBLONG = "float[1,3,48,64] image"
METRES = fp32(np.random.default_rng(0).uniform(0.3, 80, (1, 24, 32)))
FORMS = {
    "rank_3": METRES,
    "nchw": METRES[None],
    "nhwc": METRES[..., None],
    "negative": METRES - 100,
    "tiny": METRES * 1e-9,
    "other_proportions": METRES[:, :, :16],
    "half": METRES.astype(np.float16),
}
OTHER = np.ones((1, 48, 64), "f4")
# The outputs, and the image settings.
AMONG_OTHERS = {
    "after_confidence": ({"depth_conf": OTHER, "depth": METRES}, None),
    "after_a_number": ({"focal_length": fp32([500]), "metric_depth": METRES}, None),
    "after_a_mask": ({"mask": OTHER, "depth": METRES}, DEPTH),
    "before_a_mask": ({"depth": METRES, "mask": OTHER}, None),
    "finer": ({"sky": OTHER, "disp1": METRES[:, ::2, ::2], "disp0": METRES}, None),
}


@pytest.fixture(scope="module")
def models(tmp_path_factory) -> Iterator[Server]:
    root = tmp_path_factory.mktemp("models")
    odd = {"flat": 0 * METRES + 7, "nan": METRES * np.nan, "planes": np.stack([METRES] * 3, 1)}
    for name, output in (FORMS | odd).items():
        install(root / name, answering({"y": output}, OBLONG), DEPTH)
    install(root / "cubic", answering({"y": METRES}, OBLONG), DEPTH | {"mask_filter": "bicubic"})
    install(root / "letterbox", echo("float[1,1,64,64]"), DEPTH | {"fit": "letterbox", "pad": 255})
    for name, (outputs, settings) in AMONG_OTHERS.items():
        install(root / name, answering(outputs, OBLONG), settings)
    install(root / "remover", answering({"mask": OTHER, "depth": METRES}, OBLONG))
    with serving(root, "--cors", "*") as server:
        yield server


def interpolated(depths, size, mode):
    """As PyTorch does it."""
    model = graph_of(f"""(float[h,w] x) => (float[a,b] y)
        <int64[2] to = {{{size[1]}, {size[0]}}}> {{
        y = Resize<mode = "{mode}">(x, , , to)
    }}""")
    session = onnxruntime.InferenceSession(model.SerializeToString())
    return session.run(None, {"x": fp32(depths).squeeze()})[0]


@pytest.mark.parametrize("size", [(151, 90), (32, 24), (20, 9)])
@pytest.mark.parametrize("model", [*FORMS, "cubic"])
def test_the_file_and_its_range_give_the_models_values(models, model, size):
    wanted = interpolated(FORMS.get(model, METRES), size, "cubic" if model == "cubic" else "linear")
    depths = depths_of(send_photo(models, model, "depth", noise(*size)))
    np.testing.assert_allclose(depths, wanted, rtol=0, atol=np.ptp(wanted) / 65535)


@pytest.mark.parametrize("model", AMONG_OTHERS)
def test_the_output_that_is_named_as_depth_is_taken(models, model):
    depths = depths_of(send_photo(models, model, "depth", noise(32, 24)))
    np.testing.assert_allclose(depths, METRES[0], rtol=0, atol=np.ptp(METRES) / 65535)


def test_a_mask_that_comes_first_keeps_its_task(models):
    assert models.get("/v2/models/remover").json()["tasks"][0] == "cutout"


def test_padding_is_no_part_of_the_range(models):
    photo = Image.fromarray(np.asarray(noise(64, 20).convert("L")) // 2)
    depths = depths_of(send_photo(models, "letterbox", "depth", photo))
    np.testing.assert_allclose(depths, np.asarray(photo) / 255, atol=1e-5)


def test_a_flat_map(models):
    np.testing.assert_allclose(
        depths_of(send_photo(models, "flat", "depth", noise(70, 50))), 7, 1e-6
    )


def test_a_page_may_read_the_range(models):
    asked = Request(encoded(noise(8, 8)).body, {"Origin": "http://localhost:3000"})
    reply = send_photo(models, "nchw", "depth", asked)
    assert "X-Depth-Range" in reply.headers["Access-Control-Expose-Headers"]


def test_refusals(models):
    photo = noise(8, 8)
    send_photo(models, "nan", "depth", photo).error(400, "NaN")
    send_photo(models, "planes", "depth", photo).error(400, "one plane")
    send_photo(models, "nchw", "depth", photo, format="jpeg").error(400, "16 bits")
    for task in "cutout", "mask", "segment":
        send_photo(models, "nchw", task, photo).error(400, "'depth'")
