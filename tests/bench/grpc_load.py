"""Puts a gRPC server under a closed-loop load. h2load sends the same bytes again and again, and so
costs a fraction of what a gRPC library would."""

import re
import struct
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import grpc
import numpy as np
from tritonclient.grpc import service_pb2

from . import BenchError
from .cases import Case
from .load import Figures, cpu_seconds_of_clients, run_client
from .peers import HOST
from .server import PATIENCE_SECONDS, Request, Server

SERVICE = "/inference.GRPCInferenceService/"


def call(port: int, method: str, request: Any) -> Any:
    with grpc.insecure_channel(f"{HOST}:{port}", [("grpc.enable_http_proxy", 0)]) as channel:
        try:
            packed = channel.unary_unary(SERVICE + method)(
                request.SerializeToString(), timeout=PATIENCE_SECONDS, wait_for_ready=True
            )
        except grpc.RpcError as error:
            raise BenchError(f"{method} failed: {error}") from error
    return getattr(service_pb2, method + "Response").FromString(packed)


def infer_request(case: Case) -> Any:
    """For a case of FP32 tensors."""
    request = service_pb2.ModelInferRequest(model_name=case.model.name)
    for name, tensor in case.exchanges[0].inputs.items():
        request.inputs.add(name=name, datatype="FP32", shape=tensor.shape)
        request.raw_input_contents.append(tensor.tobytes())
    return request


def check_output(case: Case, raw: bytes, peer: str) -> None:
    expected = case.exchanges[0].expected
    if len(raw) != expected.nbytes or not np.allclose(
        np.frombuffer(raw, np.float32), expected.ravel(), rtol=1e-3, atol=1e-5
    ):
        raise BenchError(f"{peer}'s answer is not ONNX Runtime's")


def verify(server: Server, port: int, case: Case) -> None:
    response = call(port, "ModelInfer", infer_request(case))
    check_output(case, response.raw_output_contents[0], server.name)


def successes(server: Server, model: str) -> int:
    stats = server.ask(Request(f"/v2/models/{model}/stats")).body.decode()
    return int(re.findall(r'"success":\{"count":(\d+)', stats)[0])


@dataclass
class Load:
    """Each turn sends a number of calls, judged by the turn before. With a duration, h2load would
    abandon the last ones, and Triton does not survive that."""

    server: Server
    port: int
    request: Any
    connections: int
    in_flight: int
    per_second: float = 0

    def measure(self, seconds: int) -> Figures:
        if not self.per_second:
            self.send(200 * self.in_flight)
        return self.send(max(round(self.per_second * seconds), self.in_flight))

    def send(self, count: int) -> Figures:
        """h2load reads no gRPC status, so the server must have counted as many successes."""
        server, message = self.server, self.request.SerializeToString()
        with TemporaryDirectory() as folder:
            Path(folder, "body").write_bytes(struct.pack(">BI", 0, len(message)) + message)
            arguments = [
                f"--clients={self.connections}",
                f"--max-concurrent-streams={self.in_flight // self.connections}",
                *(f"--requests={count}", f"--data={folder}/body", f"--log-file={folder}/log"),
                *("--header=content-type: application/grpc", "--header=te: trailers"),
                f"http://{HOST}:{self.port}{SERVICE}ModelInfer",
            ]
            counted = successes(server, self.request.model_name)
            before = server.cpu_seconds(), cpu_seconds_of_clients()
            said = run_client("h2load", arguments, 0)
            cpu, client = server.cpu_seconds() - before[0], cpu_seconds_of_clients() - before[1]
            counted = successes(server, self.request.model_name) - counted
            p50, p99 = np.percentile(np.loadtxt(f"{folder}/log", usecols=2), [50, 99]) / 1e3
        if counted != count:
            raise BenchError(f"{server.name} ran {counted} of {count} calls")
        self.per_second = float(re.findall(r"finished in \S+, ([\d.]+) req/s", said)[0])
        return Figures(self.per_second, p50, p99, cpu * 1e3 / count, client * 1e3 / count, count)
