"""The servers that take part, and how each is tuned and started."""

import json
import os
import shutil
import socket
import sys
import sysconfig
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import onnx

from . import BUILD, CORES
from .environments import environment
from .models import Model
from .servers.protocol import DATATYPES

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


def is_triton(name: str) -> bool:
    return name.startswith("Triton")


def fastapi(processes: int) -> Callable[[Model, int, Path], Command]:
    def command(model: Model, port: int, _: Path) -> Command:
        program = [environment("fastapi").program("python"), "-m", "servers.fastapi_server"]
        return Command([*program, model.folder, port, processes], {"PYTHONPATH": HERE})

    return command


def triton_config(model: Model) -> str:
    graph = onnx.load(model.file).graph
    weights = {weight.name for weight in graph.initializer}
    (x,), (y,) = [each for each in graph.input if each.name not in weights], graph.output
    batches = bool(x.type.tensor_type.shape.dim[0].dim_param)

    lines = ['backend: "python"', f"instance_group [{{kind: KIND_CPU, count: {CORES}}}]"]
    if batches:
        lines += ["max_batch_size: 64", "dynamic_batching {}"]
    for role, value in [("input", x), ("output", y)]:
        tensor = value.type.tensor_type
        datatype = DATATYPES[onnx.helper.tensor_dtype_to_np_dtype(tensor.elem_type)]
        dims = [dim.dim_value for dim in tensor.shape.dim if not dim.dim_param]
        lines.append(f'{role} [{{name: "{value.name}", data_type: TYPE_{datatype}, dims: {dims}}}]')
    return "\n".join(lines)


def triton(model: Model, port: int, scratch: Path) -> Command:
    """The wheel's own server binary, without PyTriton's proxy, which would add a hop."""
    wheels = environment("triton")
    home, folder = wheels.packages / "pytriton/tritonserver", scratch / "models" / model.name
    stubs = home / "python_backend_stubs" / sysconfig.get_python_version()
    backend = scratch / "backends/python"
    backend.mkdir(parents=True)
    for file in [*(home / "backends/python").iterdir(), *stubs.iterdir()]:
        (backend / file.name).symlink_to(file)
    (folder / "1").mkdir(parents=True)
    (folder / "config.pbtxt").write_text(triton_config(model))
    (folder / "1/model.onnx").symlink_to(model.file)
    shutil.copy(HERE / "servers/triton_model.py", folder / "1/model.py")
    return Command(
        [
            home / "bin/tritonserver",
            f"--model-repository={folder.parent}",
            f"--backend-directory={backend.parent}",
            f"--http-address={HOST}",
            f"--http-port={port}",
            "--allow-grpc=false",
            "--allow-metrics=false",
            "--disable-auto-complete-config",
        ],
        {
            # The backend's Python takes its packages from the first environment on the PATH.
            "PATH": f"{wheels.folder / 'bin'}:{os.defpath}",
            "PYTHONHOME": sys.base_prefix,
            "PYTHONPATH": wheels.packages,
            "LD_LIBRARY_PATH": sysconfig.get_config_var("LIBDIR"),
        },
    )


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
TRITON = Peer(
    "Triton (Python backend)",
    triton,
    "triton",
    ("nvidia-pytriton",),
    "The wheel's `tritonserver` with the only backend that it ships; an instance per "
    "core with one ONNX Runtime thread; dynamic batching up to 64 where the model has a batch "
    "axis; no metrics",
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
PEERS = [FASTAPI, TRITON, MLSERVER, PILLOW, REMBG, RAPIDOCR, INFINITY]
