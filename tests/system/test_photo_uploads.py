"""However a photo and its options are wrapped, the answer is that of the raw file."""

import base64
import gzip
import json
import subprocess
from typing import Any
from urllib.parse import quote, urlencode

import pytest
import requests
from PIL import Image

from harness.pictures import encoded, picture_of, send_photo
from harness.places import IMAGES, program
from harness.process import Server
from harness.protocol import Reply, Request, multipart
from harness.waiting import PATIENCE

SCENE = IMAGES / "444.jpg"
FILE = SCENE.read_bytes()
BASE64 = base64.b64encode(FILE).decode()
BASE64_LINES = base64.encodebytes(FILE).decode().split()
DATA_URL = f"data:image/jpeg;base64,{BASE64}"
ROUTE = "/v2/models/luma_nchw/versions/1/cutout"


def as_json(**members: object) -> Request:
    return Request(json.dumps(members).encode(), {"Content-Type": "application/json"})


def as_form(body: str) -> Request:
    return Request(body.encode(), {"Content-Type": "application/x-www-form-urlencoded"})


def browser_form(*parts: tuple[str, bytes]) -> Request:
    """Each part is what follows `name=` in its header, and its content."""
    boundary = "----WebKitFormBoundary7MA4YWxkTrZu0gW"
    body = b"".join(
        f"--{boundary}\r\nContent-Disposition: form-data; name={head}\r\n\r\n".encode()
        + content
        + b"\r\n"
        for head, content in parts
    )
    headers = {"Content-Type": f"multipart/form-data; boundary={boundary}"}
    return Request(body + f"--{boundary}--\r\n".encode(), headers)


def cut_out(server: Server, request: Request, **options: object) -> Reply:
    return send_photo(server, "luma_nchw", "cutout", request, **options)


def raw_answer(server: Server, **options: object) -> bytes:
    reply = cut_out(server, Request(FILE), **options)
    assert reply.status == 200
    return reply.body


WRAPPINGS = {
    "wrong content type": Request(FILE, {"Content-Type": "image/png"}),
    "curl's content type": Request(FILE, {"Content-Type": "application/x-www-form-urlencoded"}),
    "gzip": Request(gzip.compress(FILE), {"Content-Encoding": "gzip"}),
    "base64": Request(BASE64.encode()),
    "base64 in lines": Request(base64.encodebytes(FILE)),
    "URL-safe base64, unpadded": Request(base64.urlsafe_b64encode(FILE).rstrip(b"=")),
    "data URL": Request(DATA_URL.encode()),
    "JSON": as_json(image=BASE64),
    "JSON with a data URL": as_json(id=[1, {"a": 2}], format=None, image=DATA_URL),
    "JSON under another key": as_json(photo=BASE64),
    "JSON with the file's name": as_json(image=BASE64, file="photo.jpg"),
    "JSON with escaped slashes": Request(as_json(image=DATA_URL).body.replace(b"/", b"\\/")),
    "JSON after a byte order mark": Request(b"\xef\xbb\xbf" + as_json(image=BASE64).body),
    "a form's field": as_form(urlencode({"id": "a b", "image": BASE64})),
    "a field of any name": as_form(urlencode({"_token": "t" * 9000, "user[photo]": DATA_URL})),
    "a field in lines": as_form(urlencode({"image": base64.encodebytes(FILE)}) + "\r\n"),
    "a field with spaces": as_form(urlencode({"image": " ".join(BASE64_LINES)})),
    "a field with bare plus signs": as_form(f"top=&image={BASE64}&&crop=false"),
    "a field from encodeURI": as_form("image=" + quote("\n".join(BASE64_LINES), safe="+/=")),
    "a field of raw bytes": as_form(urlencode({"file": FILE})),
    "a field without a content type": Request(f"image={DATA_URL}".encode()),
    "a multipart field in lines": browser_form(('"p"', b"\r\n" + base64.encodebytes(FILE))),
    "base64 with curl's content type": as_form(BASE64),
    "form": multipart(FILE),
    "quoted boundary": multipart(FILE, 'Multipart/Form-Data; boundary="edge"'),
    "form with a charset": multipart(FILE, "multipart/form-data; boundary=edge; charset=utf-8"),
    "unfilled inputs": browser_form(
        ('"other"; filename=""\r\nContent-Type: application/octet-stream', b""),
        ('"quality"', b""),
        ('"photo"; filename="caf\u00e9; %22x%22.jpg"\r\nContent-Type: image/jpeg', FILE),
    ),
    "a long field first": browser_form(('"note"', b"x " * 500), ('"f"; filename="blob"', FILE)),
    "no file name": browser_form(('"file"', b"photo.jpg"), ('"upload"', FILE)),
    "a canvas's data URL in a form": browser_form(('"image"', DATA_URL.encode())),
}


@pytest.mark.parametrize("wrapping", WRAPPINGS)
def test_a_wrapped_photo_gives_what_a_raw_one_gives(server: Server, wrapping: str) -> None:
    reply = cut_out(server, WRAPPINGS[wrapping])
    assert reply.status == 200, reply
    assert reply.body == raw_answer(server)


def test_the_shortest_data_url_under_any_key(server: Server) -> None:
    text = base64.b64encode(encoded(Image.new("L", (1, 1))).body).decode()
    reply = cut_out(server, as_json(image_url=f"data:image/png;base64,{text}"))
    assert picture_of(reply, "PNG", "RGBA").size == (1, 1)


@pytest.mark.parametrize(("file_format", "start"), [("GIF", b"GIF87a="), ("PNG", b"\x89PNG")])
def test_what_only_looks_like_a_form(server: Server, file_format: str, start: bytes) -> None:
    file = encoded(Image.new("L", (ord("="), 1)), file_format).body
    assert file.startswith(start)
    for body in (file, base64.b64encode(file)):
        assert picture_of(cut_out(server, Request(body)), "PNG", "RGBA").size == (61, 1)


def test_options_come_in_the_query_the_form_or_the_json(server: Server) -> None:
    wanted = raw_answer(server, format="webp", quality=50, crop="true")
    form = browser_form(('"crop"', b"on"), ('"f"; filename="a"', FILE), ('"quality"', b"50"))

    assert cut_out(server, form, format="webp").body == wanted
    fields = urlencode({"crop": 1, "image": BASE64, "quality": 50})
    assert cut_out(server, as_form(fields), format="webp").body == wanted
    assert (
        cut_out(server, as_json(crop=True, image=BASE64, quality=50), format="webp").body == wanted
    )


@pytest.mark.parametrize(
    "arguments",
    [
        ["--data-binary", f"@{SCENE}"],
        ["--data-binary", f"@{SCENE}", "--header", "Transfer-Encoding: chunked"],
        ["--form", f"image=@{SCENE}", "--header", "Expect: 100-continue"],
        ["--form", f"image=<{SCENE}"],
    ],
    ids=["raw", "chunked", "form", "field"],
)
def test_curl(server: Server, arguments: list[str]) -> None:
    command = [program("curl"), "--silent", "--fail", *arguments, server.url + ROUTE]
    assert subprocess.check_output(command, timeout=PATIENCE) == raw_answer(server)


@pytest.mark.parametrize(
    "arguments",
    [
        {"files": {"file": FILE}, "data": {"crop": False}},
        {"files": {"any name": ('\u5199\u771f "1".jpg', FILE, "image/jpeg")}},
        {"json": {"image": BASE64}},
        {"data": FILE},
        {"data": {"image": BASE64}},
    ],
    ids=["files", "odd name", "json", "data", "field"],
)
def test_requests(server: Server, arguments: dict[str, Any]) -> None:
    response = requests.post(server.url + ROUTE, timeout=PATIENCE, **arguments)
    assert response.content == raw_answer(server)


FORM = multipart(FILE)
MISTAKES = {
    "ends early": Request(FORM.body[:-200], FORM.headers),
    "holds no file": browser_form(('"format"', b"png")),
    "nor an image in base64": as_form("format=png"),
    "4096 bytes": as_json(image=BASE64, background="f" * 5000),
    "no valid boundary": Request(FORM.body, {"Content-Type": "multipart/form-data"}),
    "lacks the boundary": Request(FILE, FORM.headers),
    "empty": browser_form(('"file"; filename=""', b"")),
    'no "image"': as_json(format="png"),
    "a string in base64": as_json(image=[1, 2]),
    "nor one in base64": as_json(image="photo.jpg"),
    "must be in base64": Request(b"data:image/svg+xml,<svg/>"),
    "not an image": browser_form(('"file"', b"@photo.jpg")),
}


@pytest.mark.parametrize("mention", MISTAKES)
def test_a_mistake_is_named(server: Server, mention: str) -> None:
    cut_out(server, MISTAKES[mention]).error(400, mention)
