"""What the Helm chart and the KServe runtime say, checked against inferd itself."""

import pytest
import yaml

from harness.chart import CHART, EVERYTHING, KSERVE_RUNTIME, LEAST, render
from harness.main_job import check_main_job
from harness.places import EXAMPLES
from harness.process import Serve, run
from harness.protocol import Json
from harness.tools import once, output_of

pytestmark = once


def pod_of(objects: dict[str, Json]) -> Json:
    pod: Json = objects["Deployment"]["spec"]["template"]["spec"]
    return pod


@pytest.mark.parametrize("values", [LEAST, EVERYTHING], ids=["least", "everything"])
def test_helm_lint(values: str) -> None:
    assert "0 chart(s) failed" in output_of("helm", "lint", "--strict", CHART, values)


def test_image_tags_are_this_version() -> None:
    version = run("--version").stdout.split()[1]
    assert yaml.safe_load((CHART / "Chart.yaml").read_text())["appVersion"] == version
    assert KSERVE_RUNTIME["spec"]["containers"][0]["image"] == f"inferd:{version}"


@pytest.mark.parametrize("source", ["chart", "kserve"])
def test_the_container_serves_and_passes_its_probes(serve: Serve, source: str) -> None:
    pod = pod_of(render(LEAST)) if source == "chart" else KSERVE_RUNTIME["spec"]
    [container] = pod["containers"]
    command, _, *flags = container["args"]
    assert command == "serve"
    assert any(flag.startswith("--grpc-port=") for flag in flags)
    own = ["--port=0", "--grpc-port=0", "--drain-delay=0", "--log-format=plain"]
    server = serve(EXAMPLES / "models", *flags, *own)
    check_main_job(server)
    paths = {container[key]["httpGet"]["path"] for key in container if key.endswith("Probe")}
    assert {server.get(path).status for path in paths} == {200}


def test_inferd_knows_every_flag() -> None:
    pod = pod_of(render(EVERYTHING))
    for container in pod["initContainers"] + pod["containers"]:
        result = run(*container["args"], "--version")
        assert result.returncode == 0, result.stderr


@pytest.mark.parametrize("enabled", [True, False])
def test_grpc_is_wired_from_the_service_to_the_flag(enabled: bool) -> None:
    objects = render(LEAST, f"--set=grpc.enabled={str(enabled).lower()},grpc.port=9000")
    [container] = pod_of(objects)["containers"]
    targets = {port["port"]: port["targetPort"] for port in objects["Service"]["spec"]["ports"]}
    assert (targets.get(9000) == "grpc") == enabled
    assert ({"name": "grpc", "containerPort": 8001} in container["ports"]) == enabled
    assert ("--grpc-port=8001" in container["args"]) == enabled


def test_gpus_are_reserved_and_required() -> None:
    pod = pod_of(render(EVERYTHING))
    [server], [puller] = pod["containers"], pod["initContainers"]
    assert server["resources"]["limits"] == {"cpu": "2", "memory": "4Gi", "nvidia.com/gpu": 2}
    assert "nvidia.com/gpu" not in puller["resources"]["limits"]
    assert server["image"].endswith("-cuda")
    assert "--device=cuda" in server["args"]


def test_the_grace_period_outlasts_the_drain() -> None:
    pod = pod_of(render(EVERYTHING))
    assert {"--drain-delay=15", "--drain-timeout=60"} <= set(pod["containers"][0]["args"])
    assert pod["terminationGracePeriodSeconds"] > 15 + 60


def test_an_upgrade_leaves_the_replica_count_to_the_autoscaler() -> None:
    assert "replicas" in render(LEAST)["Deployment"]["spec"]
    assert "replicas" not in render(EVERYTHING)["Deployment"]["spec"]


@pytest.mark.parametrize(
    ("options", "complaint"),
    [((), "nothing to serve"), ((LEAST, "--set=options.port=80"), "service.port")],
)
def test_values_that_cannot_work_are_refused(options: tuple[str, ...], complaint: str) -> None:
    with pytest.raises(AssertionError, match=complaint):
        render(*options)
