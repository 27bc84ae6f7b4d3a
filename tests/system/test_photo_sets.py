"""Several photos in one request, and the header that names what had no effect."""

import base64
import json
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import unquote, urlencode

import numpy as np
import pytest
from PIL import Image

from harness.client import model_path
from harness.image_models import answering, graph_of, install
from harness.ledger import charged, wait_until_nothing_is_charged
from harness.pictures import encoded, form_of, noise, png_of, send_photo
from harness.places import IMAGES, MODELS
from harness.process import Serve, Server, serving
from harness.protocol import Reply, Request, fp32
from harness.waiting import wait_for

# Its embedding is the photo's mean colour.
MEANS = """(float[N,3,8,8] image) => (float[N,3] embedding) {
    embedding = ReduceMean<axes = [2, 3], keepdims = 0>(image)
}"""
# It takes a photo at its own size, and fails on one that is not 32 pixels square.
FUSSY = """(float[1,3,H,W] image) => (float[1,3072] embedding) <int64[2] flat = {1, 3072}> {
    embedding = Reshape(image, flat)
}"""
EMBED = {"task": "embed", "mean": 0, "std": 1}


def grey(level: int) -> bytes:
    return encoded(Image.new("RGB", (9, 7), (level,) * 3)).body


def install_means(root: Path) -> Path:
    return install(root / "means", graph_of(MEANS), EMBED)


@pytest.fixture(scope="module")
def models(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Server]:
    root = tmp_path_factory.mktemp("models")
    install_means(root)
    install(root / "fussy", graph_of(FUSSY), {**EMBED, "fit": "keep", "multiple": 1})
    install(root / "kinds", answering({"scores": fp32([[0.1, 0.7, 0.2]])}), {"task": "classify"})
    rows = fp32([[[8, 8, 32, 32, 0.9, 1]]])
    install(root / "finder", answering({"rows": rows}), {"task": "detect", "boxes": "rows"})
    install(root / "planes", answering({"map": np.ones((1, 3, 64, 64), "f4")}), {"task": "segment"})
    with serving(root, MODELS / "luma_nchw", "--batching", "on", "--max-pixels", 10_000) as server:
        yield server


def embed(server: Server, *files: tuple[str, bytes]) -> Reply:
    return send_photo(server, "means", "embed", form_of(*files))


def levels(reply: Reply) -> list[int]:
    return [round(each["embedding"][0] * 255) for each in reply.json()["results"]]


def ignored(reply: Reply) -> list[str]:
    assert reply.status == 200, reply
    return [unquote(name) for name in reply.headers.get("X-Ignored", "").split(", ") if name]


@pytest.mark.parametrize(
    ("model", "task", "options"),
    [
        ("means", "embed", {"normalize": "true"}),
        ("kinds", "classify", {"top": 2}),
        ("finder", "detect", {}),
        ("luma_nchw", "segment", {"format": "json"}),
    ],
)
def test_each_file_gets_the_reply_that_it_gets_alone(
    models: Server, model: str, task: str, options: dict[str, object]
) -> None:
    files = [(f"{n}.png", encoded(noise(20 + n, 30 - n, n)).body) for n in range(7)]
    alone = [send_photo(models, model, task, form_of(file), **options).json() for file in files]

    reply = send_photo(models, model, task, form_of(*files), **options)

    results = [{"name": name, **each} for (name, _), each in zip(files, alone, strict=True)]
    assert reply.json() == {**alone[0], "results": results}
    assert "results" not in alone[0]
    assert not ignored(reply)


def test_they_are_one_request_and_share_runs(models: Server) -> None:
    before = models.stats("means")

    reply = embed(models, *((f"{n}.png", grey(n)) for n in range(150)))

    after = models.stats("means")
    assert levels(reply) == list(range(150))
    assert after["inference_count"] - before["inference_count"] == 150
    assert after["execution_count"] - before["execution_count"] == 3
    successes = [each["inference_stats"]["success"]["count"] for each in (before, after)]
    assert successes[1] - successes[0] == 1
    wait_until_nothing_is_charged(models)


BAD_FILES = {
    "not an image": b"text",
    "empty": b"",
    "truncated": (IMAGES / "truncated.jpg").read_bytes(),
    "--max-pixels": encoded(Image.new("L", (101, 100))).body,
    "not supported": b"%PDF-1.7",
    "never fetches": b"http://photos.invalid/a.jpg",
}


@pytest.mark.parametrize("mention", BAD_FILES)
def test_a_bad_file_fails_alone(models: Server, mention: str) -> None:
    bad, good = ("bad.jpg", BAD_FILES[mention]), ("good.png", grey(51))

    between, first = embed(models, good, bad, good).json(), embed(models, bad, good).json()

    assert [list(each) for each in between["results"]] == [
        ["name", "embedding"],
        ["name", "error"],
        ["name", "embedding"],
    ]
    assert mention in between["results"][1]["error"]
    assert first == {"error": first["results"][0]["error"], "results": between["results"][1:]}


def test_a_photo_that_the_model_refuses_fails_alone(models: Server) -> None:
    files = [(f"{side}.png", encoded(noise(side, side)).body) for side in (20, 32, 40)]

    results = send_photo(models, "fussy", "embed", form_of(*files)).json()["results"]

    assert ["error" in each for each in results] == [True, False, True]


def test_with_no_good_file_the_status_is_the_first_ones(serve: Serve, tmp_path: Path) -> None:
    server = serve(install_means(tmp_path), "--queue-limit", 1)
    for _ in range(3):
        reply = embed(server, ("a.pdf", b"%PDF-1.7"), ("b.txt", b"text")).json(415)
        assert [each["name"] for each in reply["results"]] == ["a.pdf", "b.txt"]
    assert levels(embed(server, *[("a.png", grey(9))] * 5)) == [9] * 5


def test_the_number_of_files_is_limited(models: Server) -> None:
    assert levels(embed(models, *[("a.png", grey(3))] * 1024)) == [3] * 1024
    embed(models, *[("a.png", grey(3))] * 1025).error(413, "1024 files")
    send_photo(models, "means", "embed", Request(b"a=1&" * 4097)).error(413, "4096 fields")


def test_lists_in_json_and_in_forms(models: Server) -> None:
    texts = [base64.b64encode(grey(level)).decode() for level in (10, 20)]
    bodies = [
        json.dumps({"images": texts}),
        json.dumps({"front": texts[0], "back": texts[1]}),
        urlencode({"image": texts}, doseq=True),
        urlencode({"shots[0]": texts[0], "shots[1]": texts[1]}),
    ]
    for body in bodies:
        assert levels(send_photo(models, "means", "embed", Request(body.encode()))) == [10, 20]

    mixed = Request(json.dumps({"images": ["?", texts[0]]}).encode())
    results = send_photo(models, "means", "embed", mixed).json()["results"]
    assert ["error" in each for each in results] == [True, False]


def test_names_come_back_as_they_were_meant(models: Server) -> None:
    names = {
        "caf\u00e9, \u5199\u771f.png": "caf\u00e9, \u5199\u771f.png",
        "a%22b.png": 'a"b.png',
        'a\\"b.png': 'a"b.png',
        "caf\udce9.png": "caf\ufffd.png",
        "x\"; filename*=UTF-8''%C3%A9%0A.png; y=\"": "\u00e9\n.png",
        "n" * 300: "n" * 255,
    }
    results = embed(models, *((name, grey(0)) for name in names)).json()["results"]
    assert [each["name"] for each in results] == list(names.values())


def test_photos_wait_their_turn_for_memory(serve: Serve, tmp_path: Path) -> None:
    server = serve(install_means(tmp_path), "--image-memory", "1MiB")
    files = [(f"{n}.png", encoded(Image.new("L", (600, 600), n)).body) for n in range(6)]

    calls = [server.send("POST", model_path("means", "embed"), form_of(*files)) for _ in range(3)]

    assert [levels(call.finish()) for call in calls] == [list(range(6))] * 3
    wait_until_nothing_is_charged(server)


def test_the_work_stops_when_the_client_leaves(serve: Serve, tmp_path: Path) -> None:
    server = serve(install_means(tmp_path))
    large = encoded(Image.new("L", (3000, 3000))).body
    call = server.send("POST", model_path("means", "embed"), form_of(*[("a.png", large)] * 1000))
    wait_for(lambda: charged(server, "image-memory") > 3000 * 3000, "the photos to be charged")

    call.close()

    wait_until_nothing_is_charged(server)
    assert server.stats("means")["inference_count"] < 200


def test_a_picture_is_made_of_the_first_file_and_the_rest_are_named(models: Server) -> None:
    odd = "b, \u00e9\t<i>%.png"
    files = [("a.png", grey(255)), (odd, encoded(noise(3, 3)).body), ("c.txt", b"text")]

    reply = send_photo(models, "luma_nchw", "cutout", form_of(*files))

    assert png_of(reply, "RGBA").size == (9, 7)
    assert ignored(reply) == [odd, "c.txt"]


@pytest.mark.parametrize(
    ("model", "task", "query", "names"),
    [
        ("luma_nchw", "cutout", "crop=true&padding=2&threshold=3&format=webp&quality=50", []),
        ("luma_nchw", "cutout", "size=9x9&fill=1&threshold=3&background=fff&refine=0&top=", []),
        ("luma_nchw", "cutout", "bakground=fff&top=0&af=240", ["bakground", "top", "af"]),
        ("luma_nchw", "cutout", "quality=50&padding=2&fill=1", ["quality", "padding", "fill"]),
        ("luma_nchw", "cutout", "model=means&a%0D%0AX-Evil:%201", ["model", "a\r\nX-Evil: 1"]),
        ("luma_nchw", "cutout", "size=auto&fill=1", ["size", "fill"]),
        ("luma_nchw", "cutout", "size=preview", ["size"]),
        ("luma_nchw", "mask", "background=fff", ["background"]),
        ("kinds", "classify", "top=1&threshold=0.5&size=auto", ["threshold", "size"]),
        ("finder", "detect", "top=1&threshold=0.5&normalize", ["normalize"]),
        ("finder", "detect", "masks=true&top=1&top=1", ["masks"]),
        ("finder", "detect", "masks=false&top=1&top=2&classes=0&classes[]=1", ["top"]),
        ("luma_nchw", "segment", "threshold=0.2", []),
        ("planes", "segment", "threshold=0.2", ["threshold"]),
    ],
)
def test_options_without_effect_are_named(
    models: Server, model: str, task: str, query: str, names: list[str]
) -> None:
    reply = models.post(f"{model_path(model, task)}?{query}", Request(grey(200)))
    assert ignored(reply) == names
    assert "X-Evil" not in reply.headers


def test_classes_add_up_and_an_unfilled_field_changes_nothing(models: Server) -> None:
    fields = {"image": base64.b64encode(grey(0)), "classes": [1, 0], "threshold": ""}
    form = Request(urlencode(fields, doseq=True).encode())

    assert len(send_photo(models, "finder", "detect", form).json()["objects"]) == 1
    assert not send_photo(models, "finder", "detect", form, threshold=0.95).json()["objects"]


def test_the_model_option_counts_only_where_it_chooses(serve: Serve) -> None:
    server = serve(MODELS / "luma_nchw", "--cors", "*")

    named, replaced = (
        server.post(f"/api/remove?model={name}", Request(grey(9), {"Origin": "http://a.example"}))
        for name in ("luma_nchw", "u2net")
    )

    assert (ignored(named), ignored(replaced)) == ([], ["model"])
    assert "X-Ignored" in replaced.headers["Access-Control-Expose-Headers"]


def test_fields_that_are_neither_option_nor_photo_are_named(models: Server) -> None:
    members = {"token": "A" * 4000, "image": base64.b64encode(grey(51)).decode(), "id": [1]}

    reply = send_photo(models, "means", "embed", Request(json.dumps(members).encode()))

    assert np.allclose(reply.json()["embedding"], 0.2)
    assert sorted(ignored(reply)) == ["id", "token"]


def test_the_header_is_bounded_and_an_option_counts_however_late(models: Server) -> None:
    junk = {f"unknown_{n}": 1 for n in range(300)}
    members = {**junk, "image": base64.b64encode(grey(51)).decode(), "top": 1}

    for reply in (
        send_photo(models, "kinds", "classify", Request(grey(51)), **junk, top=1),
        send_photo(models, "kinds", "classify", Request(json.dumps(members).encode())),
    ):
        *names, rest = ignored(reply)
        assert len(reply.json()["classes"]) == 1
        assert len(reply.headers["X-Ignored"]) < 2048
        assert rest == f"+{300 - len(names)} more"
