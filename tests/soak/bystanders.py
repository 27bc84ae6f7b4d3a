"""Clients that do nothing wrong. Each request is unique, and must get its own right answer."""

import base64
import gzip
import io
import json
import time
from contextlib import ExitStack, closing

import numpy as np
from numpy.testing import assert_allclose, assert_array_equal
from numpy.typing import NDArray
from PIL import Image

from harness.bar_text import grid
from harness.client import model_path
from harness.models import division
from harness.pictures import BICUBIC, distance, encoded, luma_mask, noise, png_of
from harness.places import IMAGES
from harness.protocol import Request, fp32, inference, int64, multipart
from harness.text_models import WORDS, run_alone
from harness.wire import dial, head, read_reply

from .actor import Actor
from .repository import CHANGING

# Mean difference from Pillow, of 255. The photos of two requests differ by ten times as much.
TOLERANCE = 4


def matrix(actor: Actor, rows: int, columns: int) -> NDArray[np.float32]:
    return actor.random.standard_normal((rows, columns), np.float32)


def echo(actor: Actor, rows: NDArray[np.float32], binary: bool) -> None:
    request = inference({"input0": rows}, binary)
    if actor.number(1, 10) == 1:
        packed = gzip.compress(request.body, 1)
        request = Request(packed, {**request.headers, "Content-Encoding": "gzip"})
    assert_array_equal(actor.post("identity_matrix", "infer", request).output(), rows)


def small_tensor(actor: Actor) -> None:
    echo(actor, matrix(actor, actor.number(1, 4), actor.number(1, 16)), actor.either())


def large_tensor(actor: Actor) -> None:
    binary = actor.either()
    echo(actor, matrix(actor, actor.number(1, 500 if binary else 20), 1000), binary)


def strings(actor: Actor) -> None:
    texts = [actor.random.bytes(actor.number(0, 99)).hex().encode() for _ in range(5)]
    request = inference({"input0": np.array(texts, object)}, actor.either())
    assert actor.post("identity_bytes", "infer", request).output().tolist() == texts


def burst(actor: Actor) -> None:
    """Requests that arrive together, and so share a batch."""
    wanted = [actor.random.integers(0, 4, actor.number(1, 5)) for _ in range(8)]
    requests = [inference({"indices": indices}, actor.either()) for indices in wanted]
    with ExitStack() as stack:
        calls = [
            stack.enter_context(closing(actor.server.begin_infer("gather", r))) for r in requests
        ]
        for call, indices in zip(calls, wanted, strict=True):
            assert call.reply().output().tolist() == [[2 * i, 2 * i + 1] for i in indices]


def beside_offenders(actor: Actor) -> None:
    """On the models that others crash and hang."""
    n = actor.number(0, 999)
    model, inputs = actor.one_of(("int_div", division(7 * n, 7)), ("stalling", {"a": int64([n])}))
    assert actor.post(model, "infer", inference(inputs, actor.either())).output().tolist() == [n]


def across_reloads(actor: Actor) -> None:
    n = actor.number(0, 10**6)
    reply = actor.post(CHANGING, "infer", inference({"input0": fp32([n])}, actor.either()))
    assert reply.output().tolist() == [n + int(reply.json()["model_version"])]


def ensemble_across_reloads(actor: Actor) -> None:
    """Every step adds its version, so all must have had the same. Some clients leave at once."""
    values = fp32([actor.number(0, 10**6)] * actor.one_of(1, 50_000))
    with ExitStack() as stack:
        calls = [
            stack.enter_context(
                closing(actor.server.begin_infer("forked", {"input0": values}, binary=True))
            )
            for _ in range(5)
        ]
        calls.pop(actor.number(0, 4)).close()
        for outputs in (call.reply().outputs() for call in calls):
            version = outputs["once"][0] - values[0]
            for times, name in enumerate(["once", "twice", "thrice"], 1):
                assert_array_equal(outputs[name], values + times * version)


def quantised_burst(actor: Actor) -> None:
    """In one batch, the largest row would set the scale for all, and round the rest to zero."""
    rows = [fp32([[0, 255]]) * 2 ** actor.number(0, 12) for _ in range(8)]
    with ExitStack() as stack:
        calls = [
            stack.enter_context(closing(actor.server.begin_infer("quantised", {"x": row})))
            for row in rows
        ]
        assert [call.reply().output().tolist() for call in calls] == [[[0, 255]]] * len(calls)


def across_unmounts(actor: Actor) -> None:
    n = actor.number(0, 10**6)
    reply = actor.post("mounted", "infer", inference({"input0": fp32([n])}))
    assert reply.output().tolist() == [n + 1]


def slow_client(actor: Actor) -> None:
    """Sends in pieces that end anywhere, and is in no hurry for the answer."""
    rows = matrix(actor, actor.number(1, 200), 10)
    body = inference({"input0": rows}).body
    path = model_path("identity_matrix", "infer")
    whole = head("POST", path, f"Content-Length: {len(body)}") + body
    cuts = sorted([0, actor.number(1, 80), *actor.random.integers(len(whole), size=4)])
    with dial(actor.server) as peer:
        for start, end in zip(cuts, [*cuts[1:], len(whole)], strict=True):
            peer.sendall(whole[start:end])
            time.sleep(0.1)
        assert_array_equal(read_reply(peer).output(), rows)


def smooth_photo(actor: Actor) -> Image.Image:
    size = actor.number(64, 400), actor.number(64, 400)
    return noise(4, 4, actor.number(0, 2**32)).resize(size, BICUBIC)


def check_photo(actor: Actor, file: bytes, photo: Image.Image) -> None:
    model = actor.one_of("luma_nchw", "luma_nhwc")
    request = multipart(file) if actor.either() else Request(file)
    if actor.either():
        mask = png_of(actor.post(model, "mask", request), "L")
    else:
        cutout = png_of(actor.post(model, "cutout", request), "RGBA")
        mask = cutout.getchannel("A")
        seen = np.asarray(mask) > 0
        colours, originals = (np.asarray(p.convert("RGB"))[seen] for p in (cutout, photo))
        assert distance(colours, originals) < TOLERANCE, "the colours are wrong"
    assert distance(mask, luma_mask(photo)) < TOLERANCE, "the mask is wrong"


def fresh_photo(actor: Actor, *formats: str) -> None:
    file = encoded(smooth_photo(actor), actor.one_of(*formats)).body
    check_photo(actor, file, Image.open(io.BytesIO(file)))


def common_photo(actor: Actor) -> None:
    fresh_photo(actor, "JPEG", "PNG", "WEBP")


def rare_photo(actor: Actor) -> None:
    """In a format that a decoder child reads."""
    if actor.number(1, 4) > 1:
        fresh_photo(actor, "BMP", "GIF", "TIFF")
    else:
        file = IMAGES / actor.one_of("scene.avif", "scene.heic")
        check_photo(actor, file.read_bytes(), Image.open(IMAGES / "reference.png"))


def several_photos(actor: Actor) -> None:
    colours = actor.random.integers(0, 256, (actor.number(2, 100), 3))
    files = [encoded(Image.new("RGB", (16, 16), tuple(map(int, c)))).body for c in colours]
    body = json.dumps({"images": [base64.b64encode(file).decode() for file in files]})
    results = actor.post("means", "embed", Request(body.encode())).json()["results"]
    assert_allclose([result["embedding"] for result in results], colours / 255, atol=1e-4)


def tiled_photo(actor: Actor) -> None:
    photo = smooth_photo(actor)
    negative = png_of(actor.post("negative", "transform", encoded(photo)), "RGB")
    assert_allclose(np.asarray(negative), 255 - np.asarray(photo, int), atol=1)


def page_of_lines(actor: Actor) -> None:
    picture, words = grid(1, actor.number(1, 40))
    assert actor.post("ocr", "ocr", encoded(picture)).json()["text"].split() == words


def texts(actor: Actor) -> None:
    """Of unlike lengths, so that they are padded."""
    sent = [" ".join(actor.random.choice(WORDS, actor.number(1, 60))) for _ in range(4)]
    reply = actor.post("embedder", "embed", Request(json.dumps({"text": sent}).encode()))
    file = actor.stage.repository.folder / "embedder/model.onnx"
    for text, result in zip(sent, reply.json()["results"], strict=True):
        assert_allclose(result["embedding"], run_alone(file, text).mean(axis=0), atol=1e-4)


def records(actor: Actor) -> None:
    rows = actor.random.integers(0, 999, (actor.number(1, 200), 2)).tolist()
    body = json.dumps({"instances": [{"tax": tax, "price": price} for price, tax in rows]})
    actor.connection.begin("POST", "/v1/models/table:predict", Request(body.encode()))
    assert actor.connection.reply().json()["predictions"] == [[sum(row)] for row in rows]


def monitor(actor: Actor) -> None:
    assert actor.server.is_ready()
    assert actor.server.get(actor.one_of("/metrics", "/v2/models/stats", "/v2")).status == 200
