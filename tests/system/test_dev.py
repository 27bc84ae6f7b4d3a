"""./dev in a new checkout, with stand-ins for all that would fetch, install or build."""

import os
import shutil
import subprocess
from collections.abc import Callable
from pathlib import Path

import pytest

from harness.places import ROOT
from harness.tools import once

pytestmark = once

# Every stand-in is this script. It notes its call, and leaves the files that ./dev goes on to use.
STAND_IN = r"""#!/bin/sh
echo "$0 $*" >>"$CALLS"
after() { flag=$1; while [ $# -gt 2 ] && shift; do [ "$1" != "$flag" ] || echo "$2"; done; }
for last; do :; done
case "$0 $*" in
*" -m venv "*) mkdir -p "$last/bin" && cp "$0" "$last/bin/python" ;;
*" --require-hashes "*)
    [ -d "$TMPDIR" ] && echo "unpacking in $TMPDIR" >>"$CALLS"
    wheel=$(after --target "$@")/onnxruntime
    mkdir -p "$wheel/capi" && cd "$wheel" &&
        touch LICENSE ThirdPartyNotices.txt capi/libonnxruntime.so.1.32.0 ;;
*"cmake --build "*) mkdir -p build && cp "$0" build/inferd ;;
*"/inferd serve "*) echo "serving on ${INFERD_RUNTIME-}" >>"$CALLS" ;;
esac
"""
PROGRAMS = "apt-get sudo cc cmake ninja pkg-config python3 curl nvidia-smi wrk h2load"
PYTHON = "./.deps/venv/bin/python"

Dev = Callable[[str], list[str]]


@pytest.fixture
def dev(tmp_path: Path) -> Dev:
    """Runs a command, and returns the stand-ins' calls, with the checkout written as a dot."""
    checkout, programs, runtime = tmp_path / "my checkout", tmp_path / "bin", tmp_path / "runtime"
    shutil.copytree(ROOT / "scripts", checkout / "scripts")
    shutil.copy(ROOT / "dev", checkout)
    for folder in programs, checkout / "tests", runtime / "include", runtime / "lib":
        folder.mkdir(parents=True)
    for requirements in ROOT.glob("tests/requirements*.txt"):
        shutil.copy(requirements, checkout / "tests")
    for name in PROGRAMS.split():
        (programs / name).write_text(STAND_IN)
        (programs / name).chmod(0o755)
    (runtime / "include/onnxruntime_c_api.h").write_text("#define ORT_API_VERSION 24\n")
    (runtime / "lib/libonnxruntime.so").touch()
    # The machine's own packages must not decide the outcome.
    with (checkout / "scripts/packages.sh").open("a") as script:
        script.write("missing_packages() { :; }\n")
    calls = tmp_path / "calls"
    env = {"PATH": f"{programs}:{os.defpath}", "CALLS": calls, "ONNXRUNTIME_ROOT": runtime}

    def run(command: str) -> list[str]:
        calls.write_text("")
        words = [checkout / "dev", *command.split()]
        done = subprocess.run(words, env=env, capture_output=True, text=True)
        complaints = [line for line in done.stderr.splitlines() if not line.startswith("dev: ")]
        assert (done.returncode, complaints) == (0, []), done.stderr
        return calls.read_text().replace(str(checkout), ".").splitlines()

    return run


def installed(calls: list[str]) -> dict[str, str]:
    """The interpreter that each file of requirements went to."""
    lists = [call.split() for call in calls if "--requirement tests/" in call]
    return {Path(words[-1]).stem: words[0] for words in lists}


@pytest.mark.parametrize(
    ("command", "wanted", "ending"),
    [
        (
            "test --exports",
            {"requirements-exports": "./.deps/torch/bin/python"},
            "pytest --exports",
        ),
        ("test --clients -- -x", {"requirements-clients": PYTHON}, "pytest --clients -x"),
        ("test --ocr", {}, "pytest --ocr"),
        ("test --cuda-libraries", {}, "pytest --cuda-libraries"),
        ("soak --minutes 1", {}, "soak --minutes 1"),
    ],
)
def test_a_slow_suite_installs_its_needs_once(
    dev: Dev, command: str, wanted: dict[str, str], ending: str
) -> None:
    first, second = dev(command), dev(command)

    assert installed(first) == {"requirements": PYTHON} | wanted
    assert first[-1] == second[-1] == f"{PYTHON} -m {ending}"
    assert [call for call in second if " -m pip " in call] == []


@pytest.mark.parametrize(
    ("options", "runtime"),
    [
        ("--gpu", "cuda13/onnxruntime-1.32.0/lib/libonnxruntime.so"),
        ("--device openvino", "openvino/onnxruntime/capi/libonnxruntime.so.1.32.0"),
    ],
)
def test_a_device_gets_its_runtime(dev: Dev, options: str, runtime: str) -> None:
    calls = dev(f"run {options}")

    assert calls[-1] == f"serving on ./.deps/{runtime}"
    assert "unpacking in /var/tmp" in calls
