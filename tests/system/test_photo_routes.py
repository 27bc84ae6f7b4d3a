"""The routes that name no model, rembg's among them, and calls from other origins."""

import io
import json
import socket
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

import numpy as np
import pytest
import requests
from PIL import Image

from harness.client import HOST
from harness.image_models import answering, install
from harness.pictures import differences, distance, encoded, luma_mask, png_of, send_photo
from harness.places import EXAMPLES, IMAGES, MODELS
from harness.process import Serve, Server, run, serving
from harness.protocol import Json, Reply, Request, fp32, inference, multipart
from harness.waiting import PATIENCE

SCENE = IMAGES / "reference.png"
FILE = SCENE.read_bytes()
LUMA = MODELS / "luma_nchw"
SHOP = "https://shop.example"


@pytest.fixture(scope="module")
def lone() -> Iterator[Server]:
    """One model makes cut-outs, and others do not."""
    with serving(LUMA, MODELS / "identity_fp32", EXAMPLES / "models/digits") as server:
        yield server


def write_grey(folder: Path) -> Path:
    return install(folder / "grey", answering({"mask": fp32(np.full((1, 1, 8, 8), 0.2))}))


def alpha_of(reply: Reply) -> Image.Image:
    return png_of(reply, "RGBA").getchannel("A")


@pytest.mark.parametrize("route", ["/", "/api/remove"])
def test_the_only_cut_out_model_answers(lone: Server, route: str) -> None:
    before = lone.stats("luma_nchw")["inference_stats"]["success"]["count"]

    reply = lone.post(route, multipart(FILE))

    assert lone.stats("luma_nchw")["inference_stats"]["success"]["count"] == before + 1
    assert reply.body == send_photo(lone, "luma_nchw", "cutout", SCENE).body


def test_crop_gives_its_box(lone: Server) -> None:
    photo = Image.new("RGB", (64, 64))
    photo.paste("white", (10, 20, 40, 30))

    reply = lone.post("/crop", multipart(encoded(photo).body))

    assert png_of(reply, "RGBA").size == (30, 10)
    assert reply.headers["X-cropbox"] == "10,20,30,10"
    assert "X-cropbox" in reply.headers["Access-Control-Expose-Headers"]


def test_several_cut_out_models_need_a_choice(serve: Serve, tmp_path: Path) -> None:
    grey = write_grey(tmp_path)
    undecided, decided = serve(LUMA, grey), serve(LUMA, grey, "--default-model", "grey")

    undecided.post("/", Request(FILE)).error(400, "several", "--default-model")
    assert alpha_of(undecided.post("/?model=grey", Request(FILE))).getextrema() == (51, 51)
    assert alpha_of(decided.post("/", Request(FILE))).getextrema() == (51, 51)
    named = alpha_of(decided.post("/api/remove?model=luma_nchw", Request(FILE)))
    assert distance(named, luma_mask(Image.open(SCENE))) < 1.5


def test_no_cut_out_model(serve: Serve) -> None:
    one, two = MODELS / "identity_fp32", MODELS / "scalar"
    serve(one).post("/", Request(FILE)).error(400, "'identity_fp32'", "takes no photo")
    serve(one, two).post("/", Request(FILE)).error(400, "no loaded model", "inferd pull")


def test_an_unknown_default_model_stops_the_start() -> None:
    result = run("serve", "--port", 0, LUMA, "--default-model", "luma")
    assert result.returncode != 0
    assert "--default-model" in result.stderr


@pytest.mark.parametrize("name", ["sample", "luma"])
def test_an_unknown_model_is_not_taken_for_the_default(lone: Server, name: str) -> None:
    lone.post(f"/api/remove?model={name}", Request(FILE)).error(404, name)


# Form fields and query parameters that rembg's own server accepts, and the same in inferd's terms.
REMBG_REQUESTS: list[tuple[Json, Json, str, Json]] = [
    ({}, {}, "cutout", {}),
    ({"model": "u2net", "a": False, "om": False, "ppm": False}, {}, "cutout", {}),
    ({"om": "true"}, {}, "mask", {}),
    ({"a": "true", "af": 240, "ab": 10, "ae": 10}, {}, "cutout", {"refine": "true"}),
    ({"dc": True, "a": False, "vm": False}, {}, "cutout", {"refine": "true"}),
    ({}, {"bgc": "255,0,0,255"}, "cutout", {"background": "ff0000"}),
    ({}, {"extras": json.dumps({"some": "thing"})}, "cutout", {}),
]


def remove(url: str, form: Json, query: Json) -> Image.Image:
    response = requests.post(
        f"{url}/api/remove", form, params=query, files={"file": FILE}, timeout=PATIENCE
    )
    assert (response.status_code, response.headers["Content-Type"]) == (200, "image/png")
    return Image.open(io.BytesIO(response.content))


@pytest.mark.parametrize(("form", "query", "task", "options"), REMBG_REQUESTS, ids=str)
def test_rembgs_options_in_either_place(
    lone: Server, form: Json, query: Json, task: str, options: Json
) -> None:
    wanted = Image.open(io.BytesIO(send_photo(lone, "luma_nchw", task, SCENE, **options).body))

    assert distance(remove(lone.url, form, query), wanted) == 0
    assert distance(remove(lone.url, query, form), wanted) == 0


def test_rembgs_post_processing_leaves_two_shades(lone: Server) -> None:
    mask = np.asarray(remove(lone.url, {"om": "true", "ppm": "true"}, {}))

    assert np.unique(mask).tolist() == [0, 255]
    plain = np.asarray(luma_mask(Image.open(SCENE))) > 127
    assert differences(mask > 0, plain).mean() < 0.05


def test_a_url_is_never_fetched(lone: Server) -> None:
    with socket.create_server((HOST, 0)) as bait:
        url = f"http://{HOST}:{bait.getsockname()[1]}/photo.jpg"
        query = urlencode({"url": url})
        bodies = [url, query, *(json.dumps({key: url}) for key in ("url", "image", "image_url"))]
        files: Any = np.array([url.encode()], object)
        [image] = lone.get("/v2/models/luma_nchw").json()["inputs"]

        replies = [
            lone.get(f"/api/remove?{query}"),
            lone.post(f"/api/remove?{query}"),
            lone.post("/api/remove", multipart(url.encode())),
            *(lone.post("/", Request(body.encode())) for body in bodies),
            *(lone.infer("luma_nchw", inference({image["name"]: files}, b)) for b in (False, True)),
        ]

        for reply in replies:
            reply.error(400, "never fetches")
        bait.setblocking(False)
        with pytest.raises(BlockingIOError):
            bait.accept()


def preflight(server: Server, origin: str) -> Reply:
    headers = {"Origin": origin, "Access-Control-Request-Method": "POST"}
    return server.send("OPTIONS", "/crop", Request(b"", headers)).finish()


def test_cors_is_off_unless_asked_for(lone: Server) -> None:
    reply = lone.post("/", Request(FILE, {"Origin": SHOP}))

    assert "Access-Control-Allow-Origin" not in reply.headers
    assert preflight(lone, SHOP).status == 405


@pytest.mark.parametrize(
    ("allowed", "answer"), [("*", "*"), (SHOP, SHOP), (f"http://other.example, {SHOP}/", SHOP)]
)
def test_cors_lets_an_origin_read_results_and_errors(
    serve: Serve, allowed: str, answer: str
) -> None:
    server = serve(LUMA, "--cors", allowed)
    origin = {"Origin": SHOP}

    asked = preflight(server, SHOP)
    replies = [
        asked,
        server.post("/crop", Request(FILE, origin)),
        server.post("/crop", Request(b"text", origin)),
        server.post("/absent", Request(b"", origin)),
    ]

    assert [reply.status for reply in replies] == [200, 200, 400, 404]
    assert "POST" in asked.headers["Access-Control-Allow-Methods"]
    assert "Authorization" in asked.headers["Access-Control-Allow-Headers"]
    for reply in replies:
        assert reply.headers.get_all("Access-Control-Allow-Origin") == [answer]
        assert "X-cropbox" in reply.headers["Access-Control-Expose-Headers"]
        assert reply.headers["Vary"] == "Origin"


def test_cors_keeps_other_origins_out(serve: Serve) -> None:
    server = serve(LUMA, "--cors", SHOP)
    for origin in (f"{SHOP}.org", SHOP[:-1], f"{SHOP}:8443", "http://shop.example", "null"):
        assert "Access-Control-Allow-Origin" not in preflight(server, origin).headers


@pytest.mark.parametrize("route", ["/", "/crop", "/api/remove", "/v2/models/luma_nchw/cutout"])
def test_a_full_queue_refuses_a_photo_before_it_is_decoded(serve: Serve, route: str) -> None:
    server = serve(LUMA, "--queue-limit", 1)
    black = {"image": fp32(np.zeros((1, 3, 64, 64)))}

    with server.paused():
        accepted = server.fill_queue("luma_nchw", [inference(black, binary=True)] * 2)
        server.post(route, Request(FILE[:100])).error(503, "--queue-limit")

    assert [call.finish().status for call in accepted] == [200] * 2
