"""`inferd run`: any photo task over files and folders."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import onnx
import pytest
from PIL import Image

from harness.cutting import LUMA, cutout, finish, start_command, write_photos
from harness.image_models import answering, echo, install
from harness.pictures import distance, noise, png_of, send_photo
from harness.process import Server, serving
from harness.protocol import Json, fp32


@pytest.fixture(scope="module")
def root(tmp_path_factory: pytest.TempPathFactory) -> Path:
    root = tmp_path_factory.mktemp("models")
    scores, rows = fp32([[0.1, 0.7, 0.2]]), fp32([[[8, 8, 32, 32, 0.9, 1], [1, 1, 9, 9, 0.4, 0]]])
    install(root / "kinds", answering({"scores": scores}), {"task": "classify"})
    install(root / "finder", answering({"rows": rows}), {"task": "detect", "boxes": "rows"})
    install(root / "pixels", echo("float[1,3,2,2]"), {"task": "embed"})
    install(root / "same", echo("float[1,3,16,16]"), {"task": "transform", "range": "input"})
    install(root / "far", onnx.load(LUMA / "1/model.onnx"), {"task": "depth"})
    (root / "luma").symlink_to(LUMA)
    return root


@pytest.fixture(scope="module")
def models(root: Path) -> Iterator[Server]:
    with serving(root) as server:
        yield server


def run(folder: Path, *args: object, status: int = 0, **options: Any) -> tuple[list[Json], str]:
    output, log = finish(start_command(folder, "run", *args, **options), status)
    return [json.loads(line) for line in output.splitlines()], log


def flags_of(options: Json) -> list[str]:
    return [f"--{key}={value}" for key, value in options.items()]


@pytest.mark.parametrize(
    ("task", "model", "options"),
    [
        ("classify", "kinds", {"top": 2}),
        ("detect", "finder", {"threshold": 0.5}),
        ("detect", "finder", {"threshold": 0.1, "classes": "0", "masks": "false"}),
        ("embed", "pixels", {"normalize": "true"}),
        ("segment", "luma", {"format": "json", "threshold": 0.4}),
    ],
)
def test_a_line_holds_the_servers_reply(
    models: Server, root: Path, tmp_path: Path, task: str, model: str, options: Json
) -> None:
    names = ["z.png", 'in/a "\n.png', "in/b.png"]
    (tmp_path / "in").mkdir()
    for n, name in enumerate(names):
        noise(20 + n, 30, n).save(tmp_path / name)

    lines, log = run(tmp_path, task, "z.png", "in", "--model", root / model, *flags_of(options))

    assert lines == [
        {"name": name, **send_photo(models, model, task, tmp_path / name, **options).json()}
        for name in names
    ]
    assert "3 of 3" in log
    assert "no effect" not in log


@pytest.mark.parametrize(
    ("task", "model", "mode"),
    [
        ("mask", "luma", "L"),
        ("segment", "luma", "P"),
        ("cutout", "luma", "RGBA"),
        ("depth", "far", "I;16"),
        ("transform", "same", "RGB"),
    ],
)
def test_a_picture_is_the_servers_and_is_made_once(
    models: Server, root: Path, tmp_path: Path, task: str, model: str, mode: str
) -> None:
    photo = noise(40, 30)
    photo.save(tmp_path / "a.png")
    args = (task, ".", "--model", root / model, "-o", "out")

    assert run(tmp_path, *args)[0] == []
    assert "0 done, 1 skipped" in run(tmp_path, *args)[1]

    [made] = (tmp_path / "out").iterdir()
    assert made.name == f"a_{task}.png"
    assert distance(Image.open(made), png_of(send_photo(models, model, task, photo), mode)) == 0


def test_a_depth_map_records_its_range(models: Server, root: Path, tmp_path: Path) -> None:
    noise(40, 30).save(photo := tmp_path / "a.png")

    run(tmp_path, "depth", photo, "--model", root / "far")

    depths = send_photo(models, "far", "depth", photo).headers["X-Depth-Range"]
    assert f"range={depths} " in Image.open(tmp_path / "a_depth.png").info["Comment"]


def test_a_transformed_picture_keeps_the_dpi(root: Path, tmp_path: Path) -> None:
    noise(40, 30).save(tmp_path / "a.png", dpi=(254, 254))
    run(tmp_path, "transform", "a.png", "--model", root / "same", "-o", "b.jpg", "--quality", 50)
    assert Image.open(tmp_path / "b.jpg").info["dpi"] == (254, 254)


def test_it_goes_on_past_bad_files_and_keeps_the_order(root: Path, tmp_path: Path) -> None:
    write_photos(tmp_path, "small.png")
    (tmp_path / "in").mkdir()
    names = [f"in/{n:03}.png" for n in range(600)]
    for name in names:
        (tmp_path / name).hardlink_to(tmp_path / "small.png")
    (tmp_path / names[0]).unlink()
    Image.new("RGB", (3000, 3000)).save(tmp_path / names[0])
    (tmp_path / "text.jpg").write_text("This is no photo.")
    inputs = ["absent.jpg", "in", "text.jpg"]

    lines, log = run(tmp_path, "classify", *inputs, "--model", root / "kinds", status=1)

    assert [line["name"] for line in lines] == ["absent.jpg", *names, "text.jpg"]
    assert all("classes" in line for line in lines[1:-1])
    assert "No such file" in lines[0]["error"]
    assert "not an image" in lines[-1]["error"]
    assert "600 done, 2 failed" in log


def test_lines_go_to_a_file_and_a_photo_comes_from_a_pipe(root: Path, tmp_path: Path) -> None:
    write_photos(tmp_path, "a.png")
    args = ("classify", "-", "--model", root / "kinds", "-o", "new/all.jsonl")

    with (tmp_path / "a.png").open("rb") as stdin:
        assert run(tmp_path, *args, stdin=stdin)[0] == []

    assert json.loads((tmp_path / "new/all.jsonl").read_text())["name"] == "-"


def test_lines_that_cannot_be_written_are_a_failure(root: Path, tmp_path: Path) -> None:
    write_photos(tmp_path, "a.png", "b.png")
    with Path("/dev/full").open("wb") as full:
        process = start_command(
            tmp_path, "run", "embed", ".", "--model", root / "pixels", stdout=full
        )
    assert "No space left" in finish(process, 1)[1]


def test_results_are_read_only_from_a_folder_without_photos(root: Path, tmp_path: Path) -> None:
    write_photos(tmp_path, "in/a.png")
    cutout(tmp_path, "in")
    cutout(tmp_path, "in", "-o", "out")

    lines, _ = run(tmp_path, "classify", "in", "out", "--model", root / "kinds")

    assert [line["name"] for line in lines] == ["in/a.png", "out/a_nbg.png"]


def test_a_photo_with_a_results_name_is_a_photo(tmp_path: Path) -> None:
    write_photos(tmp_path, "face.jpg", "face_mask.png")

    _, log = run(tmp_path, "mask", ".", "--overwrite", status=1)

    assert "face_mask.png, which is an input" in log
    assert Image.open(tmp_path / "face_mask_mask.png").width == 2


def test_a_flag_without_effect_is_named(root: Path, tmp_path: Path) -> None:
    write_photos(tmp_path, "a.png")

    lines, log = run(tmp_path, "classify", ".", "--model", root / "kinds", "--crop", "-o", "out")

    assert len(lines) == 1
    assert "--crop has no effect" in log
    assert "-o has no effect" in log


@pytest.mark.parametrize(
    ("args", "mention"),
    [
        ([], "name a TASK"),
        (["clasify", "a.png"], "classify"),
        (["classify"], "name an INPUT"),
        (["classify", "a.png", "--top", "0"], "'top'"),
        (["classify", "a.png", "-o", "b.png"], "lines of JSON"),
        (["segment", "a.png", "-o", "b.jpg"], "always a PNG"),
        (["depth", "a.png", "-o", "b.webp"], "always a PNG"),
    ],
    ids=str,
)
def test_wrong_usage(tmp_path: Path, args: list[str], mention: str) -> None:
    assert mention in run(tmp_path, *args, status=2)[1]


def test_the_model_must_be_named_and_do_the_task(tmp_path: Path) -> None:
    write_photos(tmp_path, "a.png")
    assert "--model" in run(tmp_path, "detect", ".", status=2, env={"INFERD_MODEL": ""})[1]
    assert "cannot detect" in run(tmp_path, "detect", ".", status=1)[1]
