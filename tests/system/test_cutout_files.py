"""Which files `inferd cutout` reads, and where their results go."""

import os
from pathlib import Path

import pytest
from PIL import Image
from PIL.ExifTags import Base

from harness.cutting import cutout, results, write_photos
from harness.places import IMAGES


def test_a_result_lies_beside_its_photo(tmp_path: Path) -> None:
    write_photos(tmp_path, "in/a.b.jpg")

    assert "in/a.b_nbg.png" in cutout(tmp_path, "in/a.b.jpg")
    cutout(tmp_path, "in/a.b.jpg", "--crop")

    assert results(tmp_path) == {"in/a.b_nbg.png": 1, "in/a.b_nbg_cropped.png": 1}


def test_a_tree_is_mirrored_in_a_folder_that_is_made(tmp_path: Path) -> None:
    write_photos(tmp_path / "in", "a.JPG", "x/y/b.webp", "x/c.tiff", ".d.png", ".cache/e.png")
    (tmp_path / "in/notes.txt").write_text("no photo")
    os.mkfifo(tmp_path / "in/pipe.png")

    assert "3 cut out, 0 skipped as finished, 0 failed" in cutout(tmp_path, "in/", "-o", "out/new")

    assert results(tmp_path / "out/new") == {"a_nbg.png": 1, "x/y/b_nbg.png": 2, "x/c_nbg.png": 3}


def test_what_a_nas_or_a_desktop_keeps_is_passed_over(tmp_path: Path) -> None:
    theirs = ["@eaDir/a.jpg", "x/@eaDir", "#recycle", "@Recycle", "$Recycle.Bin", "__MACOSX"]
    write_photos(tmp_path / "in", "@shop/a.png", "#1/b@2x.png", *(f"{n}/c.jpg" for n in theirs))

    cutout(tmp_path, "in", "-o", "out")
    cutout(tmp_path, "in/#recycle", "-o", "named")

    assert results(tmp_path / "out") == {"@shop/a_nbg.png": 1, "#1/b@2x_nbg.png": 2}
    assert results(tmp_path / "named") == {"c_nbg.png": 5}


@pytest.mark.parametrize("extension", ["png", "jpg", "webp"])
def test_the_dpi_is_kept(tmp_path: Path, extension: str) -> None:
    Image.new("RGB", (8, 8), "white").save(tmp_path / "a.tif", dpi=(300, 300))

    cutout(tmp_path, ".", "--format", extension)

    result = Image.open(tmp_path / f"a_nbg.{extension}")
    dpi = result.getexif()[Base.XResolution] if extension == "webp" else result.info["dpi"][0]
    assert round(dpi) == 300
    assert "1 skipped" in cutout(tmp_path, ".", "--format", extension)


def test_a_cameras_heif_is_a_photo(tmp_path: Path) -> None:
    (tmp_path / "DSC1.HIF").write_bytes((IMAGES / "scene.heic").read_bytes())
    cutout(tmp_path, ".")
    assert results(tmp_path) == {"DSC1_nbg.png": 96}


def test_a_folder_may_be_named_like_a_file(tmp_path: Path) -> None:
    write_photos(tmp_path, "a.png")
    for output in ("v1.2", "scans.tif/"):
        cutout(tmp_path, "a.png", "-o", output)
    assert sorted(results(tmp_path)) == ["scans.tif/a_nbg.png", "v1.2/a_nbg.png"]


def test_several_folders_each_get_one(tmp_path: Path) -> None:
    write_photos(tmp_path, "x/a.png", "y/a.png", "z/a.png")
    cutout(tmp_path, "x", "y/", "z/a.png", "-o", "out")
    assert results(tmp_path / "out") == {"x/a_nbg.png": 1, "y/a_nbg.png": 2, "a_nbg.png": 3}


@pytest.mark.parametrize(
    ("name", "file_format"), [("b.png", "PNG"), ("new/b.webp", "WEBP"), ("b.JPG", "JPEG")]
)
def test_one_photo_goes_to_a_named_file_in_its_format(
    tmp_path: Path, name: str, file_format: str
) -> None:
    write_photos(tmp_path, "a.png", "other.png")

    cutout(tmp_path, "a.png", "-o", name)
    cutout(tmp_path, "other.png", "-o", name)

    result = Image.open(tmp_path / name)
    assert (result.format, result.width) == (file_format, 2)


@pytest.mark.parametrize(
    "runs",
    [[["."]], [["a.jpg", "a.PNG"]], [["./a.jpg", "a.PNG"]], [["a.jpg"], ["a.PNG"]]],
    ids=["folder", "files", "spelled apart", "a run each"],
)
def test_photos_of_one_stem_do_not_collide(tmp_path: Path, runs: list[list[str]]) -> None:
    write_photos(tmp_path, "a.jpg", "a.PNG")
    for inputs in runs:
        cutout(tmp_path, *inputs)
    assert results(tmp_path) == {"a_jpg_nbg.png": 1, "a_PNG_nbg.png": 2}


@pytest.mark.parametrize("other", ["Png", "JPG"])
def test_twins_are_found_in_any_case(tmp_path: Path, other: str) -> None:
    write_photos(tmp_path, "a.Jpg", f"a.{other}")
    cutout(tmp_path, "a.Jpg")
    cutout(tmp_path, f"a.{other}")
    assert results(tmp_path) == {"a_Jpg_nbg.png": 1, f"a_{other}_nbg.png": 2}


def test_what_would_still_collide_is_numbered_in_any_order(tmp_path: Path) -> None:
    names = ["x/a.jpg", "y/a.jpg", "y/A.jpg", "x/a_jpg.png"]
    write_photos(tmp_path, *names)

    cutout(tmp_path, *names, "-o", "out")
    cutout(tmp_path, *reversed(names), "-o", "reversed")

    made = results(tmp_path / "out")
    assert made == results(tmp_path / "reversed")
    assert sorted(made.values()) == [1, 2, 3, 4]
    assert len({name.lower() for name in made}) == 4


def test_a_photo_that_is_named_twice_is_done_once(tmp_path: Path) -> None:
    write_photos(tmp_path, "in/a.jpg")
    cutout(tmp_path, "in", "in/a.jpg", "in/a.jpg")
    assert results(tmp_path) == {"in/a_nbg.png": 1}


def test_odd_names(tmp_path: Path) -> None:
    stems = ["a b", "-c", "caf\u00e9 \u5199\u771f", "100%s%n", "line\nbreak", "caf\udce9", "it's *"]
    write_photos(tmp_path / "in.jpg", *(f"{stem}.png" for stem in stems))

    cutout(tmp_path, "in.jpg", "-o", "out")

    assert results(tmp_path / "out") == {f"{s}_nbg.png": n for n, s in enumerate(stems, 1)}


def test_a_named_file_needs_no_extension(tmp_path: Path) -> None:
    write_photos(tmp_path, "v1.0/a.png")
    (tmp_path / "v1.0/a.png").rename(tmp_path / "v1.0/-a")
    cutout(tmp_path / "v1.0", "--", "-a")
    assert results(tmp_path) == {"v1.0/-a_nbg.png": 1}


def test_links_are_followed_but_not_in_circles(tmp_path: Path) -> None:
    write_photos(tmp_path, "in/x/a.png", "elsewhere/b.png")
    (tmp_path / "in/x/up").symlink_to("..")
    (tmp_path / "in/itself").symlink_to("itself")
    (tmp_path / "in/linked").symlink_to("../elsewhere")
    (tmp_path / "in/lost.jpg").symlink_to("absent")

    log = cutout(tmp_path, "in", "-o", "out", status=1)

    assert "in/lost.jpg: cannot read it" in log
    assert "2 cut out, 0 skipped as finished, 1 failed" in log
    assert results(tmp_path / "out") == {"x/a_nbg.png": 1, "linked/b_nbg.png": 2}


@pytest.mark.parametrize("output", [[], ["-o", "out"], ["-o", "../out"]], ids=str)
def test_a_rerun_does_only_what_is_missing(tmp_path: Path, output: list[str]) -> None:
    folder = tmp_path / "in"
    write_photos(folder, "a.jpg", "b.jpg", "c.jpg")
    cutout(folder, ".", *output)
    made = results(tmp_path)
    a, b, c = (tmp_path / name for name in sorted(made))
    a.unlink()
    b.write_bytes(b"")
    untouched = c.stat().st_ino

    assert "2 cut out, 1 skipped" in cutout(folder, ".", *output)
    assert (results(tmp_path), c.stat().st_ino) == (made, untouched)
    assert "0 cut out, 3 skipped" in cutout(folder, ".", *output)
    assert "3 cut out, 0 skipped" in cutout(folder, ".", *output, "--overwrite")


def test_a_photo_in_a_results_place_is_replaced_only_on_request(tmp_path: Path) -> None:
    write_photos(tmp_path, "a.jpg", "a_nbg.png")

    assert "--overwrite" in cutout(tmp_path, ".", status=1)
    assert results(tmp_path) == {"a_nbg.png": 2}
    cutout(tmp_path, ".", "--overwrite")
    assert results(tmp_path) == {"a_nbg.png": 1}


@pytest.mark.parametrize(
    "args",
    [
        ["a_nbg.png", "-o", "./a_nbg.png"],
        ["a_nbg.png", "-o", "here/a_nbg.png"],
        ["a.jpg", "a_nbg.png"],
        ["-", "-o", "a_nbg.png"],
    ],
    ids=" ".join,
)
def test_an_input_is_never_overwritten(tmp_path: Path, args: list[str]) -> None:
    write_photos(tmp_path, "a.jpg", "a_nbg.png")
    (tmp_path / "here").symlink_to(".")
    photo = tmp_path / "a_nbg.png"
    before = photo.read_bytes()

    with photo.open("rb") as stdin:
        assert "which is an input" in cutout(tmp_path, *args, "--overwrite", status=1, stdin=stdin)

    assert photo.read_bytes() == before


def test_a_result_is_replaced_whole_under_a_reader(tmp_path: Path) -> None:
    write_photos(tmp_path, "a.jpg", "old.png")
    old = (tmp_path / "old.png").read_bytes()

    with (tmp_path / "old.png").open("rb") as reader:
        cutout(tmp_path, "a.jpg", "-o", "old.png")
        assert reader.read() == old != (tmp_path / "old.png").read_bytes()


def test_bad_files_are_reported_and_the_rest_go_on(tmp_path: Path) -> None:
    long = "n" * 250 + ".png"
    write_photos(tmp_path / "in", "a.png", "z.png", "huge.png", long)
    Image.new("RGB", (50, 50)).save(tmp_path / "in/huge.png")
    (tmp_path / "in/empty.jpg").touch()
    (tmp_path / "in/text.jpg").write_text("This is no photo.")

    log = cutout(tmp_path, "in", "absent.jpg", "--max-pixels", 1000, status=1)

    assert results(tmp_path) == {"in/a_nbg.png": 1, "in/z_nbg.png": 2}
    assert "2 cut out, 0 skipped as finished, 5 failed" in log
    causes = {
        "empty.jpg": "is empty",
        "text.jpg": "not an image",
        "huge.png": "--max-pixels",
        "absent.jpg": "No such file",
        long: "cannot write",
    }
    for name, cause in causes.items():
        assert any(f"{name}: " in line and cause in line for line in log.splitlines())


def test_a_folder_in_a_results_place_is_no_result(tmp_path: Path) -> None:
    write_photos(tmp_path, "a.jpg")
    (tmp_path / "a_nbg.png").mkdir()
    assert "cannot write a_nbg.png" in cutout(tmp_path, "a.jpg", status=1)


def test_without_a_photo_no_model_is_looked_for(tmp_path: Path) -> None:
    model = ("--model", "./not/needed")

    assert "no photos" in cutout(tmp_path, ".", *model, status=1)
    log = cutout(tmp_path, "absent.jpg", *model, status=1)

    assert "absent.jpg" in log
    assert "needed" not in log
