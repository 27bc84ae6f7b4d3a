"""Making and sending photos, and reading the pictures that come back."""

import io
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

import numpy as np
from numpy.typing import ArrayLike, NDArray
from PIL import Image

from harness.client import Client, model_path
from harness.protocol import Reply, Request

BILINEAR, BICUBIC = Image.Resampling.BILINEAR, Image.Resampling.BICUBIC
Photo = Path | Request | Image.Image


def encoded(picture: Image.Image, file_format: str = "PNG") -> Request:
    file = io.BytesIO()
    picture.save(file, file_format)
    return Request(file.getvalue())


def noise(width: int, height: int, seed: int = 0) -> Image.Image:
    """A photo in which a shift by one pixel, or another filter, changes everything."""
    return Image.fromarray(np.random.default_rng(seed).integers(0, 256, (height, width, 3), "u1"))


def send_photo(server: Client, model: str, task: str, photo: Photo, **options: object) -> Reply:
    if isinstance(photo, Path):
        photo = Request(photo.read_bytes())
    elif isinstance(photo, Image.Image):
        photo = encoded(photo)
    return server.post(f"{model_path(model, task)}?{urlencode(options)}".rstrip("?"), photo)


def as_files(*photos: Image.Image) -> NDArray[Any]:
    """A BYTES tensor."""
    return np.array([encoded(photo).body for photo in photos], object)


def seen_by(server: Client, model: str, photo: Image.Image) -> NDArray[Any]:
    """The tensor that an echo() model is given for the photo."""
    return server.infer(model, {"image": as_files(photo)}, binary=True).output()


def planes(picture: Image.Image, mean: ArrayLike = 0, std: ArrayLike = 1) -> NDArray[np.float32]:
    """The usual input of a model: [1,C,H,W], from 0 to 1 before it is normalised."""
    samples = (np.atleast_3d(np.asarray(picture)) / 255 - np.asarray(mean)) / np.asarray(std)
    return np.asarray(samples.transpose(2, 0, 1)[None], np.float32)


def centre(picture: Image.Image, width: int, height: int) -> Image.Image:
    left, top = (picture.width - width) // 2, (picture.height - height) // 2
    return picture.crop((left, top, left + width, top + height))


def picture_of(reply: Reply, file_format: str, mode: str) -> Image.Image:
    """The picture of a successful reply, which must be of this format and Pillow mode."""
    assert reply.status == 200, reply
    assert reply.headers["Content-Type"] == f"image/{file_format.lower()}"
    picture = Image.open(io.BytesIO(reply.body))
    assert (picture.format, picture.mode) == (file_format, mode)
    return picture


def png_of(reply: Reply, mode: str) -> Image.Image:
    return picture_of(reply, "PNG", mode)


def depths_of(reply: Reply) -> NDArray[Any]:
    """The model's values, from a reply of the task `depth`."""
    levels = np.asarray(png_of(reply, "I;16"))
    least, most = map(float, reply.headers["X-Depth-Range"].split(","))
    assert (levels.min(), levels.max()) == (0, 65535 * (least < most))
    return np.asarray(least + levels / 65535 * (most - least))


def differences(a: Image.Image | ArrayLike, b: Image.Image | ArrayLike) -> NDArray[Any]:
    first, second = np.asarray(a, float), np.asarray(b, float)
    assert first.shape == second.shape
    return np.asarray(np.abs(first - second))


def distance(a: Image.Image | ArrayLike, b: Image.Image | ArrayLike) -> float:
    """The mean absolute difference between two pictures of one size, from 0 to 255."""
    return float(differences(a, b).mean())


def luma_mask(photo: Image.Image) -> Image.Image:
    """What the luma models of tests/data make of it: the mean of its channels, at 64x64."""
    small = np.asarray(photo.convert("RGB").resize((64, 64), BILINEAR))
    return Image.fromarray(small.mean(axis=2).round().astype(np.uint8)).resize(photo.size, BILINEAR)


def form_of(*files: tuple[str, bytes]) -> Request:
    """A multipart form of files, each with its name."""
    head = '--edge\r\nContent-Disposition: form-data; name="file"; filename="{}"\r\n\r\n'
    parts = [head.format(n).encode(errors="surrogateescape") + data + b"\r\n" for n, data in files]
    headers = {"Content-Type": "multipart/form-data; boundary=edge"}
    return Request(b"".join(parts) + b"--edge--\r\n", headers)
