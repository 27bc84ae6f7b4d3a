"""Triton as a peer: with its ONNX Runtime backend if TRITONSERVER names a build that has one, and
otherwise from NVIDIA's wheel, which has only the slower Python backend."""

import os
import shutil
import sys
import sysconfig
from dataclasses import dataclass
from pathlib import Path

import onnx

from . import CORES
from .environments import environment
from .models import Model
from .peers import HERE, HOST, Command, Peer
from .servers.protocol import DATATYPES

PROGRAM = os.environ.get("TRITONSERVER")
NAME = "Triton (ONNX Runtime)" if PROGRAM else "Triton (Python backend)"
NO_GRPC = "--allow-grpc=false"


@dataclass(frozen=True)
class Setting:
    instances: int
    threads: int
    batching: bool

    def __str__(self) -> str:
        return f"{self.instances}x{self.threads} threads" + " with batching" * self.batching


# Which is best depends on the model and the machine.
SETTINGS = [
    Setting(1, 1, batching=True),
    Setting(1, CORES, batching=True),
    Setting(CORES, 1, batching=True),
    Setting(CORES, 1, batching=False),
]


def is_triton(name: str) -> bool:
    return name.startswith("Triton")


def config(model: Model, backend: str, setting: Setting) -> str:
    graph = onnx.load(model.file).graph
    weights = {weight.name for weight in graph.initializer}
    (x,), (y,) = [each for each in graph.input if each.name not in weights], graph.output

    lines = [
        f'backend: "{backend}"',
        f"instance_group [{{kind: KIND_CPU, count: {setting.instances}}}]",
        f'parameters {{key: "intra_op_thread_count", value {{string_value: "{setting.threads}"}}}}',
    ]
    if x.type.tensor_type.shape.dim[0].dim_param:
        lines += ["max_batch_size: 64", "dynamic_batching {}" * setting.batching]
    for role, value in [("input", x), ("output", y)]:
        tensor = value.type.tensor_type
        datatype = DATATYPES[onnx.helper.tensor_dtype_to_np_dtype(tensor.elem_type)]
        dims = [dim.dim_value for dim in tensor.shape.dim if not dim.dim_param]
        lines.append(f'{role} [{{name: "{value.name}", data_type: TYPE_{datatype}, dims: {dims}}}]')
    return "\n".join(lines)


def lay_out(model: Model, scratch: Path, backend: str, setting: Setting) -> Path:
    folder = scratch / "models" / model.name
    (folder / "1").mkdir(parents=True)
    (folder / "1/model.onnx").symlink_to(model.file)
    (folder / "config.pbtxt").write_text(config(model, backend, setting))
    return folder


def flags(folder: Path, port: int) -> list[object]:
    return [
        f"--model-repository={folder.parent}",
        f"--http-address={HOST}",
        f"--http-port={port}",
        "--allow-metrics=false",
        "--disable-auto-complete-config",
    ]


def with_onnx_runtime(setting: Setting, grpc_port: int | None = None) -> Peer:
    def command(model: Model, port: int, scratch: Path) -> Command:
        folder = lay_out(model, scratch, "onnxruntime", setting)
        grpc = [f"--grpc-address={HOST}", f"--grpc-port={grpc_port}"]
        return Command([PROGRAM, *flags(folder, port), *(grpc if grpc_port else [NO_GRPC])])

    tuning = "Instances x threads, and dynamic batching up to 64, as its name says; no metrics"
    return Peer(f"{NAME}, {setting}", command, "triton", tuning=tuning)


def from_the_wheel(model: Model, port: int, scratch: Path) -> Command:
    """The wheel's own server binary, without PyTriton's proxy, which would add a hop."""
    wheels = environment("triton")
    home = wheels.packages / "pytriton/tritonserver"
    stubs = home / "python_backend_stubs" / sysconfig.get_python_version()
    backend = scratch / "backends/python"
    backend.mkdir(parents=True)
    for file in [*(home / "backends/python").iterdir(), *stubs.iterdir()]:
        (backend / file.name).symlink_to(file)
    folder = lay_out(model, scratch, "python", Setting(CORES, 1, batching=True))
    shutil.copy(HERE / "servers/triton_model.py", folder / "1/model.py")
    backends = f"--backend-directory={backend.parent}"
    return Command(
        [home / "bin/tritonserver", *flags(folder, port), backends, NO_GRPC],
        {
            # The backend's Python takes its packages from the first environment on the PATH.
            "PATH": f"{wheels.folder / 'bin'}:{os.defpath}",
            "PYTHONHOME": sys.base_prefix,
            "PYTHONPATH": wheels.packages,
            "LD_LIBRARY_PATH": sysconfig.get_config_var("LIBDIR"),
        },
    )


WHEEL = Peer(
    NAME,
    from_the_wheel,
    "triton",
    ("nvidia-pytriton",),
    "An instance per core with one ONNX Runtime thread; dynamic batching up to 64 where the model "
    "has a batch axis; no metrics",
)
TRITONS = [with_onnx_runtime(setting) for setting in SETTINGS] if PROGRAM else [WHEEL]
