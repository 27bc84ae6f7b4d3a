"""gRPC against Triton's, and what each way of sending a large tensor costs."""

import shutil
from collections.abc import Callable
from contextlib import ExitStack, closing
from dataclasses import replace
from functools import partial
from multiprocessing.shared_memory import SharedMemory
from statistics import median
from typing import Any
from urllib.parse import urlsplit

import numpy as np
from tritonclient.grpc import service_pb2

from .. import BenchError, graphs, grpc_load, models, triton
from ..cases import Case, make_case, noise
from ..contest import Contest, excusing
from ..load import Figures, medians, run_client, wrk
from ..models import Model
from ..peers import HOST, INFERD, Peer, free_port, inferd
from ..results import FIGURE_COLUMNS, Bound, Goal, Section, Table, figure_cells
from ..server import Server, serving
from .tensors import tiny_case

IN_FLIGHT, FEW = 32, 4
HTTP, GRPC, SHARED = "binary HTTP", "gRPC", "shared memory"


def inferd_with_grpc(grpc_port: int) -> Peer:
    flags = ["--grpc-port", grpc_port, "--allow-client-shm"]
    return replace(INFERD, command=partial(inferd, flags=flags))


def tiny_over_grpc(contest: Contest) -> Section:
    section = Section(
        "Tiny MLP over gRPC",
        f"One row as a raw tensor, with {IN_FLIGHT} calls in flight from h2load. Triton is given "
        "each of several settings, and the best counts.",
    )
    case, port = tiny_case(), free_port()
    peers = {inferd_with_grpc(port): port}
    if triton.PROGRAM:
        peers |= {triton.with_onnx_runtime(s, port := free_port()): port for s in triton.SETTINGS}
    else:
        section.notes.append("TRITONSERVER names no Triton with an ONNX Runtime backend.")

    table = Table(["Connections", "Server", *FIGURE_COLUMNS, "h2load's CPU ms"])
    with ExitStack() as stack:
        started = {}
        for peer, port in peers.items():
            with excusing(peer.name, section):
                server = stack.enter_context(serving(peer, case.model))
                grpc_load.verify(server, port, case)
                started[server] = port
        for connections in 1, IN_FLIGHT:
            loads = [
                grpc_load.Load(server, port, grpc_load.infer_request(case), connections, IN_FLIGHT)
                for server, port in started.items()
            ]
            turns = {load.server.name: partial(load.measure, contest.seconds) for load in loads}
            found = {name: medians(r) for name, r in contest.take_turns(turns, section).items()}
            table.rows += [
                [connections, name, *figure_cells(f), f.client_cpu_ms] for name, f in found.items()
            ]
            ours = found.pop(INFERD.name).per_second
            theirs = max((f.per_second for f in found.values()), default=Figures().per_second)
            work = f"Tiny MLP, gRPC, {IN_FLIGHT} calls on {connections} connection"
            work += "s" * (connections > 1)
            goal = Goal(work, "requests/s", Bound.AT_LEAST, 2, triton.NAME, ours, theirs)
            section.goals.append(goal)
    section.tables.append(table)
    return section


def photo_case(name: str, side: int) -> Case:
    """Its model only cuts out a square."""
    graph = graphs.Graph()
    starts, ends, axes = (graph.constant(v, np.int64) for v in ([0, 0], [side, side], [2, 3]))
    graph.add("Slice", "x", starts, ends, axes)
    model = Model(models.store(name, graph.finish([1, 3, 224, 224], [1, 3, side, side])))
    return make_case(model, {"x": noise(1, 3, 224, 224)}, binary=True)


def through_memory(case: Case, memory: SharedMemory, port: int) -> Any:
    """Registers it, and returns a checked request whose input and output both lie there."""
    [exchange], view = case.exchanges, memory.buf
    assert view is not None
    x, size = exchange.inputs["x"], exchange.expected.nbytes
    view[: x.nbytes] = x.tobytes()
    region = {"name": "both", "key": memory.name, "byte_size": memory.size}
    grpc_load.call(
        port, "SystemSharedMemoryUnregister", service_pb2.SystemSharedMemoryUnregisterRequest()
    )
    order = service_pb2.SystemSharedMemoryRegisterRequest(**region)
    grpc_load.call(port, "SystemSharedMemoryRegister", order)

    request = grpc_load.infer_request(case)
    request.ClearField("raw_input_contents")
    places = (request.inputs[0], 0, x.nbytes), (request.outputs.add(name="y"), x.nbytes, size)
    for tensor, offset, length in places:
        tensor.parameters["shared_memory_region"].string_param = "both"
        tensor.parameters["shared_memory_offset"].int64_param = offset
        tensor.parameters["shared_memory_byte_size"].int64_param = length
    grpc_load.call(port, "ModelInfer", request)
    grpc_load.check_output(case, bytes(view[x.nbytes : x.nbytes + size]), INFERD.name)
    return request


def by_perf_analyzer(server: Server, case: Case, flags: list[str], seconds: int) -> Figures:
    """It costs so much itself that only the server's CPU time means anything."""
    count, name = 1500 * seconds, case.model.name
    load = ["-m", name, f"--request-count={count}", f"--concurrency-range={FEW}"]
    cpu, counted = server.cpu_seconds(), grpc_load.successes(server, name)
    run_client("perf_analyzer", [*load, *flags], seconds)
    cpu, counted = server.cpu_seconds() - cpu, grpc_load.successes(server, name) - counted
    if counted < count:
        raise BenchError(f"{server.name} ran {counted} of {count} calls")
    return Figures(cpu_ms=cpu * 1e3 / counted)


def ways(
    server: Server, port: int, case: Case, memory: SharedMemory
) -> dict[tuple[str, str], Callable[[int], Figures]]:
    """By client and by transport. Each takes a number of seconds."""

    def by_h2load(make_request: Callable[[], Any], seconds: int) -> Figures:
        return grpc_load.Load(server, port, make_request(), FEW, FEW).send(3000 * seconds)

    grpc_load.verify(server, port, case)
    over_grpc = ["-i", "grpc", "-u", f"{HOST}:{port}"]
    size = case.exchanges[0].expected.nbytes
    flags = {
        HTTP: ["-u", urlsplit(server.url).netloc],
        GRPC: over_grpc,
        SHARED: [*over_grpc, "--shared-memory=system", f"--output-shared-memory-size={size}"],
    }
    light = "wrk and h2load"
    return {
        (light, HTTP): partial(wrk, server, case, FEW),
        (light, GRPC): partial(by_h2load, partial(grpc_load.infer_request, case)),
        (light, SHARED): partial(by_h2load, partial(through_memory, case, memory, port)),
        **{
            ("perf_analyzer", way): partial(by_perf_analyzer, server, case, flags[way])
            for way in flags
            if shutil.which("perf_analyzer")
        },
    }


def large_tensor(contest: Contest) -> Section:
    section = Section(
        "A 600 KB tensor",
        f"1x3x224x224 floats, {FEW} requests at a time, to models that do next to nothing: one "
        "gives three numbers, and one a tensor of the same size. The CPU time is that of the "
        "front and the runner. Shared memory is asked for over gRPC.",
    )
    cases = {"in": photo_case("corner", 1), "in and out": photo_case("whole", 224)}
    for sent, case in cases.items():
        port, memory = free_port(), SharedMemory(create=True, size=2 << 20)
        with ExitStack() as stack:
            stack.callback(stack.enter_context(closing(memory)).unlink)
            server = stack.enter_context(serving(inferd_with_grpc(port), case.model))
            loads = ways(server, port, case, memory)
            rounds = [
                {key: load(contest.seconds).cpu_ms for key, load in loads.items()}
                for _ in range(contest.rounds)
            ]
        cpu = {key: median(each[key] for each in rounds) for key in loads}
        for (client, way), ours in cpu.items():
            if most := {GRPC: 1.15, SHARED: 0.5}.get(way):
                work, theirs = f"600 KB {sent}, {way}, {client}", cpu[client, HTTP]
                section.goals.append(Goal(work, "CPU ms", Bound.AT_MOST, most, HTTP, ours, theirs))
    return section
