"""The chart and the KServe runtime on a real kube-apiserver, which has no nodes.

CRDS names a folder with the Prometheus Operator's and KServe's own definitions.
"""

import os
import secrets
from collections.abc import Iterator
from pathlib import Path

import pytest
import requests
import yaml

from harness.chart import CHART, EVERYTHING, KSERVE_RUNTIME, LEAST, render
from harness.client import HOST
from harness.protocol import Json
from harness.tools import Peer, free_port, output_of, running
from harness.waiting import PATIENCE, wait_for

pytestmark = pytest.mark.containers

NAMESPACE = "restricted"


class Cluster:
    def __init__(self, folder: Path) -> None:
        self.port, self.token = free_port(), secrets.token_hex()
        self._url = f"https://{HOST}:{self.port}"
        self._authority = str(folder / "apiserver.crt")
        self._kubeconfig = folder / "kubeconfig"
        server = {"server": self._url, "certificate-authority": self._authority}
        config = {
            "clusters": [{"name": "test", "cluster": server}],
            "users": [{"name": "test", "user": {"token": self.token}}],
            "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}],
            "current-context": "test",
        }
        self._kubeconfig.write_text(yaml.safe_dump(config))

    def call(self, method: str, path: str, body: Json | None = None) -> requests.Response:
        headers = {
            "Authorization": f"Bearer {self.token}",
            "Content-Type": "application/apply-patch+yaml",
        }
        return requests.request(
            method,
            self._url + path,
            json=body,
            headers=headers,
            verify=self._authority,
            timeout=PATIENCE,
        )

    def has(self, path: str) -> bool:
        try:
            return self.call("GET", path).ok
        except OSError:
            return False

    def apply(self, item: Json) -> requests.Response:
        """On the server's side, where an unknown field is an error."""
        group = "apis" if "/" in item["apiVersion"] else "api"
        is_global = item["kind"] in ("Namespace", "CustomResourceDefinition")
        scope = "" if is_global else f"namespaces/{NAMESPACE}/"
        path = f"/{group}/{item['apiVersion']}/{scope}{item['kind'].lower()}s"
        query = "fieldManager=test&fieldValidation=Strict&force=true"
        return self.call("PATCH", f"{path}/{item['metadata']['name']}?{query}", item)

    def accept(self, item: Json) -> None:
        """Pod Security's complaints about a Deployment are only warnings."""
        reply = self.apply(item)
        assert reply.ok, reply.text
        assert "Warning" not in reply.headers, reply.headers["Warning"]

    def define(self, group: str, plural: str) -> None:
        file = Path(os.environ.get("CRDS", "/nonexistent")) / f"{group}_{plural}.yaml"
        if not file.exists():
            pytest.skip(f"set CRDS to a folder that holds {file.name}")
        definition = yaml.safe_load(file.read_text())
        assert self.apply(definition).ok
        version = definition["spec"]["versions"][0]["name"]
        wait_for(lambda: self.has(f"/apis/{group}/{version}/{plural}"), plural)

    def helm(self, *args: object) -> str:
        return output_of("helm", f"--kubeconfig={self._kubeconfig}", "-n", NAMESPACE, *args)


@pytest.fixture(scope="module")
def etcd(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Peer]:
    peer, others = Peer(), Peer().url
    with running(
        "etcd",
        f"--data-dir={tmp_path_factory.mktemp('etcd')}",
        *(f"--listen-client-urls={peer.url}", f"--advertise-client-urls={peer.url}"),
        *(f"--listen-peer-urls={others}", f"--initial-advertise-peer-urls={others}"),
        f"--initial-cluster=default={others}",
    ):
        peer.wait_for_ok("/health")
        yield peer


@pytest.fixture(scope="module")
def cluster(etcd: Peer, tmp_path_factory: pytest.TempPathFactory) -> Iterator[Cluster]:
    """With a namespace that enforces the strictest Pod Security Standard."""
    folder = tmp_path_factory.mktemp("cluster")
    cluster, key = Cluster(folder), folder / "accounts.key"
    output_of("openssl", "genrsa", "-out", key, 2048)
    (folder / "tokens").write_text(f"{cluster.token},test,test,system:masters\n")
    with running(
        "kube-apiserver",
        *(f"--etcd-servers={etcd.url}", f"--cert-dir={folder}", f"--secure-port={cluster.port}"),
        *(f"--bind-address={HOST}", f"--advertise-address={HOST}"),
        *("--endpoint-reconciler-type=none", "--service-cluster-ip-range=10.0.0.0/24"),
        *(f"--token-auth-file={folder}/tokens", "--authorization-mode=RBAC"),
        *(f"--service-account-key-file={key}", f"--service-account-signing-key-file={key}"),
        *("--service-account-issuer=test", "--disable-admission-plugins=ServiceAccount"),
    ):
        wait_for(lambda: cluster.has("/readyz"), "the API server", patience=4 * PATIENCE)
        labels = {f"pod-security.kubernetes.io/{m}": "restricted" for m in ("enforce", "warn")}
        metadata = {"name": NAMESPACE, "labels": labels}
        cluster.accept({"apiVersion": "v1", "kind": "Namespace", "metadata": metadata})
        yield cluster


def pod(name: str, spec: Json) -> Json:
    return {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": name}, "spec": spec}


def test_helm_installs_upgrades_and_uninstalls_it(cluster: Cluster) -> None:
    deployment = f"/apis/apps/v1/namespaces/{NAMESPACE}/deployments/photos-inferd"
    cluster.helm("install", "photos", CHART, LEAST)
    cluster.helm("upgrade", "photos", CHART, EVERYTHING, "--set=serviceMonitor.enabled=false")
    assert cluster.call("GET", deployment).json()["metadata"]["generation"] == 2
    cluster.helm("uninstall", "photos")
    assert not cluster.has(deployment)


@pytest.mark.parametrize("values", [LEAST, EVERYTHING], ids=["least", "everything"])
def test_every_object_and_its_pod_is_admitted(cluster: Cluster, values: str) -> None:
    objects = render(values, "-n", NAMESPACE, "--set=serviceMonitor.enabled=false")
    for item in objects.values():
        cluster.accept(item)
    cluster.accept(pod(secrets.token_hex(4), objects["Deployment"]["spec"]["template"]["spec"]))


def test_the_server_refuses_what_is_wrong(cluster: Cluster) -> None:
    misspelt = render(LEAST, "-n", NAMESPACE, "--set=podSpec.nodeSelecter.a=b")["Deployment"]
    assert "nodeSelecter" in cluster.apply(misspelt).json()["message"]
    as_root = render(LEAST, "--set=podSecurityContext.runAsUser=0")["Deployment"]
    assert cluster.apply(pod("root", as_root["spec"]["template"]["spec"])).status_code == 403


def test_the_service_monitor_is_admitted(cluster: Cluster) -> None:
    cluster.define("monitoring.coreos.com", "servicemonitors")
    cluster.accept(render(EVERYTHING, "-n", NAMESPACE)["ServiceMonitor"])


def test_the_kserve_runtime_is_admitted(cluster: Cluster) -> None:
    cluster.define("serving.kserve.io", "servingruntimes")
    cluster.accept(KSERVE_RUNTIME)


def test_the_kserve_pod_is_admitted(cluster: Cluster) -> None:
    spec = KSERVE_RUNTIME["spec"]
    cluster.accept(pod("kserve", {key: spec[key] for key in ("containers", "volumes")}))
