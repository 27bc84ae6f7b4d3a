"""A rerun keeps only a result that was made from these bytes, by this model, with these options."""

import io
import json
import os
import shutil
from collections.abc import Callable
from pathlib import Path

import numpy as np
import onnx
import pytest
from PIL import Image
from PIL.PngImagePlugin import PngInfo

from harness.cutting import cutout, results, write_photos
from harness.image_models import answering, install
from harness.pictures import distance

FORMATS = [["--format", name] for name in ("png", "jpeg", "webp")] + [
    ["--format", "webp", "--background", "fff"],
    ["--format", "webp", "--quality", "100"],
]


def swap(a: Path, b: Path) -> None:
    a.rename(spare := a.with_name("spare"))
    b.rename(a)
    spare.rename(b)


def backdate(file: Path) -> None:
    os.utime(file, (1e9, 1e9))


def write_unrecorded(file: Path) -> None:
    """As cut-outs were written before they had a record: nothing but the pixels."""
    Image.new("RGB" if file.suffix == ".jpg" else "RGBA", (77, 4)).save(file)


def grey_model(folder: Path, alpha: float) -> Path:
    shutil.rmtree(folder, ignore_errors=True)
    return install(folder, answering({"mask": np.full((1, 1, 64, 64), alpha, "f4")}))


@pytest.mark.parametrize("flags", FORMATS, ids=" ".join)
def test_swapped_photos_are_done_again_and_the_rest_kept(tmp_path: Path, flags: list[str]) -> None:
    write_photos(tmp_path, "a.png", "b.png", "c.png")
    cutout(tmp_path, ".", *flags)

    swap(tmp_path / "a.png", tmp_path / "b.png")

    assert "2 cut out, 1 skipped" in cutout(tmp_path, ".", *flags)
    assert [width for _, width in sorted(results(tmp_path).items())] == [2, 1, 3]
    for name in results(tmp_path):
        Image.open(tmp_path / name).load()


def test_dates_count_for_nothing(tmp_path: Path) -> None:
    write_photos(tmp_path, "in/a.bmp", "in/b.bmp", "backup.bmp")
    cutout(tmp_path, "in", "-o", "out")

    backdate((tmp_path / "backup.bmp").replace(tmp_path / "in/a.bmp"))
    backdate(tmp_path / "out/b_nbg.png")

    assert "1 cut out, 1 skipped" in cutout(tmp_path, "in", "-o", "out")
    assert results(tmp_path / "out") == {"a_nbg.png": 3, "b_nbg.png": 2}


def test_a_twin_that_is_left_alone_does_not_inherit(tmp_path: Path) -> None:
    write_photos(tmp_path, "a.jpg", "later.png")
    cutout(tmp_path, "a.jpg")

    (tmp_path / "a.jpg").unlink()
    (tmp_path / "later.png").rename(tmp_path / "a.png")
    cutout(tmp_path, ".")

    assert results(tmp_path) == {"a_nbg.png": 2}


def test_everything_may_be_copied_elsewhere(tmp_path: Path) -> None:
    write_photos(tmp_path / "here", "a.png", "x/b.png")
    cutout(tmp_path, "here", "--model", grey_model(tmp_path / "model", 0.2))

    shutil.copytree(tmp_path / "here", tmp_path / "there", copy_function=shutil.copyfile)
    (tmp_path / "model").rename(tmp_path / "renamed")

    assert "0 cut out, 2 skipped" in cutout(tmp_path, "there", "--model", "renamed")


DAMAGE: dict[str, Callable[[bytes, bytes], bytes]] = {
    "another's result": lambda _, other: other,
    "cut short": lambda own, _: own[:-20],
    "a changed byte": lambda own, _: own[:-30] + bytes([own[-30] ^ 1]) + own[-29:],
    "no image": lambda *_: b"\0" * 500,
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_result_that_is_not_as_it_was_written(tmp_path: Path, damage: str) -> None:
    write_photos(tmp_path, "a.png", "b.png")
    cutout(tmp_path, ".")
    result = tmp_path / "a_nbg.png"
    right = result.read_bytes()

    result.write_bytes(DAMAGE[damage](right, (tmp_path / "b_nbg.png").read_bytes()))

    assert "1 cut out, 1 skipped" in cutout(tmp_path, ".")
    assert distance(Image.open(result), Image.open(io.BytesIO(right))) == 0
    assert "0 cut out, 2 skipped" in cutout(tmp_path, ".")


def test_the_model_its_settings_and_the_options_each_count(tmp_path: Path) -> None:
    write_photos(tmp_path, "a.png")
    model = grey_model(tmp_path / "model", 0.2)

    def is_made(*flags: object) -> bool:
        return "Wrote" in cutout(tmp_path, "a.png", "--model", model, *flags)

    assert (is_made(), is_made(), is_made("--format", "png", "--threads", 1)) == (
        True,
        False,
        False,
    )
    grey_model(model, 0.8)
    assert (is_made(), is_made()) == (True, False)
    (model / "inferd.json").write_text(json.dumps({"image": {"activation": "sigmoid"}}))
    assert (is_made(), is_made()) == (True, False)
    (model / "preprocessor_config.json").write_text(json.dumps({"image_mean": [0.1, 0.2, 0.3]}))
    assert (is_made(), is_made()) == (True, False)
    for flags in (["--refine"], ["--background", "fff"], ["--size", "8x8"], ["--size", "8x9"], []):
        assert (is_made(*flags), is_made(*flags)) == (True, False)


def test_weights_in_another_file_count(tmp_path: Path) -> None:
    write_photos(tmp_path, "a.png")
    file = grey_model(tmp_path / "model", 0.2) / "model.onnx"
    onnx.save(onnx.load(file), file, save_as_external_data=True, location="weights")
    cutout(tmp_path, "a.png", "--model", "model")

    np.full(64 * 64, 0.8, "f4").tofile(tmp_path / "model/weights")
    cutout(tmp_path, "a.png", "--model", "model")

    assert Image.open(tmp_path / "a_nbg.png").getchannel("A").getextrema() == (204, 204)


def test_a_photo_that_fails_does_not_leave_anothers_picture(tmp_path: Path) -> None:
    write_photos(tmp_path, "a.png", "b.png")
    cutout(tmp_path, ".")
    (tmp_path / "a.png").write_text("This is no photo.")

    log = cutout(tmp_path, ".", "--refine", "--max-pixels", 5, status=1)

    assert "removed ./a_nbg.png" in log
    assert "removed" not in cutout(tmp_path, "b.png", "--max-body", 9, status=1)
    assert results(tmp_path) == {"b_nbg.png": 2}


@pytest.mark.parametrize("extension", ["png", "jpg", "webp"])
@pytest.mark.parametrize("by_glob", [False, True])
def test_results_without_a_record_are_made_again_once(
    tmp_path: Path, extension: str, by_glob: bool
) -> None:
    write_photos(tmp_path, "a.bmp", "b.bmp")
    names = [f"a_nbg.{extension}", f"b_nbg.{extension}"]
    for name in names:
        write_unrecorded(tmp_path / name)
    backdate(tmp_path / names[0])
    args = [*(["a.bmp", "b.bmp", *names] if by_glob else ["."]), "--format", extension]

    assert "2 cut out, 0 skipped" in cutout(tmp_path, *args)
    assert "0 cut out, 2 skipped" in cutout(tmp_path, *args)
    assert results(tmp_path) == {names[0]: 1, names[1]: 2}


def test_results_under_other_names_are_no_photos(tmp_path: Path) -> None:
    write_photos(tmp_path, "a.png", "b_nbg_original.png")
    cutout(tmp_path, "a.png", "-o", "for the shop.png")
    for name in ("gone_nbg.png", "a_nbg (1).png", "a_nbg_cropped - Copy.png"):
        write_unrecorded(tmp_path / name)

    log = cutout(tmp_path, ".", "-o", "out")

    assert results(tmp_path / "out") == {"a_nbg.png": 1, "b_nbg_original_nbg.png": 2}
    assert "for the shop.png is a result" in log


def test_a_retouched_result_among_the_photos_is_replaced_only_on_request(tmp_path: Path) -> None:
    write_photos(tmp_path, "a.png")
    cutout(tmp_path, ".")
    result, retouched, info = tmp_path / "a_nbg.png", io.BytesIO(), PngInfo()
    info.add_text("Software", "an editor")
    Image.open(result).resize((9, 9)).save(retouched, "PNG", pnginfo=info)
    result.write_bytes(retouched.getvalue())

    assert "--overwrite" in cutout(tmp_path, ".", status=1)
    assert results(tmp_path) == {"a_nbg.png": 9}
    cutout(tmp_path, ".", "--overwrite")
    assert results(tmp_path) == {"a_nbg.png": 1}
