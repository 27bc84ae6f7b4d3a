"""Wherever memory runs out on the way to a photo's result, only that request fails."""

import resource

import numpy as np
import psutil
import pytest
from PIL import Image

from harness.image_models import answering, echo, graph_of, install
from harness.ledger import MIB, wait_until_nothing_is_charged
from harness.pictures import encoded, noise, send_photo
from harness.places import is_sanitized
from harness.protocol import fp32

pytestmark = pytest.mark.skipif(is_sanitized(), reason="a sanitizer maps terabytes")

HALF = fp32(np.tile([0, 0, 0, 0, 1, 1, 1, 1], (1, 1, 8, 1)))
MANY = """(float[1,3,8,8] image) => (float[1,600000] y) <int64[2] size = {1, 600000}> {
    mean = ReduceMean<keepdims = 0>(image)
    y = Expand(mean, size)
}"""
MODELS = {
    "mask": (answering({"y": HALF}), {"task": "cutout"}),
    "depth": (answering({"y": HALF}), {"task": "depth"}),
    "classes": (answering({"y": np.hstack([HALF, 1 - HALF, HALF / 2])}), {}),
    "picture": (echo("float[1,3,h,w]"), {"task": "transform"}),
    "many": (graph_of(MANY), {}),
}
# The tables for resizing a line this long are far larger than its pixels.
LINE, SQUARE, SMALL = (1_000_000, 1), (1100, 1100), (8, 8)
CASES = {
    "mask": ("mask", "mask", LINE, {"ppm": "true"}),
    "refined": ("mask", "cutout", SQUARE, {"refine": "true"}),
    "jpeg": ("mask", "cutout", SQUARE, {"format": "jpeg", "quality": 100}),
    "webp": ("mask", "cutout", SQUARE, {"format": "webp"}),
    "segments": ("classes", "segment", LINE, {}),
    "depth": ("depth", "depth", LINE, {}),
    "transform": ("picture", "transform", SQUARE, {}),
    "embedding": ("many", "embed", SMALL, {}),
    "classes": ("many", "classify", SMALL, {"top": 100_000}),
}


@pytest.mark.parametrize("case", CASES)
def test_each_step_may_be_the_one_that_fails(serve, tmp_path, case):
    model, task, size, options = CASES[case]
    server = serve(install(tmp_path / model, *MODELS[model]), "--threads", 1)
    photo = encoded(Image.new("L", size) if size == LINE else noise(*size), "PNG")
    # This starts the pool's thread.
    assert (
        send_photo(server, model, task.replace("embed", "classify"), noise(600, 600)).status == 200
    )
    front = psutil.Process(server.pid)
    held, statuses = front.memory_info().data, []

    for spare in range(4 * MIB, 200 * MIB, 5 * MIB):
        front.rlimit(resource.RLIMIT_DATA, (held + spare, resource.RLIM_INFINITY))
        reply = send_photo(server, model, task, photo, **options)
        statuses.append(reply.status)
        if reply.status == 200:
            break
        reply.error(503, "memory")

    assert (statuses[0], statuses[-1]) == (503, 200)
    wait_until_nothing_is_charged(server)
