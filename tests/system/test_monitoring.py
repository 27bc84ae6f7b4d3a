"""A real Prometheus scrapes inferd, and evaluates every query in docker/monitoring."""

import json
import math
import re
import shutil
from collections.abc import Iterator
from urllib.parse import urlencode

import pytest
import yaml

from harness.load import under_load
from harness.models import VECTOR
from harness.places import DATA, MODELS
from harness.process import serving
from harness.protocol import Json
from harness.stand_in import StandInGpus
from harness.tools import DOCKER, Peer, once, output_of, running
from harness.waiting import wait_for

pytestmark = once

FOLDER = DOCKER / "monitoring"
DASHBOARD = json.loads((FOLDER / "dashboard.json").read_text())
ALERTS = yaml.safe_load((FOLDER / "alerts.yaml").read_text())["groups"][0]["rules"]
[AUTOSCALING] = yaml.safe_load((FOLDER / "prometheus-adapter.yaml").read_text())["rules"]["custom"]


class Prometheus(Peer):
    def ask(self, endpoint: str, **parameters: str) -> Json:
        reply = self.get(f"/api/v1/{endpoint}?{urlencode(parameters)}")
        assert reply.status == 200, reply
        data: Json = json.loads(reply.body)["data"]
        return data

    def numbers(self, query: str) -> list[float]:
        values = [float(series["value"][1]) for series in self.ask("query", query=query)["result"]]
        return [value for value in values if math.isfinite(value)]


def quick_config(target: str) -> str:
    config = yaml.safe_load((FOLDER / "prometheus.yaml").read_text())
    config["global"] = {"scrape_interval": "500ms", "evaluation_interval": "500ms"}
    # As the Prometheus Operator would label it.
    labels = {"namespace": "models", "pod": "inferd-0"}
    config["scrape_configs"][0]["static_configs"] = [{"targets": [target], "labels": labels}]
    return str(yaml.safe_dump(config))


@pytest.fixture(scope="module")
def prometheus(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Prometheus]:
    """After it has watched a server with a stand-in GPU answer and refuse requests."""
    gpus = StandInGpus(tmp_path_factory.mktemp("gpus"))
    folder = tmp_path_factory.mktemp("prometheus")
    peer = Prometheus()
    with serving(MODELS / "identity_matrix", *gpus.args, env=gpus.env) as server:
        (folder / "prometheus.yml").write_text(quick_config(server.address))
        shutil.copy(FOLDER / "alerts.yaml", folder)
        options = f"--config.file={folder}/prometheus.yml", f"--storage.tsdb.path={folder}/data"
        with running("prometheus", *options, f"--web.listen-address={peer.address}"):
            peer.wait_for_ok("/-/ready")
            wait_for(lambda: peer.numbers("inferd_gpu_power_watts"), "a scrape")

            def has_seen_traffic() -> list[float]:
                server.infer("identity_matrix", VECTOR).error(400)
                return peer.numbers("changes(inferd_request_errors_total[1m]) >= 2")

            with under_load(server, clients=1):
                wait_for(has_seen_traffic, "more scrapes")
            yield peer


@pytest.mark.parametrize("panel", DASHBOARD["panels"], ids=lambda panel: panel["title"])
def test_each_panel_has_data(prometheus: Prometheus, panel: Json) -> None:
    for target in panel["targets"]:
        query = re.sub(r"\$__(rate_interval|range)", "1m", target["expr"])
        assert prometheus.numbers(re.sub(r"\$(instance|model)", ".+", query)), query


def test_each_dashboard_variable_has_values(prometheus: Prometheus) -> None:
    queries = [v["query"] for v in DASHBOARD["templating"]["list"] if v["type"] == "query"]
    found = re.findall(r"label_values\((\w+), (\w+)\)", " ".join(queries))
    assert len(found) == len(queries) > 0
    for metric, label in found:
        assert prometheus.ask(f"label/{label}/values", **{"match[]": metric})


@pytest.mark.parametrize("alert", ALERTS, ids=lambda alert: alert["alert"])
def test_each_alert_compares_real_series_and_is_quiet(prometheus: Prometheus, alert: Json) -> None:
    measure, _ = re.split(r" (?:>|==) (?=[\d.]+\s*$)", alert["expr"])
    assert prometheus.numbers(measure)
    assert not prometheus.numbers(alert["expr"])


def test_prometheus_evaluates_the_rules_itself(prometheus: Prometheus) -> None:
    def health() -> dict[str, str]:
        return {r["name"]: r["health"] for r in prometheus.ask("rules")["groups"][0]["rules"]}

    wait_for(lambda: "unknown" not in health().values(), "an evaluation")
    assert health() == {alert["alert"]: "ok" for alert in ALERTS}


def test_each_alert_fires_on_its_trouble() -> None:
    cases = DATA / "alert-cases.yaml"
    assert "SUCCESS" in output_of("promtool", "test", "rules", cases)
    assert all(f'alertname="{alert["alert"]}"' in cases.read_text() for alert in ALERTS)


def test_the_autoscaler_has_a_queue_time_for_each_pod(prometheus: Prometheus) -> None:
    [series] = prometheus.ask("query", query=AUTOSCALING["seriesQuery"])["result"]
    fields = {
        "Series": series["metric"]["__name__"],
        "GroupBy": "pod",
        "LabelMatchers": 'namespace="models",pod="inferd-0"',
    }
    query = re.sub(r"<<\.(\w+)>>", lambda field: fields[field[1]], AUTOSCALING["metricsQuery"])
    [seconds] = prometheus.numbers(query)
    assert seconds >= 0
    chart = yaml.safe_load((DOCKER / "helm/inferd/values.yaml").read_text())
    assert chart["autoscaling"]["metric"] == AUTOSCALING["name"]["as"]
