"""An HTTP client that separates sending from waiting, so one thread can have many calls open."""

import http.client
import ssl
from typing import Any
from urllib.parse import quote

from prometheus_client.parser import text_string_to_metric_families

from harness.protocol import Json, Reply, Request, Tensors, inference
from harness.waiting import PATIENCE, wait_for

HOST = "127.0.0.1"


def model_path(model: str, action: str = "") -> str:
    return f"/v2/models/{quote(model, safe='')}/{action}".removesuffix("/")


def trusting() -> ssl.SSLContext:
    """TLS that takes any certificate."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    return context


class Connection(http.client.HTTPConnection):
    def __init__(self, port: int) -> None:
        super().__init__(HOST, port, timeout=PATIENCE)

    def begin(self, method: str, path: str, request: Request) -> None:
        self.request(method, path, request.body or None, request.headers)

    def reply(self) -> Reply:
        response = self.getresponse()
        return Reply(response.status, response.headers, response.read())

    def finish(self) -> Reply:
        """The reply, after which the connection is closed."""
        try:
            return self.reply()
        finally:
            self.close()


class SecureConnection(Connection):
    def connect(self) -> None:
        super().connect()
        self.sock = trusting().wrap_socket(self.sock)


class Metrics:
    def __init__(self, text: str) -> None:
        families = list(text_string_to_metric_families(text))
        self.text = text
        self.samples = [sample for family in families for sample in family.samples]

    def values(self, name: str, **labels: str) -> list[float]:
        """Those of every series that has the name and at least these labels."""
        return [
            sample.value
            for sample in self.samples
            if sample.name == name and labels.items() <= sample.labels.items()
        ]

    def total(self, name: str, **labels: str) -> float:
        return sum(self.values(name, **labels))


class Client:
    port: int
    scheme = "http"

    @property
    def address(self) -> str:
        return f"{HOST}:{self.port}"

    @property
    def url(self) -> str:
        return f"{self.scheme}://{self.address}"

    def connect(self) -> Connection:
        return (SecureConnection if self.scheme == "https" else Connection)(self.port)

    def send(self, method: str, path: str, request: Request | None = None) -> Connection:
        connection = self.connect()
        connection.begin(method, path, request or Request())
        return connection

    def get(self, path: str) -> Reply:
        return self.send("GET", path).finish()

    def post(self, path: str, request: Request | None = None) -> Reply:
        return self.send("POST", path, request).finish()

    def begin_infer(self, model: str, inputs: Tensors | Request, **options: Any) -> Connection:
        """`options` are those of inference()."""
        request = inputs if isinstance(inputs, Request) else inference(inputs, **options)
        return self.send("POST", model_path(model, "infer"), request)

    def infer(self, model: str, inputs: Tensors | Request, **options: Any) -> Reply:
        return self.begin_infer(model, inputs, **options).finish()

    def index(self) -> dict[str, Json]:
        return {entry["name"]: entry for entry in self.post("/v2/repository/index").json()}

    def stats(self, model: str) -> Json:
        entries: list[Json] = self.get(model_path(model, "stats")).json()["model_stats"]
        [entry] = entries
        return entry

    def metrics(self) -> Metrics:
        reply = self.get("/metrics")
        assert reply.status == 200
        return Metrics(reply.body.decode())

    def catch_up(self) -> None:
        """Returns once the server has read, and if it can dispatched, the small requests sent."""
        # The first may share a turn of the server's loop with them. The second cannot.
        for _ in range(2):
            assert self.get("/v2/health/live").status == 200

    def begin_in_order(self, model: str, inputs: Tensors | Request) -> Connection:
        """Like begin_infer(), but no request that is sent later can overtake this one."""
        call = self.begin_infer(model, inputs)
        self.catch_up()
        return call

    def wait_for_queue(self, model: str, length: int) -> None:
        wait_for(
            lambda: self.metrics().total("inferd_queue_length", model=model) == length,
            f"{length} requests to queue for {model}",
        )

    def is_ready(self) -> bool:
        return self.get("/v2/health/ready").status == 200

    def devices(self, model: str) -> dict[str, Json]:
        """Where the model's metadata says that it runs, by name."""
        return {entry["name"]: entry for entry in self.get(model_path(model)).json()["devices"]}

    def restarts(self, **labels: str) -> float:
        return self.metrics().total("inferd_runner_restarts_total", **labels)
