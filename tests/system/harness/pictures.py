"""Sending photos, and reading the pictures that come back."""

import io
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image

from harness.client import Client, model_path
from harness.protocol import Reply, Request


def send_photo(server: Client, model: str, task: str, photo: Path | Request) -> Reply:
    request = photo if isinstance(photo, Request) else Request(photo.read_bytes())
    return server.post(model_path(model, task), request)


def png_of(reply: Reply, mode: str) -> Image.Image:
    """The picture of a successful reply, which must be a PNG in the given Pillow mode."""
    assert reply.status == 200, reply
    assert reply.headers["Content-Type"] == "image/png"
    picture = Image.open(io.BytesIO(reply.body))
    assert (picture.format, picture.mode) == ("PNG", mode)
    return picture


def encoded(picture: Image.Image, file_format: str = "PNG") -> Request:
    file = io.BytesIO()
    picture.save(file, file_format)
    return Request(file.getvalue())


def distance(a: Image.Image | ArrayLike, b: Image.Image | ArrayLike) -> float:
    """The mean absolute difference between two pictures of one size, from 0 to 255."""
    first, second = np.asarray(a, float), np.asarray(b, float)
    assert first.shape == second.shape
    return float(np.abs(first - second).mean())
