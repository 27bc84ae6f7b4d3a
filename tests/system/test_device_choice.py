"""A named device that cannot serve ends inferd with the cause; auto says why it took the CPU."""

import pytest

from harness.doctor import Report
from harness.models import VECTOR
from harness.places import MODELS, is_sanitized
from harness.process import Serve, Server, run
from harness.stand_in import StandInGpus, hiding

QUICK = MODELS / "identity_fp32"

# A switch of the stand-ins, and what must be said of it.
AILMENTS = [
    ("driver-crashes", "SIGABRT"),
    ("driver-is-stub", "stub"),
    ("driver-is-old", "11.4"),
    ("gpu-is-gone", "no GPU"),
    ("proof-crashes", "SIGABRT"),
    ("proof-fails", "no kernel image"),
    ("proof-lands-on-cpu", "CPU"),
]

hides_libraries = pytest.mark.skipif(is_sanitized(), reason="LD_AUDIT upsets the sanitizers")


def why_the_cpu(server: Server) -> str:
    assert server.infer("identity_fp32", VECTOR).status == 200
    assert list(server.devices("identity_fp32")) == ["cpu"]
    assert server.is_ready()
    [line] = [line for line in server.log.splitlines() if "using the CPU" in line]
    return line.replace("using the CPU", "")


def examine(gpus: StandInGpus) -> Report:
    return Report(run("doctor", "--json", "--device", "cuda", *gpus.args, env=gpus.env))


@pytest.mark.parametrize("device", ["", "gpu", "cuda:", "cuda:x", "cuda:0,", "cuda:-1", "cpu:0"])
def test_a_malformed_device_is_wrong_usage(device: str) -> None:
    result = run("serve", "--port", 0, QUICK, "--device", device)

    assert result.returncode == 2
    assert "device" in result.stderr


@pytest.mark.parametrize(("switch", "cause"), AILMENTS)
def test_an_unusable_gpu_ends_a_strict_server(gpus: StandInGpus, switch: str, cause: str) -> None:
    gpus.turn_on(switch)

    result = run("serve", "--port", 0, QUICK, "--device", "cuda", *gpus.args, env=gpus.env)

    assert result.returncode == 1
    assert cause in result.stderr
    assert gpus.count("CreateSession") == 0


@pytest.mark.parametrize(("switch", "cause"), AILMENTS)
def test_auto_says_why_it_took_the_cpu(
    serve: Serve, gpus: StandInGpus, switch: str, cause: str
) -> None:
    gpus.turn_on(switch)
    assert cause in why_the_cpu(serve(QUICK, *gpus.args, env=gpus.env))


@pytest.mark.parametrize(("switch", "cause"), AILMENTS)
def test_the_doctor_survives_it_and_names_it(gpus: StandInGpus, switch: str, cause: str) -> None:
    gpus.turn_on(switch)

    report = examine(gpus)

    assert not report.usable
    errors = [device.get("error", "") for device in report.devices.values()]
    assert cause in "\n".join([report.says("cuda", "problem"), *errors])


def test_the_provider_is_not_touched_without_a_gpu(serve: Serve, gpus: StandInGpus) -> None:
    serve(QUICK, *gpus.args, env=gpus.having(0))

    assert gpus.count("cuInit") > 0
    assert gpus.calls("UpdateCUDAProviderOptions", "CreateSessionFromArray") == []


def test_auto_takes_the_gpus_that_pass_and_strict_takes_all_or_none(
    serve: Serve, gpus: StandInGpus
) -> None:
    gpus.turn_on("proof-fails.0")

    server = serve(QUICK, *gpus.args, env=gpus.having(2))
    strict = run(
        "serve", "--port", 0, QUICK, "--device", "cuda:0,1", *gpus.args, env=gpus.having(2)
    )

    assert list(server.devices("identity_fp32")) == ["cuda:1"]
    assert any("cuda:0" in line and "no kernel image" in line for line in server.log.splitlines())
    assert strict.returncode == 1


def test_a_cpu_build_beside_a_gpu_is_named(serve: Serve, gpus: StandInGpus) -> None:
    report = Report(run("doctor", "--json", "--device", "cuda", env=gpus.env))

    report.problem("cuda", "ONNX Runtime", "CUDA")
    assert "ONNX Runtime" in why_the_cpu(serve(QUICK, env=gpus.env))


@hides_libraries
def test_a_missing_driver_is_named_with_the_cure(serve: Serve) -> None:
    env = hiding("libcuda.so.1")

    problem = Report(run("doctor", "--json", "--device", "cuda", env=env)).problem(
        "cuda", "libcuda.so.1"
    )
    result = run("serve", "--port", 0, QUICK, "--device", "cuda", env=env)

    assert problem["looked"]
    assert result.returncode == 1
    assert "libcuda.so.1" in result.stderr
    assert problem["cure"] in result.stderr
    assert "libcuda.so.1" in why_the_cpu(serve(QUICK, "--device", "auto", env=env))


@hides_libraries
@pytest.mark.parametrize(
    "library",
    [
        "libonnxruntime_providers_cuda.so",
        "libonnxruntime_providers_shared.so",
        "libcublas.so.12",
        "libcudnn.so.9",
        "libcudnn_cnn.so.9",
    ],
)
def test_a_missing_library_is_named(gpus: StandInGpus, library: str) -> None:
    folder = gpus.remove(library)

    problem = examine(gpus).problem("cuda", library)
    result = run("serve", "--port", 0, QUICK, "--device", "cuda", *gpus.args, env=gpus.env)

    assert str(folder) in problem["looked"]
    assert result.returncode == 1
    assert library in result.stderr
