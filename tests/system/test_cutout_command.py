"""`inferd cutout`: its flags, its streams, its progress and its end."""

import io
import os
import pty
import re
import signal
import socket
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import pytest
from PIL import Image

from harness.cutting import LUMA, cutout, finish, results, start_cutout, write_photos
from harness.hub import running_hub
from harness.models import write_folder
from harness.pictures import distance, send_photo
from harness.places import EXAMPLES, IMAGES, MODELS, ROOT
from harness.process import Server
from harness.protocol import Json
from harness.recorder import Recorder, check_teardown
from harness.stand_in import StandInGpus
from harness.waiting import wait_for

SCENE = IMAGES / "exif-6.jpg"
# Quick on anything but a white photo, on which it runs until it is interrupted.
STUCK_ON_WHITE = """(float[1,3,8,8] image) => (float[1,1,8,8] mask)
    <bool go = {1}, float almost = {0.999}, int64 endless = {1000000000000}> {
    least = ReduceMin<keepdims = 0>(image)
    white = Greater(least, almost)
    flag = Cast<to = 7>(white)
    trips = Mul(flag, endless)
    start = ReduceMean<axes = [1]>(image)
    mask = Loop(trips, go, start) <body = body(int64 i, bool c, float[1,1,8,8] v)
                                      => (bool c, float[1,1,8,8] w) { w = Abs(v) }>
}"""


@pytest.fixture
def terminal() -> Iterator[tuple[int, int]]:
    """The end that a person sees, and the program's."""
    ends = pty.openpty()
    os.set_blocking(ends[0], False)
    yield ends
    for end in ends:
        os.close(end)


@pytest.mark.parametrize(
    ("options", "name"),
    [
        ({}, "exif-6_nbg.png"),
        ({"crop": "true", "threshold": 150, "padding": 2}, "exif-6_nbg_cropped.png"),
        ({"format": "webp", "quality": 40, "refine": "true"}, "exif-6_nbg.webp"),
        ({"format": "jpeg", "background": "00ff00"}, "exif-6_nbg.jpg"),
        ({"size": "50x40", "fill": 0.5, "threshold": 150}, "exif-6_nbg.png"),
    ],
    ids=str,
)
def test_it_writes_what_the_server_sends(
    server: Server, tmp_path: Path, options: Json, name: str
) -> None:
    cutout(tmp_path, SCENE, "-o", ".", *(f"--{key}={value}" for key, value in options.items()))

    reply = send_photo(server, "luma_nchw", "cutout", SCENE, **options)
    written, sent = Image.open(tmp_path / name), Image.open(io.BytesIO(reply.body))
    assert (written.format, distance(written, sent)) == (sent.format, 0)


def test_the_first_command_in_the_manual(tmp_path: Path) -> None:
    command = re.findall(r"^inferd cutout (.*)", (ROOT / "docs/cutout.md").read_text(), re.M)
    (tmp_path / "examples").symlink_to(EXAMPLES)

    cutout(tmp_path, *command[0].split())

    assert list(results(tmp_path / "cutouts")) == ["product_nbg.png"]


def test_standard_input_to_standard_output(server: Server, tmp_path: Path) -> None:
    wanted = send_photo(server, "luma_nchw", "cutout", SCENE).body
    # Node.js and some shells give a child a socket, which cannot be opened as /dev/stdin.
    ours, theirs = socket.socketpair()
    with ours:
        ours.sendall(SCENE.read_bytes())

    with theirs, SCENE.open("rb") as file:
        for stdin in (file, theirs):
            assert finish(start_cutout(tmp_path, "-", stdin=stdin), 0) == (wanted, "")
    assert finish(start_cutout(tmp_path, SCENE, "-o", "-"), 0) == (wanted, "")
    assert not list(tmp_path.iterdir())


def test_standard_input_to_a_folder(tmp_path: Path) -> None:
    with SCENE.open("rb") as file:
        cutout(tmp_path, "-", "-o", "out", stdin=file)
    assert results(tmp_path) == {"out/stdin_nbg.png": 96}


def test_failures_of_the_streams(tmp_path: Path) -> None:
    assert re.search("standard input.*empty", cutout(tmp_path, "-", status=1))
    with Path("/dev/full").open("wb") as full:
        assert "No space left" in cutout(tmp_path, SCENE, "-o", "-", status=1, stdout=full)


@pytest.mark.parametrize(("stream", "name"), [("stdin", "input"), ("stdout", "output")])
def test_a_terminal_is_no_place_for_a_photo(
    tmp_path: Path, terminal: tuple[int, int], stream: str, name: str
) -> None:
    streams: Json = {stream: terminal[1]}
    assert f"standard {name} is a terminal" in cutout(tmp_path, "-", status=2, **streams)


@pytest.mark.parametrize(
    ("args", "mention"),
    [
        ([], "name"),
        ([SCENE, SCENE, "-o", "one.png"], "only one photo"),
        ([IMAGES, "-o", "-"], "only one photo"),
        ([SCENE, "-o", ".", "--format", "gif"], "'format'"),
        ([SCENE, "-o", ".", "--background", "white"], "'background'"),
        ([SCENE, "-o", ".", "--size", "800"], "'size'"),
        ([SCENE, "-o", "new/one.TIFF"], "PNG, WebP and JPEG"),
        ([IMAGES, "-o", "all.avif"], "PNG, WebP and JPEG"),
        ([SCENE, "-o", "one.png", "--format", "webp"], "contradicts --format"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_wrong_usage(tmp_path: Path, args: list[object], mention: str) -> None:
    assert mention in cutout(tmp_path, *args, status=2)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("model", "mention"),
    [
        (MODELS / "identity_fp32", "takes no photo"),
        (MODELS, "one model"),
        ("absent.onnx", "No such"),
    ],
    ids=["no image model", "a repository", "absent"],
)
def test_a_wrong_model(tmp_path: Path, model: object, mention: str) -> None:
    assert mention in cutout(tmp_path, SCENE, "-o", ".", "--model", model, status=1)


def test_a_name_is_looked_for_in_the_repository(tmp_path: Path) -> None:
    cutout(tmp_path, SCENE, "-o", ".", "--model", LUMA.name, "--repository", MODELS)
    assert results(tmp_path) == {"exif-6_nbg.png": 96}


def test_a_model_is_pulled_once(tmp_path: Path) -> None:
    with running_hub(tmp_path) as hub:
        hub.repos["acme/luma"] = {"onnx/model.onnx": (LUMA / "1/model.onnx").read_bytes()}
        for output in ("first", "second"):
            cutout(tmp_path, SCENE, "-o", output, "--model", "hf:acme/luma", env=hub.env)
            hub.repos.clear()
    assert sorted(results(tmp_path)) == ["first/exif-6_nbg.png", "second/exif-6_nbg.png"]


def test_a_default_model_that_cannot_be_pulled(tmp_path: Path) -> None:
    offline = {"INFERD_MODEL": "", "HF_HUB_OFFLINE": "1"}
    log = cutout(tmp_path, SCENE, "-o", ".", "--repository", "empty", status=1, env=offline)
    assert "no --model is named" in log


def shown_on(terminal: tuple[int, int]) -> str:
    shown = b""
    with suppress(BlockingIOError):
        while True:
            shown += os.read(terminal[0], 4096)
    return shown.decode()


def write_many(folder: Path, count: int) -> None:
    for number in range(count):
        (folder / f"{number:03}.jpg").write_bytes(SCENE.read_bytes())


def test_a_terminal_gets_a_bar_and_a_file_plain_lines(
    tmp_path: Path, terminal: tuple[int, int]
) -> None:
    write_many(tmp_path, 12)
    # After a message the bar is drawn again at once, however quick the work is.
    (tmp_path / "005.jpg").write_bytes(b"")

    plain = cutout(tmp_path, ".", status=1)
    cutout(tmp_path, ".", "--overwrite", status=1, stderr=terminal[1], env={"TERM": "xterm"})

    assert not re.search("[\r\x1b]", plain)
    assert re.search(r"\[#*-+\] +\d+% \d+ of 12, [\d.]+/s, \d+:\d\d left", shown_on(terminal))


def test_every_instance_works_and_then_ends_in_the_servers_order(
    tmp_path: Path, recorder: Recorder
) -> None:
    write_many(tmp_path, 200)

    cutout(tmp_path, ".", "--instances", 2, *recorder.args, env=recorder.env)

    check_teardown(recorder, sessions=2)
    assert all(len(life) > 10 for life in recorder.sessions())


def test_every_gpu_works(tmp_path: Path, gpus: StandInGpus) -> None:
    write_many(tmp_path, 100)

    cutout(tmp_path, ".", *gpus.args, env=gpus.having(2))

    runs = [call.gpu for call in gpus.calls("Run")]
    assert min(runs.count("0"), runs.count("1")) > 10


def test_ctrl_c_ends_in_the_servers_order_and_a_rerun_does_the_rest(
    tmp_path: Path, recorder: Recorder
) -> None:
    model = write_folder(tmp_path / "model", STUCK_ON_WHITE)
    write_many(tmp_path, 40)
    write_photos(tmp_path, "020_white.png")
    args = (".", "--model", model, *recorder.args)

    process = start_cutout(tmp_path, *args, env=recorder.env)
    try:
        wait_for(lambda: len(list(tmp_path.glob("*_nbg.png"))) >= 10, "some results")
    finally:
        os.killpg(process.pid, signal.SIGINT)
        _, log = finish(process, 1)

    assert "0 failed; interrupted" in log
    check_teardown(recorder, sessions=1)
    made = len(results(tmp_path))
    (tmp_path / "020_white.png").unlink()
    assert f"{40 - made} cut out, {made} skipped" in cutout(tmp_path, ".", "--model", model)
