"""`inferd doctor` on a healthy machine. test_device_choice.py has the ailments."""

import re

from harness.doctor import Report
from harness.process import Server, run
from harness.stand_in import StandInGpus


def test_it_reports_the_runtime_and_the_cpu_budget(server: Server) -> None:
    [build] = [s.labels for s in server.metrics().samples if s.name == "inferd_build_info"]

    report = Report(run("doctor", "--json", "--device", "auto"))

    assert report.usable
    assert report.devices["cpu"]["usable"]
    assert report.json["version"] == build["version"]
    assert build["runtime"] in report.says("cpu")
    assert re.search(r"threads: [1-9]", report.says("cpu"))


def test_it_reports_each_gpu_and_the_versions(gpus: StandInGpus) -> None:
    report = Report(run("doctor", "--json", *gpus.args, env=gpus.having(2)))

    for gpu in (0, 1):
        assert report.devices[f"cuda:{gpu}"]["usable"]
        assert f"Stand-in GPU {gpu}" in report.devices[f"cuda:{gpu}"]["description"]
    for fact in (r"(?i)driver.*13\.0", r"CUDA.*12\.9", r"cuDNN.*9\.10\.2"):
        assert re.search(fact, report.says("cuda"))
    assert {call.gpu for call in gpus.calls("CreateSessionFromArray")} == {"0", "1"}


def test_one_bad_gpu_is_told_from_the_good_one(gpus: StandInGpus) -> None:
    gpus.turn_on("proof-crashes.1")

    report = Report(run("doctor", "--json", *gpus.args, env=gpus.having(2)))

    assert report.usable
    assert [report.devices[f"cuda:{gpu}"]["usable"] for gpu in (0, 1)] == [True, False]
    assert "SIGABRT" in report.devices["cuda:1"]["error"]


def test_a_driver_that_is_not_ready_has_a_cure(gpus: StandInGpus) -> None:
    gpus.turn_on("fabric-is-down")
    assert "nvidia-fabricmanager" in run("doctor", *gpus.args, env=gpus.env).stdout


def test_a_line_names_its_topic_though_its_path_has_that_word(gpus):
    text = run("doctor", *gpus.args, env=gpus.env).stdout

    assert re.search(r"ok +driver: supports .*/driver/libcuda", text)
    assert re.search(r"ok +provider: /.*providers_cuda", text)


def test_the_text_holds_what_the_json_does(gpus: StandInGpus) -> None:
    gpus.turn_on("driver-is-stub")
    command = ("doctor", "--device", "cuda", *gpus.args)

    result = run(*command, env=gpus.env)

    assert result.returncode == 1
    text = " ".join(result.stdout.split())
    for finding in Report(run(*command, "--json", env=gpus.env)).json["findings"]:
        assert finding["text"] in text
        assert finding.get("cure", "") in text


def test_a_runtime_that_cannot_be_loaded_is_a_finding() -> None:
    report = Report(run("doctor", "--json", "--runtime", "/absent/library.so"))

    assert not report.usable
    assert "--runtime" in report.problem("cpu", "/absent/library.so")["cure"]
