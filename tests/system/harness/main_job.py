"""What any copy of inferd must be able to do, however it was installed."""

from harness.client import Client
from harness.pictures import png_of, send_photo
from harness.places import EXAMPLES, IMAGES
from harness.protocol import Request


def check_main_job(server: Client) -> None:
    """`server` has the example models. Tensors take the runner, and a BMP the decoder too."""
    digit = server.infer("digits", Request((EXAMPLES / "digit.json").read_bytes()))
    assert digit.output().flat[0].split(b":")[1] == b"7"

    cutout = png_of(send_photo(server, "backdrop", "cutout", EXAMPLES / "product.jpg"), "RGBA")
    alpha = cutout.getchannel("A")
    assert alpha.getextrema() == (0, 255)

    png_of(send_photo(server, "backdrop", "mask", IMAGES / "scene.bmp"), "L")


def check_optional_formats(server: Client) -> None:
    for name in ("scene.tiff", "scene.heic", "scene.avif"):
        png_of(send_photo(server, "backdrop", "mask", IMAGES / name), "L")
