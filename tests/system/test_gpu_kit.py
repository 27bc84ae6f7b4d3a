"""The archive of `./dev gpu-kit`, unpacked elsewhere, with no network. `./dev test --gpu-kit`."""
# mypy: allow-untyped-defs, allow-untyped-calls

import os
import re
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import psutil
import pytest

from harness.places import BUILD, ROOT, program
from harness.process import has_exited
from harness.providers import lavapipe
from harness.tools import output_of

pytestmark = pytest.mark.gpu_kit

ARCHIVE = BUILD / "gpu-kit.tar.xz"
MODELS = ["resnet50-fp32", "resnet50-fp16", "unet", "transformer"]
PATHS = ["captured", "bound", "plain"]
# The tests' environment has these, and a GPU host may not.
ABSENT_MODULES = ["huggingface_hub", "kserve", "playwright", "sklearn", "tritonclient", "yaml"]
# Loopback starts out down in a new network namespace.
WITH_LOOPBACK = 'ip link set lo up && exec "$@"'


@pytest.fixture(scope="module")
def kit(tmp_path_factory):
    folder = tmp_path_factory.mktemp("a host")
    output_of("tar", "-xf", ARCHIVE, "-C", folder)
    return folder / "gpu-kit"


@dataclass
class Run:
    status: int
    report: str

    def rows(self, heading):
        section = self.report.partition(f"# {heading}\n")[2].partition("\n#")[0]
        lines = [line for line in section.splitlines() if line.startswith("|")]
        return [[cell.strip() for cell in line.split("|")[1:-1]] for line in lines[2:]]

    def steps(self, column=1):
        return {row[0]: row[column] for row in self.rows("Steps")}


def run_kit(kit, folder, env, *options):
    (folder / "absent").mkdir()
    for module in ABSENT_MODULES:
        (folder / f"absent/{module}.py").write_text("raise ImportError")
    program("ip")
    offline = program("unshare"), "--net", "--map-root-user", "sh", "-c", WITH_LOOPBACK, "sh"
    bare = {"PATH": os.environ["PATH"], "PYTHON": sys.executable, "PYTHONPATH": f"{folder}/absent"}
    command = [*offline, kit / "run", "out", "--small", *options]

    status = subprocess.run(list(map(str, command)), cwd=folder, env=bare | env).returncode

    processes = psutil.process_iter(["exe"])
    assert [p for p in processes if str(kit) in (p.info["exe"] or "") and not has_exited(p)] == []
    report = (folder / "out/report.md").read_text()
    print(report)
    return Run(status, report)


def check_whole_run(run):
    steps, findings = run.steps(), run.steps(column=3)
    if "No module named 'torch'" in run.report:
        assert (steps.pop("pytorch"), run.status) == ("failed", 1)
    else:
        assert run.status == 0
        assert all(sum(row[0] == "PyTorch" for row in run.rows(model)) == 2 for model in MODELS)
    assert set(steps.values()) == {"passed"}
    assert all(re.match(r"\d+ passed", findings[name]) for name in steps if name.startswith("test"))
    assert re.match(r"12 started and stopped.*a clean exit", findings["sessions"])

    for model in MODELS:
        timed = {tuple(row[:3]) for row in run.rows(model) if row[0] != "PyTorch"}
        served = {("inferd", path, connections) for path in PATHS for connections in "14"}
        direct = {("ONNX Runtime", path, "1") for path in PATHS}
        batched = {("ONNX Runtime", path, "2") for path in ("captured", "bound")}
        assert timed == served | direct | batched
        for by, path, *_, runs in run.rows(model):
            assert by != "inferd" or path == "captured" or "captured" not in runs
    assert len(run.rows("Goals")) == 9


def test_the_archive_is_at_most_60_mib():
    assert ARCHIVE.stat().st_size <= 60 << 20


def test_it_takes_only_the_c_and_cxx_libraries_from_the_host(kit):
    names = "inferd", "inferd-runner", "inferd-decoder", "in_process", "wrk"
    listed = output_of("ldd", *(kit / "lib/inferd" / name for name in names))

    found = re.findall(r"(\S+) => (.*)", listed)

    outside = {name.partition(".")[0] for name, path in found if not path.startswith(str(kit))}
    assert {"libc"} <= outside <= {"libc", "libm", "libgcc_s", "libstdc++"}
    assert str(ROOT) not in listed


def test_on_the_stand_in_driver(kit, gpus, tmp_path):
    run = run_kit(kit, tmp_path, gpus.env, *gpus.args, "--minutes=20")

    check_whole_run(run)
    assert "test gpu_renewal" in run.steps()
    assert "not measured" not in str(run.rows("Goals"))
    assert {row[7] for row in run.rows("unet") if row[0] != "PyTorch"} == {"10"}, "NVML's figure"
    for by, path, *_, runs in run.rows("resnet50-fp32"):
        assert by != "inferd" or re.fullmatch(rf"\d+ {path}", runs)


def test_on_webgpu(kit, tmp_path):
    webgpu = lavapipe()

    run = run_kit(kit, tmp_path, webgpu.env, "--device=webgpu", *webgpu.args, "--minutes=40")

    check_whole_run(run)
    assert "runs captured" in run.steps(column=3)["serve resnet50-fp32 captured"]


def test_it_goes_on_after_a_hang(kit, gpus, tmp_path):
    gpus.turn_on("capture-hangs.unet")

    # The step's share of this must end before the server gives up on the capture, at 30 s.
    run = run_kit(kit, tmp_path, gpus.env, *gpus.args, "--only=unet", "--minutes=1")

    steps = run.steps()
    assert (run.status, steps["serve unet captured"]) == (1, "out of time")
    assert steps["serve unet bound"] == steps["serve unet plain"] == "passed"
    assert "is listening on" in run.report, "the log of the server that hung"


def test_a_path_that_fell_back_does_not_count_as_captured(kit, gpus, tmp_path):
    gpus.turn_on("graph-is-stale")

    run = run_kit(kit, tmp_path, gpus.env, *gpus.args, "--only=serve resnet50-fp32")

    assert re.search("runs bound.*stale", run.steps(column=3)["serve resnet50-fp32 captured"])
    assert ["**missed**", "it did not run captured"] in [row[1:] for row in run.rows("Goals")]


@pytest.mark.skipif(Path("/dev/nvidiactl").exists(), reason="this machine has a GPU")
def test_with_no_driver_every_step_is_tried_and_no_goal_is_met(kit, tmp_path):
    run = run_kit(kit, tmp_path, {})

    assert run.status == 1
    assert "libcuda.so.1 was not found" in run.report
    assert "gpu-kit/lib/inferd/onnxruntime/libonnxruntime_providers_cuda.so" in run.report
    assert {name for name, outcome in run.steps().items() if outcome != "failed"} <= {
        "models",
        "pytorch",
    }
    assert {tuple(row[1:]) for row in run.rows("Goals")} == {("**missed**", "not measured")}
