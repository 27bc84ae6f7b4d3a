"""The files around a model count when the model's file is named, as when its folder is."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

from harness.image_models import answering, echo, install
from harness.pictures import noise, planes, seen_by
from harness.process import Serve, run
from harness.waiting import wait_for

PHOTO = noise(8, 8)
ECHO = "float[1,3,8,8]"


@pytest.mark.parametrize("place", ["other.onnx", "onnx/other.onnx", "3/other.onnx"])
def test_a_named_file_is_fed_as_its_folder_says(serve: Serve, tmp_path: Path, place: str) -> None:
    folder = install(tmp_path / "m", echo(ECHO), {"channels": "BGR"}, processor={"image_std": 0.5})
    (folder / place).parent.mkdir(exist_ok=True)

    server = serve((folder / "model.onnx").rename(folder / place))

    np.testing.assert_allclose(seen_by(server, "other", PHOTO), 2 * planes(PHOTO)[:, ::-1], 1e-6)


def test_they_do_not_count_for_a_repositorys_files_or_from_afar(
    serve: Serve, tmp_path: Path
) -> None:
    folder = install(tmp_path / "m", echo(ECHO), {"channels": "BGR"})
    (folder / ".apart").mkdir()
    shutil.copy(folder / "model.onnx", folder / "a.onnx")
    shutil.copy(folder / "model.onnx", folder / ".apart/c.onnx")
    (folder / "model.onnx").rename(folder / "b.onnx")

    server = serve(folder, folder / ".apart/c.onnx")

    assert "a.onnx is served without the settings and labels beside it" in server.log
    for name in "abc":
        np.testing.assert_allclose(seen_by(server, name, PHOTO), planes(PHOTO), 1e-6)


def test_a_change_to_them_is_taken_up(serve: Serve, tmp_path: Path) -> None:
    folder = install(tmp_path / "m", echo(ECHO))
    server = serve(folder / "model.onnx")

    (folder / "inferd.json").write_text('{"image": {"scale": 1}}')

    wait_for(lambda: seen_by(server, "model", PHOTO).max() > 1, "the new scale")


def test_commands_read_them(tmp_path: Path) -> None:
    model = answering({"probabilities": np.array([[0.2, 0.8]], "f4")})
    file = install(tmp_path / "m", model, {"mean": 3}, labels=["cat", "dog"]) / "model.onnx"
    PHOTO.save(tmp_path / "photo.png")

    report = json.loads(run("inspect", "--json", file).stdout)
    answer = json.loads(run("run", "classify", tmp_path / "photo.png", "--model", file).stdout)

    assert report["image"]["mean"] == {"value": 3, "from": "inferd.json"}
    assert answer["classes"][0]["label"] == "dog"
