"""Large JPEGs made from a small portrait, and the check of a cut-out made from one."""

from io import BytesIO

import numpy as np
from onnxruntime import InferenceSession
from PIL import Image

from . import BenchError, outside
from .servers.pillow_pipeline import find_mask

QUALITY = 92
# In levels of 255. It makes the 12-megapixel file about as large as a camera's.
GRAIN = 3.5
# The mean errors allowed, in levels of 255, which leave room for other resizing filters.
ALPHA_ERROR, COLOUR_ERROR = 4, 1


def portrait(width: int, height: int, seed: int = 0) -> bytes:
    """Resampling leaves a photo too smooth to cost what a real one does, so grain is added."""
    with Image.open(outside("photos/astronaut.png")) as source:
        smooth = np.asarray(source.convert("RGB").resize((width, height), Image.Resampling.BICUBIC))
    grain = np.random.default_rng(seed).standard_normal((height, width, 1), np.float32) * GRAIN
    file = BytesIO()
    pixels = (smooth + grain).round().clip(0, 255).astype(np.uint8)
    Image.fromarray(pixels).save(file, "JPEG", quality=QUALITY)
    return file.getvalue()


class Expectation:
    """What a cut-out of `jpeg` holds: the photo's own colours, and the model's mask as alpha."""

    def __init__(self, session: InferenceSession, jpeg: bytes) -> None:
        photo = Image.open(BytesIO(jpeg))
        self.colours = np.asarray(photo, np.int16)
        self.alpha = np.asarray(find_mask(session, photo), np.int16)

    def check(self, png: bytes, peer: str) -> None:
        cutout = np.asarray(Image.open(BytesIO(png), formats=["PNG"]))
        if cutout.shape != (*self.alpha.shape, 4):
            raise BenchError(f"{peer}'s cut-out is not RGBA at the photo's size")
        alpha_error = np.abs(cutout[..., 3] - self.alpha).mean()
        colour_error = np.abs(cutout[..., :3] - self.colours)[self.alpha >= 254].mean()
        if not (alpha_error <= ALPHA_ERROR and colour_error <= COLOUR_ERROR):
            errors = f"{alpha_error:.1f} levels in alpha and {colour_error:.1f} in colour"
            raise BenchError(f"{peer}'s cut-out is off by {errors}")
