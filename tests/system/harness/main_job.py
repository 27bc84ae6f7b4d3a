"""What any copy of inferd must be able to do, however it was installed."""

import shutil
from pathlib import Path

from harness import bar_text, tables, text_models
from harness.client import Client
from harness.pictures import png_of, send_photo
from harness.places import EXAMPLES, IMAGES, MODELS
from harness.process import Serve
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


def check_each_kind(serve: Serve, inferd: Path, folder: Path) -> None:
    """Of all this machine's files, `inferd` need see only `folder`."""
    models = Path(shutil.copytree(EXAMPLES / "models", folder / "models"))
    shutil.copytree(MODELS / "zipmap_string", models / "table")
    bar_text.write_pipeline(models)
    text_models.write_text_model(models / "vectors", text_models.encoder())
    server = serve(models, inferd=inferd)

    check_main_job(server)
    check_optional_formats(server)
    page, words = bar_text.grid(1, 2)
    assert send_photo(server, "ocr", "ocr", page).json()["text"].split() == words
    assert any(text_models.ask(server, "vectors", "embed", text="a mug").json()["embedding"])
    [row] = tables.predict(server, "table", {"instances": [[1, 0]]}).json()["predictions"]
    assert row["label"] == max(row["probabilities"], key=row["probabilities"].get)
    assert server.stop() == 0
