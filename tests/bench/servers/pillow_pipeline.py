"""rembg's default pipeline, step for step, with nothing but Pillow and NumPy."""

from io import BytesIO

import numpy as np
from onnxruntime import InferenceSession
from PIL import Image, ImageOps

MEAN, STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


def find_mask(session: InferenceSession, photo: Image.Image) -> Image.Image:
    """A model with its channels first is fed as U2-Net is, and any other as the selfie model is."""
    (wanted,) = session.get_inputs()
    side = wanted.shape[2]
    pixels = np.asarray(photo.convert("RGB").resize((side, side), Image.Resampling.LANCZOS))
    if wanted.shape[1] == 3:
        values = ((pixels / pixels.max() - MEAN) / STD).transpose(2, 0, 1)
    else:
        values = pixels / 255
    scores = session.run(None, {wanted.name: values[None].astype(np.float32)})[0].squeeze()
    levels = (scores - scores.min()) / (scores.max() - scores.min()) * 255
    return Image.fromarray(levels.astype(np.uint8)).resize(photo.size, Image.Resampling.LANCZOS)


def cut_out(session: InferenceSession, file: bytes) -> bytes:
    photo = ImageOps.exif_transpose(Image.open(BytesIO(file)))
    cutout = Image.composite(photo, Image.new("RGBA", photo.size), find_mask(session, photo))
    png = BytesIO()
    cutout.save(png, "PNG")
    return png.getvalue()
