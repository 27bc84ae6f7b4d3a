"""Runners and decoders have no more than they need, and the binaries are hardened."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import psutil
import pytest

from harness.models import VECTOR
from harness.pictures import send_photo
from harness.places import BUILD, IMAGES, INFERD, MODELS, is_sanitized, program
from harness.process import Serve
from harness.protocol import Request
from harness.waiting import wait_for

MODEL = MODELS / "identity_fp32"
SECRETS = {
    "HF_TOKEN": "hidden",
    "HUGGING_FACE_HUB_TOKEN": "hidden",
    "AWS_SECRET_ACCESS_KEY": "hidden",
    "OPENAI_APIKEY": "hidden",
    "PGPASSWORD": "hidden",
    "https_proxy": "http://user:hidden@127.0.0.1:1",
}
FOR_DRIVERS = {"CUDA_MODULE_LOADING": "LAZY", "XAUTHORITY": "/nowhere", "ANYTHING_ELSE": "a@b"}


def status(task: Path, field: str) -> int:
    found = re.search(rf"^{field}:\s*(\d+)", (task / "status").read_text(), re.MULTILINE)
    if not found:
        pytest.skip(f"this kernel does not show {field}")
    return int(found[1])


def test_every_thread_of_a_runner_is_confined(serve: Serve) -> None:
    server = serve(MODEL, "--threads", 2)
    [runner] = server.runners()
    inherited = status(Path(f"/proc/{server.pid}"), "Seccomp_filters")

    for task in Path(f"/proc/{runner.pid}/task").iterdir():
        assert status(task, "NoNewPrivs") == 1
        assert status(task, "Seccomp_filters") == inherited + 1


def test_a_runner_gets_no_secret(serve: Serve) -> None:
    [runner] = serve(MODEL, env=SECRETS | FOR_DRIVERS).runners()

    assert not SECRETS.keys() & runner.environ().keys()
    assert FOR_DRIVERS.items() <= runner.environ().items()


def test_a_runner_inherits_no_descriptor(serve: Serve, tmp_path: Path) -> None:
    private, starter = tmp_path / "private", tmp_path / "starter"
    starter.write_text(f'#!/bin/sh\nexec "{INFERD}" "$@" 9>"{private}"\n')
    starter.chmod(0o755)
    server = serve(MODEL, inferd=starter)
    [runner] = server.runners()

    assert str(private) in [file.path for file in psutil.Process(server.pid).open_files()]
    assert str(private) not in [file.path for file in runner.open_files()]


def test_a_decoder_that_hangs_and_dies_fails_one_request(serve: Serve, tmp_path: Path) -> None:
    """A script stands in for the decoder, and is stuck on any GIF."""
    inferd = Path(shutil.copy(INFERD, tmp_path))
    (tmp_path / "inferd-runner").symlink_to(BUILD / "inferd-runner")
    decoder = tmp_path / "inferd-decoder"
    decoder.write_text(
        f'#!/bin/sh\n[ "$1" = GIF ] && exec sleep 60\nexec "{BUILD / decoder.name}" "$@"\n'
    )
    decoder.chmod(0o755)
    server = serve(MODELS / "luma_nchw", MODEL, "--timeout", 2, inferd=inferd)
    gif = Request((IMAGES / "scene.gif").read_bytes())

    def others_are_served() -> bool:
        photos = [IMAGES / "scene.bmp", IMAGES / "reference.png"]
        replies = [send_photo(server, "luma_nchw", "mask", photo) for photo in photos]
        return {r.status for r in [*replies, server.infer("identity_fp32", VECTOR)]} == {200}

    def stuck_decoder() -> psutil.Process:
        return wait_for(lambda: [p for p in server.runners() if p.name() == "sleep"], "a hang")[0]

    call = server.send("POST", "/v2/models/luma_nchw/mask", gif)
    stuck = stuck_decoder()
    assert others_are_served()
    stuck.kill()
    call.finish().error(500, "GIF decoder died of SIGKILL")

    call = server.send("POST", "/v2/models/luma_nchw/mask", gif)
    stuck = stuck_decoder()
    call.finish().error(504)
    assert others_are_served()
    assert server.restarts() == 0
    stuck.kill()


@pytest.mark.parametrize("name", ["inferd", "inferd-runner", "inferd-decoder"])
def test_a_binary_is_hardened(name: str) -> None:
    command = [program("readelf"), "--wide", "--dynamic", "--segments", "--dyn-syms", name]
    elf = subprocess.check_output(command, cwd=BUILD, text=True, env={**os.environ, "LC_ALL": "C"})

    assert re.search(r"\(FLAGS_1\).* NOW .*PIE", elf)
    assert "GNU_RELRO" in elf
    assert re.search(r"GNU_STACK.* RW ", elf)
    assert "__stack_chk_fail" in elf
    assert is_sanitized() or "printf_chk" in elf
