"""While the front is short of descriptors it refuses what needs one, and afterwards it recovers."""

import itertools
import os
import resource
import shutil
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import pytest

from harness.client import Connection, model_path
from harness.models import VECTOR, adder, write_model
from harness.pictures import send_photo
from harness.places import BUILD, IMAGES, INFERD, MODELS
from harness.process import Serve, Server
from harness.protocol import Reply, Request, inference
from harness.waiting import wait_for

POLL = ("--poll-interval", "50ms")


@contextmanager
def shortage(server: Server, spare: int | None = None) -> Iterator[Connection]:
    """Leaves it `spare` descriptors, or none whatever it closes. Gives a connection from before."""
    usual = resource.prlimit(server.pid, resource.RLIMIT_NOFILE)
    with closing(server.connect()) as connection:
        for _ in range(3):  # until it has closed all the others
            connection.begin("GET", "/v2", Request())
            connection.reply()
        used = {int(fd.name) for fd in Path(f"/proc/{server.pid}/fd").iterdir()}
        free = (fd for fd in itertools.count() if fd not in used)
        limit = 3 if spare is None else next(itertools.islice(free, spare, None))
        resource.prlimit(server.pid, resource.RLIMIT_NOFILE, (limit, usual[1]))
        try:
            yield connection
        finally:
            resource.prlimit(server.pid, resource.RLIMIT_NOFILE, usual)


def infer(connection: Connection, model: str) -> Reply:
    connection.begin("POST", model_path(model, "infer"), inference(VECTOR))
    return connection.reply()


def test_a_photo_that_needs_a_decoder_is_503(serve: Serve) -> None:
    server = serve(MODELS / "luma_nchw")

    for spare in range(3):
        with shortage(server, spare) as connection:
            connection.begin("POST", "/", Request((IMAGES / "scene.bmp").read_bytes()))
            connection.reply().error(503, "BMP decoder", "too many open files")
            connection.begin("POST", "/", Request((IMAGES / "reference.png").read_bytes()))
            assert connection.reply().status == 200

    assert send_photo(server, "luma_nchw", "cutout", IMAGES / "scene.bmp").status == 200


def test_a_runner_that_cannot_start_is_503_until_it_can(serve: Serve) -> None:
    server = serve(MODELS / "identity_fp32")

    with shortage(server) as connection:
        server.runners()[0].kill()
        infer(connection, "identity_fp32").error(503, "too many open files")

    wait_for(lambda: server.infer("identity_fp32", VECTOR).status == 200, "the model")
    assert server.is_ready()


def test_a_restarted_runner_waits_for_descriptors_to_load_its_models(
    serve: Serve, tmp_path: Path
) -> None:
    """A script holds the second runner back until the shortage has begun."""
    runner, gate = tmp_path / "inferd-runner", tmp_path / "gate"
    hold = f'[ -p "{gate}" ] && read -r line <"{gate}"'
    runner.write_text(f'#!/bin/sh\n{hold}\nexec "{BUILD / runner.name}"\n')
    runner.chmod(0o755)
    inferd = Path(shutil.copy(INFERD, tmp_path))
    server = serve(MODELS / "identity_fp32", "--log-level", "debug", inferd=inferd)
    os.mkfifo(gate)
    server.runners()[0].kill()

    with gate.open("w") as opener, shortage(server) as connection:
        print(file=opener, flush=True)
        server.wait_for_log(f"runner {server.runners()[0].pid} is up")
        connection.begin("GET", "/v2/health/ready", Request())
        assert connection.reply().status == 200

    assert server.infer("identity_fp32", VECTOR).status == 200


@pytest.mark.parametrize("spare", [0, 1])
def test_an_update_waits_and_no_model_is_taken_for_gone(
    serve: Serve, tmp_path: Path, spare: int
) -> None:
    """With one descriptor, it can list the repository but no folder in it."""
    write_model(tmp_path / "add/1/model.onnx", adder(1))
    server = serve(tmp_path, *POLL)

    with shortage(server, spare) as connection:
        write_model(tmp_path / "add/2/model.onnx", adder(2))
        time.sleep(2.5 if spare else 0.3)  # a model that is gone is kept for two seconds
        assert infer(connection, "add").json()["model_version"] == "1"

    wait_for(lambda: server.infer("add", VECTOR).json()["model_version"] == "2", "the update")


def test_a_load_that_failed_in_a_shortage_is_tried_again(serve: Serve, tmp_path: Path) -> None:
    """A lone file can be found with one descriptor, but not copied."""
    write_model(tmp_path / "old.onnx", adder(1))
    server = serve(tmp_path, *POLL)

    with shortage(server, 1):
        write_model(tmp_path / "new.onnx", adder(2))
        server.wait_for_log("'new' failed to load.*Too many open files")

    wait_for(lambda: server.infer("new", VECTOR).status == 200, "another try")
    assert "loaded in place" not in server.log
