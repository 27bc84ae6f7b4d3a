"""The servers that take part, and how each is tuned and started."""

import json
import socket
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from . import BUILD, CORES
from .environments import environment
from .models import Model

HOST = "127.0.0.1"
HERE = Path(__file__).parent
BARE = "bare socket"


@dataclass(frozen=True)
class Command:
    arguments: list[object]
    variables: dict[str, object] = field(default_factory=dict)


@dataclass(frozen=True)
class Peer:
    name: str
    # Given a model, a port and an empty folder, the command that serves the model on loopback.
    # A library has none.
    command: Callable[[Model, int, Path], Command] | None
    # The name of its environment, by which --peers knows it.
    family: str = ""
    packages: tuple[str, ...] = ()
    tuning: str = ""
    ready_route: str = "/v2/health/ready"


def free_port() -> int:
    with socket.create_server((HOST, 0)) as listener:
        return int(listener.getsockname()[1])


def inferd(model: Model, port: int, _: Path, flags: Sequence[object] = ()) -> Command:
    return Command([BUILD / "inferd", "serve", model.folder, "--port", port, *flags])


def bare_socket(reply: bytes) -> Peer:
    """Runs no model: it reads each request, and sends `reply`."""

    def command(_: Model, port: int, scratch: Path) -> Command:
        (scratch / "reply").write_bytes(reply)
        return Command([BUILD / "bare_server", port, scratch / "reply"])

    return Peer(BARE, command)


def fastapi(processes: int) -> Callable[[Model, int, Path], Command]:
    def command(model: Model, port: int, _: Path) -> Command:
        program = [environment("fastapi").program("python"), "-m", "servers.fastapi_server"]
        return Command([*program, model.folder, port, processes], {"PYTHONPATH": HERE})

    return command


def mlserver(model: Model, port: int, scratch: Path) -> Command:
    server = {
        "host": HOST,
        "http_port": port,
        "grpc_port": free_port(),
        "metrics_endpoint": None,
        "debug": False,
        "gzip_enabled": False,
        # Passing requests to workers costs it more than they gain.
        "parallel_workers": 0,
    }
    settings: dict[str, object] = {
        "name": model.name,
        "implementation": "servers.mlserver_runtime.OnnxModel",
        "parameters": {"uri": str(model.file)},
    }
    if model.gains_from_batching:
        settings |= {"max_batch_size": 32, "max_batch_time": 0.005}
    (scratch / "settings.json").write_text(json.dumps(server))
    (scratch / "model-settings.json").write_text(json.dumps(settings))
    program = environment("mlserver").program("mlserver")
    return Command([program, "start", scratch], {"PYTHONPATH": HERE})


def infinity(model: Model, port: int, scratch: Path) -> Command:
    """It finds a local graph only in the folder that it is started in."""
    for file in [model.file, *model.folder.glob("*.json")]:
        (scratch / file.name).symlink_to(file)
    return Command(
        [
            environment("infinity").program("infinity_emb"),
            *("v2", "--model-id", ".", "--served-model-name", model.name, "--url-prefix", "/v1"),
            *("--engine", "optimum", "--device", "cpu", "--pooling-method", "mean"),
            *("--host", HOST, "--port", port, "--log-level", "warning"),
            *("--no-model-warmup", "--no-bettertransformer"),
        ],
        {
            "DO_NOT_TRACK": 1,
            "INFINITY_ANONYMOUS_USAGE_STATS": 0,
            "HF_HUB_OFFLINE": 1,
            "HF_HOME": scratch / "cache",
            "HF_HUB_CACHE": scratch / "cache",
        },
    )


def rembg_command(model: Model, *arguments: object) -> Command:
    """rembg takes a custom model only from its home folder, and opens a browser when it serves."""
    variables = {"U2NET_HOME": model.folder, "BROWSER": "true", "GRADIO_ANALYTICS_ENABLED": False}
    return Command([environment("rembg").program("rembg"), *arguments], variables)


def rembg(model: Model, port: int, _: Path) -> Command:
    return rembg_command(model, "s", "--no-ui", "-h", HOST, "-p", port, "-l", "warning")


INFERD = Peer("inferd", inferd)
FASTAPI = Peer(
    "FastAPI",
    fastapi(CORES),
    "fastapi",
    ("fastapi", "uvicorn", "orjson", "tokenizers"),
    "A process per core, each with its own socket and one ONNX Runtime thread; uvloop, httptools "
    "and orjson; no pydantic, access log or batching",
)
LONE_FASTAPI = Peer("FastAPI, one process", fastapi(1), "fastapi")
PILLOW = Peer(
    "Pillow",
    fastapi(1),
    "fastapi",
    ("pillow",),
    "rembg's default steps (Lanczos both ways, composite, default PNG level) behind one FastAPI "
    "process, with ONNX Runtime on every core",
)
MLSERVER = Peer(
    "MLServer",
    mlserver,
    "mlserver",
    ("mlserver",),
    "A custom runtime in the server's process, with ONNX Runtime on every core; adaptive batching "
    "(32 rows or 5 ms) for the wide MLP; no metrics, gzip or access log",
    "/v2/models/{model}/ready",
)
REMBG = Peer(
    "rembg",
    rembg,
    "rembg",
    ("rembg", "pillow"),
    "`rembg s --no-ui` and `rembg p`, with a `u2net_custom` session and otherwise the defaults",
    "/openapi.json",
)
RAPIDOCR = Peer(
    "RapidOCR",
    None,
    "rapidocr",
    ("rapidocr",),
    "Called in process, with ONNX Runtime's memory arena on and lines unpadded, one at a time; "
    "every core for one page, and a one-thread process per core under load",
)
INFINITY = Peer(
    "Infinity",
    infinity,
    "infinity",
    ("infinity_emb", "optimum"),
    "Its `optimum` engine on the same FP32 graph, with its own graph optimisation and batching",
    "/health",
)
PEERS = [FASTAPI, MLSERVER, PILLOW, REMBG, RAPIDOCR, INFINITY]
