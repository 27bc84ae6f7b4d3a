"""A disk that fills up is named as the cause, keeps no half file, and can be made room on."""

import resource
import subprocess
import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import pytest

from harness.cutting import cutout, results, write_photos
from harness.hub import running_hub
from harness.models import VECTOR
from harness.pictures import noise
from harness.places import MODELS, program
from harness.process import Serve
from harness.waiting import wait_for

MIB = 1 << 20


@pytest.fixture
def disk(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Path]:
    """A tmpfs of 1 MiB in a mount namespace of its own, which ends with the test."""
    folder = tmp_path_factory.mktemp("disk")
    script = f'mount -t tmpfs -o size={MIB} tmpfs "$0" && echo mounted && exec cat'
    command = [program("unshare"), "--map-root-user", "--mount", "sh", "-c", script, str(folder)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        if not (holder.stdout and holder.stdout.readline()):
            pytest.skip("this system allows no private mount")
        yield Path(f"/proc/{holder.pid}/root{folder}")


def fill(disk: Path) -> Path:
    filler = disk / "filler"
    with pytest.raises(OSError, match="No space"):
        filler.write_bytes(bytes(2 * MIB))
    return filler


def test_a_pull_resumes_once_there_is_room(disk: Path, tmp_path: Path) -> None:
    content, filled = noise(400, 400).tobytes(), threading.Event()
    with running_hub(tmp_path) as hub, ThreadPoolExecutor() as pool:
        hub.repository = disk / "repository"
        hub.repos["acme/net"] = {"model.onnx": content}
        hub.faults = [lambda answer: replace(answer, cut_at=100_000, stall=filled)]
        pull = pool.submit(hub.refuses, "hf:acme/net", "disk is full", "resume")
        wait_for(lambda: any(part.stat().st_size for part in hub.partials()), "the first bytes")
        filler = fill(disk)
        filled.set()
        pull.result()
        hub.refuses("hf:acme/net", "disk is too full")

        filler.unlink()

        assert (hub.pulls("hf:acme/net") / "1/model.onnx").read_bytes() == content
        assert hub.ranges[-1] is not None


def test_a_cutout_that_does_not_fit_is_left_for_the_next_run(disk: Path, tmp_path: Path) -> None:
    write_photos(tmp_path, "a.png", "b.png")
    filler = fill(disk)

    assert cutout(tmp_path, ".", "-o", disk, status=1).count("No space left") == 2
    assert results(disk) == {}

    filler.unlink()
    cutout(tmp_path, ".", "-o", disk)
    assert results(disk) == {"a_nbg.png": 1, "b_nbg.png": 2}


def test_a_cutout_over_the_limit_on_file_size_fails_alone(tmp_path: Path) -> None:
    write_photos(tmp_path, "small.png")
    noise(1000, 1000).save(tmp_path / "large.jpg", quality=95)

    def limit() -> None:
        resource.setrlimit(resource.RLIMIT_FSIZE, (2 * MIB, 2 * MIB))

    assert "File too large" in cutout(tmp_path, ".", status=1, preexec_fn=limit)
    assert results(tmp_path) == {"small_nbg.png": 1}


def test_a_model_with_no_room_for_its_snapshot_is_loaded_in_place(disk: Path, serve: Serve) -> None:
    fill(disk)
    server = serve(MODELS / "identity_fp32", "--snapshot-dir", disk)

    server.wait_for_log("loaded in place.*No space left")
    assert server.infer("identity_fp32", VECTOR).status == 200
