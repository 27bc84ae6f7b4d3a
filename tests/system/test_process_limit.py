"""At the limit on processes, what needs a thread or a process fails alone, and says why."""

import gzip

import psutil

from harness.models import VECTOR, adder, write_model
from harness.pictures import send_photo
from harness.places import IMAGES, MODELS
from harness.process import run
from harness.protocol import Request, inference
from harness.waiting import wait_for

CURE = "ulimit -u"


def test_a_start_at_the_limit_ends_with_the_cause(troubles):
    for program in ["inferd", "inferd-runner"]:
        with troubles.at_process_limit(program):
            result = run("serve", MODELS / "identity_fp32", "--port", 0, env=troubles.env)
        assert result.returncode == 1
        assert CURE in result.stderr


def test_the_pool_is_there_before_it_is_needed(serve, troubles):
    server = serve(MODELS / "identity_fp32", MODELS / "luma_nchw", env=troubles.env)
    packed = Request(gzip.compress(inference(VECTOR).body), {"Content-Encoding": "gzip"})

    with troubles.at_process_limit():
        assert server.infer("identity_fp32", packed).status == 200
        assert send_photo(server, "luma_nchw", "cutout", IMAGES / "reference.png").status == 200
        send_photo(server, "luma_nchw", "cutout", IMAGES / "scene.bmp").error(503, "decoder", CURE)
        assert run("health", "--port", server.port, env=troubles.env).returncode == 0

    assert send_photo(server, "luma_nchw", "cutout", IMAGES / "scene.bmp").status == 200


def test_the_pool_ignores_a_size_that_was_meant_for_node(serve):
    def threads(**env):
        return psutil.Process(serve(MODELS / "identity_fp32", env=env).pid).num_threads()

    assert threads(UV_THREADPOOL_SIZE="1") == threads()


def test_a_new_model_waits_for_its_thread(serve, troubles, tmp_path):
    write_model(tmp_path / "models/old.onnx", adder(1))
    server = serve(tmp_path / "models", "--poll-interval", "50ms", env=troubles.env)

    with troubles.at_process_limit():
        write_model(tmp_path / "models/new.onnx", adder(2))
        server.wait_for_log(f"'new' failed to load.*{CURE}")
        assert server.infer("old", VECTOR).status == 200

    wait_for(lambda: server.infer("new", VECTOR).status == 200, "another try")


def test_a_runner_comes_back_when_it_can(serve, troubles):
    server = serve(MODELS / "identity_fp32", env=troubles.env)

    for program in ["inferd", "inferd-runner"]:
        with troubles.at_process_limit(program):
            server.runners()[0].kill()
            server.infer("identity_fp32", VECTOR).error(503, CURE)
        wait_for(lambda: server.infer("identity_fp32", VECTOR).status == 200, "the model")
