"""The Helm chart and the KServe runtime."""

import yaml

from harness.places import DATA
from harness.protocol import Json
from harness.tools import DOCKER, output_of

CHART = DOCKER / "helm/inferd"
KSERVE_RUNTIME: Json = yaml.safe_load((DOCKER / "kserve-runtime.yaml").read_text())

LEAST = "--set=models.pull={u2netp}"
EVERYTHING = f"--values={DATA}/chart-values.yaml"


def render(*options: str) -> dict[str, Json]:
    """The chart's objects, by kind."""
    text = output_of("helm", "template", "inferd", CHART, *options)
    return {item["kind"]: item for item in yaml.safe_load_all(text) if item}
