"""Repositories that are emptied, half filled, or on a disk that stalls."""

import shutil
import signal
import time
from pathlib import Path

import pytest

from harness.client import model_path
from harness.image_models import answering, hub_config, install
from harness.models import adder, write_folder, write_model
from harness.places import INFERD, MODELS
from harness.process import Server
from harness.protocol import Request, fp32, inference
from harness.waiting import wait_for

ZERO = {"input0": fp32([0])}
READY = "/v2/health/ready"
# Longer than a removed model is waited for.
GRACE = 2.5


def answer_of(server, model="m"):
    reply = server.infer(model, ZERO)
    return float(reply.output()[0]) if reply.status == 200 else None


def await_answer(server, addend, model="m"):
    wait_for(lambda: answer_of(server, model) == addend, f"{model} to answer {addend}")


def point(link: Path, target: Path) -> None:
    link.with_suffix(".new").symlink_to(target)
    link.with_suffix(".new").rename(link)


@pytest.mark.parametrize("mode", ["auto", "poll"])
def test_an_unmounted_volume_unloads_nothing(serve, tmp_path, mode):
    write_folder(tmp_path / "volume/m", adder(1))
    write_folder(tmp_path / "others/kept", adder(2))
    write_folder(tmp_path / "others/removed", adder(3))
    (tmp_path / "beneath/lost+found").mkdir(parents=True)
    point(models := tmp_path / "models", tmp_path / "volume")
    server = serve(models, tmp_path / "others", "--model-control-mode", mode)

    point(models, tmp_path / "beneath")
    server.wait_for_log("models has become empty.*goes on serving")
    shutil.rmtree(tmp_path / "others/removed")
    await_answer(server, None, "removed")
    assert answer_of(server) == 1
    assert server.is_ready()
    assert server.log.count("has become empty") == 1

    write_folder(tmp_path / "volume/m", adder(4))
    point(models, tmp_path / "volume")
    await_answer(server, 4)


def test_models_that_vanish_together_stay_until_one_is_back(serve, tmp_path):
    for name in "ab":
        write_folder(tmp_path / name, adder(1))
    server = serve(tmp_path)

    shutil.rmtree(tmp_path / "a")
    time.sleep(0.2)  # so that a scan sees it go alone
    shutil.rmtree(tmp_path / "b")
    server.wait_for_log("has become empty")
    time.sleep(GRACE)
    assert [answer_of(server, name) for name in "ab"] == [1, 1]

    write_folder(tmp_path / "b", adder(2))
    await_answer(server, 2, "b")
    await_answer(server, None, "a")


@pytest.mark.parametrize("others", [[], [MODELS / "identity_fp32"]], ids=["alone", "two paths"])
def test_without_a_paths_last_model_a_server_is_unready(serve, tmp_path, others):
    server = serve(*others, write_folder(tmp_path / "m", adder(1)).parent)
    shutil.rmtree(tmp_path / "m")
    await_answer(server, None)
    server.get(READY).error(503, "holds no models")

    write_folder(tmp_path / "m", adder(2))
    await_answer(server, 2)
    assert server.is_ready()


@pytest.mark.parametrize(
    ("file", "text", "cause"),
    [
        ("config.pbtxt", "max_batch_size: 4", "no version folder"),
        ("inferd.json", "{}", "no version folder"),
        ("config.pbtxt", 'backend: "python"', "serves only ONNX"),
    ],
)
def test_settings_without_a_model_are_a_failed_model(serve, tmp_path, file, text, cause):
    write_folder(tmp_path / "good", adder())
    (tmp_path / "m").mkdir()
    (tmp_path / "m" / file).write_text(text)
    server = serve(tmp_path)

    server.get(READY).error(503, cause)
    assert cause in server.index()["m"]["reason"]

    write_model(tmp_path / "m/3/model.onnx", adder(3))
    (tmp_path / "m" / file).unlink()
    wait_for(server.is_ready, "readiness")
    assert answer_of(server) == 3


def test_removing_the_last_version_unloads_in_spite_of_settings(serve, tmp_path):
    write_folder(tmp_path / "good", adder())
    write_model(tmp_path / "m/1/model.onnx", adder(1))
    (tmp_path / "m/inferd.json").write_text("{}")
    server = serve(tmp_path)
    shutil.rmtree(tmp_path / "m/1")
    await_answer(server, None)
    assert server.is_ready()


@pytest.mark.parametrize("version", ["1", "2"])
def test_a_failed_update_shows_in_the_metrics(serve, tmp_path, version):
    def failures():
        return server.metrics().total("inferd_model_load_failed", model="m", version=version)

    write_model(tmp_path / "m/1/model.onnx", adder(1))
    server = serve(tmp_path)
    assert server.metrics().values("inferd_model_load_failed", model="m") == [0]

    write_model(file := tmp_path / f"m/{version}/model.onnx", adder(2)).write_text("broken")
    wait_for(lambda: failures() == 1, "the failure")
    assert answer_of(server) == 1

    write_model(file, adder(2))
    await_answer(server, 2)
    assert failures() == 0


def test_hundreds_of_versions(serve, tmp_path):
    def listed():
        return server.get(model_path("m")).json()["versions"]

    def ask(version):
        return server.post(f"/v2/models/m/versions/{version}/infer", inference(ZERO))

    for version in range(0, 400, 2):
        write_model(tmp_path / f"m/{version}/model.onnx", adder(version))
    (tmp_path / "m/inferd.json").write_text('{"versions": "all"}')
    server = serve(tmp_path)

    shutil.rmtree(tmp_path / "m/100")
    write_model(tmp_path / "m/7/model.onnx", adder(7))
    served = sorted({*range(0, 400, 2), 7} - {100})
    wait_for(lambda: listed() == list(map(str, served)), "the change")
    assert [ask(version).output()[0] for version in served] == served
    assert {ask(version).status for version in (100, 9, "07", "7x", "9" * 20)} == {404}


def test_updates_resume_with_the_disk(serve, tmp_path, troubles):
    server = serve(write_folder(tmp_path / "m", adder(1)).parent, env=troubles.env)
    with troubles.stalling(tmp_path):
        troubles.await_stall()
        time.sleep(GRACE)
        assert answer_of(server) == 1
        assert server.is_ready()
    time.sleep(0.5)  # so that the scan that stalled does not see the change

    # Only polling finds a change behind a link.
    outside = write_model(tmp_path / ".outside/file", adder(2))
    (tmp_path / "other.onnx").symlink_to(outside)
    await_answer(server, 2, "other")
    write_model(outside, adder(3))
    await_answer(server, 3, "other")


@pytest.mark.parametrize("stalled", ["models", "store"])
def test_shutdown_does_not_wait_for_the_disk(serve, tmp_path, troubles, stalled):
    write_folder(tmp_path / "models/m", adder(1))
    (store := tmp_path / "store").mkdir()
    server = serve(tmp_path / "models", "--snapshot-dir", store, env=troubles.env)

    with troubles.stalling(tmp_path / stalled):
        if stalled == "models":
            troubles.await_stall()
        assert server.stop() == 0
    assert "a disk does not answer" in server.log
    assert stalled == "store" or list(store.iterdir()) == []


def test_a_signal_ends_a_start_that_waits_for_the_disk(tmp_path, troubles):
    write_folder(tmp_path / "m", adder(1))
    with troubles.stalling(tmp_path):
        server = Server(INFERD, [tmp_path], troubles.env, "")
        try:
            troubles.await_stall()
            assert server.stop() == 0
        finally:
            server.close()


@pytest.mark.parametrize("file", ["config.json", "preprocessor_config.json", "labels.txt"])
def test_a_models_files_are_not_read_on_the_loop(serve, tmp_path, troubles, file):
    server = serve(write_folder(tmp_path / "m", adder(1)).parent, env=troubles.env)
    config = hub_config("ViTForImageClassification", ["cat", "dog"])

    with troubles.stalling(f"photos/{file}"):
        install(tmp_path / "photos", answering({"logits": fp32([[0, 1]])}), config=config)
        troubles.await_stall()
        assert answer_of(server) == 1
    wait_for(lambda: server.index()["photos"]["state"] == "READY", "the model")


def test_keys_wait_for_no_disk_but_their_own(serve, tmp_path, troubles):
    def is_accepted(key):
        request = Request(b"", {"Authorization": f"Bearer {key}"})
        return server.post("/v2/repository/index", request).status == 200

    write_folder(tmp_path / "models/m", adder(1))
    (keys := tmp_path / "secret").write_text("first")
    server = serve(tmp_path / "models", "--api-key-file", keys, env=troubles.env, settle=False)

    with troubles.stalling(keys):
        keys.write_text("second")
        server.send_signal(signal.SIGHUP)
        troubles.await_stall()
        assert is_accepted("first")
    wait_for(lambda: is_accepted("second"), "the new key")

    with troubles.stalling(tmp_path / "models"):
        troubles.await_stall()
        keys.write_text("third")
        server.send_signal(signal.SIGHUP)
        wait_for(lambda: is_accepted("third"), "the new key")
