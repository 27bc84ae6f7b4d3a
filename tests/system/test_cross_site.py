"""What a web page can make a browser send: a foreign Origin, or its own name as the Host."""

import socket
from collections.abc import Iterator

import pytest

from harness.client import HOST, Client
from harness.models import VECTOR
from harness.places import MODELS
from harness.process import Serve, Server, run, serving
from harness.protocol import Reply, Request, inference
from harness.wire import LIVE, ask, dial

MODEL = MODELS / "identity_fp32"
EXPLICIT = (MODEL, "--model-control-mode", "explicit", "--load-model", "identity_fp32")
LOAD, UNLOAD = (f"/v2/repository/models/identity_fp32/{verb}" for verb in ("load", "unload"))
SHOP = "https://shop.example"
HOSTS = f"{HOST}, Models.Example., api.example:8443,web.example:443,[2001:db8::1],fd00:0::2"


@pytest.fixture(scope="module")
def explicit() -> Iterator[Server]:
    with serving(*EXPLICIT, "--cors", SHOP) as server:
        yield server


@pytest.fixture(scope="module")
def named() -> Iterator[Server]:
    with serving(MODEL, "--allowed-hosts", HOSTS, "--cors", "*") as server:
        yield server


def from_page(origin: str, **more: str) -> Request:
    headers = {name.replace("_", "-"): value for name, value in more.items()}
    return Request(b"{}", {"Origin": origin, "Content-Type": "text/plain", **headers})


def get(server: Client, target: str, *hosts: str, method: str = "GET") -> Reply:
    lines = [f"{method} {target} HTTP/1.0", *(f"Host: {host}" for host in hosts), "", ""]
    with dial(server) as peer:
        return ask(peer, "\r\n".join(lines).encode())


@pytest.mark.parametrize("path", [UNLOAD, LOAD, "/v2/doctor"])
def test_a_foreign_page_changes_nothing(explicit: Server, path: str) -> None:
    own = explicit.url
    for origin in ("http://other.example", "null", "", f"http://{HOST}", own + "0", own[:-1]):
        explicit.post(path, from_page(origin)).error(403, "--cors")
    explicit.post(path, from_page(own, Sec_Fetch_Site="cross-site")).error(403)

    assert explicit.infer("identity_fp32", VECTOR).status == 200


def test_without_cors_every_other_page_is_foreign(serve: Serve) -> None:
    serve(*EXPLICIT).post(UNLOAD, from_page(SHOP)).error(403, SHOP)


def test_its_own_page_and_allowed_ones_and_other_clients_may(explicit: Server) -> None:
    for request in (
        Request(),
        from_page(explicit.url),
        from_page(SHOP, Sec_Fetch_Site="cross-site"),
        from_page("https://Front.example", Host="front.example"),
        from_page("https://front.example", Sec_Fetch_Site="same-origin"),
    ):
        assert explicit.post(UNLOAD, request).status == 200
        assert explicit.infer("identity_fp32", VECTOR).status != 200
        assert explicit.post(LOAD, request).status == 200


def test_a_foreign_page_may_send_what_changes_nothing(explicit: Server) -> None:
    origin = {"Origin": "http://other.example"}
    assert explicit.infer("identity_fp32", Request(inference(VECTOR).body, origin)).status == 200
    assert explicit.post("/v2/repository/index", Request(b"", origin)).status == 200


def test_any_host_is_served_unless_hosts_are_named(server: Server) -> None:
    assert get(server, "/v2", "other.example").status == get(server, "/v2").status == 200


@pytest.mark.parametrize(
    "host",
    [
        "models.example",
        "MODELS.example.:1 ",
        "api.example:8443",
        "web.example",
        "[2001:DB8:0::1]:8000",
        "[fd00::2]",
    ],
)
def test_a_named_host_is_served_however_it_is_spelt(named: Server, host: str) -> None:
    assert get(named, "/v2", host).status == 200


@pytest.mark.parametrize(
    "host",
    [
        "other.example",
        "models.example.other.example",
        "a.models.example",
        "models.example..",
        "models.example:1@other.example",
        "models.example:70000",
        "models.example,other.example",
        "api.example",
        "api.example:8444",
        "localhost",
        "127.0.0.2",
        "[2001:db8::2]",
        "2001:db8::1",
    ],
)
def test_any_other_host_is_403(named: Server, host: str) -> None:
    for path in ("/v2", "/", "/metrics", "/absent"):
        get(named, path, host).error(403, "--allowed-hosts")
    get(named, "/v2", host, method="OPTIONS").error(403)


@pytest.mark.parametrize("hosts", [[], [""], [HOST, "other.example"], [HOST, HOST]], ids=str)
def test_there_must_be_one_host(named: Server, hosts: list[str]) -> None:
    assert get(named, "/v2", *hosts).status == 400


def test_a_whole_url_overrides_the_header(named: Server) -> None:
    assert get(named, "http://models.example/v2", "other.example").status == 200
    get(named, "http://other.example/v2", "models.example").error(403)


def test_probes_need_no_name_but_may_not_use_another(named: Server) -> None:
    for path in (LIVE, "/v2/health/ready"):
        for hosts in (["10.1.2.3:8000"], ["[fd00::9]:8000"], ["localhost"], []):
            assert get(named, path, *hosts).status == 200
        get(named, path, "other.example").error(403)
    assert run("health", "--host", "localhost", "--port", named.port).returncode == 0


def test_the_metrics_port_has_the_same_hosts(serve: Serve) -> None:
    metrics = Client()
    with socket.create_server((HOST, 0)) as free:
        metrics.port = free.getsockname()[1]
    serve(MODEL, "--allowed-hosts", HOST, "--metrics-port", metrics.port)

    assert get(metrics, "/metrics", HOST).status == 200
    get(metrics, "/metrics", "other.example").error(403)


@pytest.mark.parametrize("hosts", ["*", "http://a.example", "a.example:http", "[::1", ","])
def test_a_bad_list_stops_the_start(hosts: str) -> None:
    result = run("serve", MODEL, "--port", 0, "--allowed-hosts", hosts)
    assert result.returncode == 2
    assert "--allowed-hosts" in result.stderr
