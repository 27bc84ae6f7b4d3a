"""Other projects' gRPC clients, unchanged."""

import asyncio
import csv
import json
from collections.abc import AsyncIterator, Iterator
from pathlib import Path
from queue import SimpleQueue
from typing import Any

import numpy as np
import pytest
from tritonclient.utils import InferenceServerException

from harness import tools
from harness.places import EXAMPLES, MODELS, ROOT
from harness.process import Server, serving
from harness.protocol import fp32
from harness.rpc import GRPC, grpc_address, triton, triton_aio
from harness.waiting import PATIENCE

MATRIX = fp32([[1.5, -2, 3], [4, 5, 6]])


@pytest.fixture(scope="module")
def served() -> Iterator[Server]:
    with serving(MODELS / "identity_matrix", EXAMPLES / "models/digits", *GRPC) as server:
        yield server


def matrix_input(name: str = "input0", addend: int = 0) -> list[Any]:
    return [triton.InferInput(name, MATRIX.shape, "FP32").set_data_from_numpy(MATRIX + addend)]


def test_tritonclient(served: Server) -> None:
    with triton.InferenceServerClient(grpc_address(served)) as client:
        assert client.is_server_live() and client.is_server_ready()
        assert client.is_model_ready("digits") and not client.is_model_ready("absent")
        assert client.get_model_config("digits", as_json=True)["config"]["max_batch_size"] > 0
        client.unregister_cuda_shared_memory()
        assert not client.get_cuda_shared_memory_status().regions

        for how in None, "gzip", "deflate":
            result = client.infer(
                "identity_matrix",
                matrix_input(),
                request_id="7",
                priority=1,
                timeout=10**8,
                parameters={"mine": 0.5},
                compression_algorithm=how,
            )
            assert result.as_numpy("output0").tolist() == MATRIX.tolist()
            assert result.get_response().id == "7"
        with pytest.raises(InferenceServerException, match=r"INVALID_ARGUMENT.*stray"):
            client.infer("identity_matrix", matrix_input("stray"))


def test_tritonclient_with_callbacks_and_a_stream(served: Server) -> None:
    answers: SimpleQueue[Any] = SimpleQueue()

    def take(result: Any, error: Any) -> None:
        answers.put(error or result.as_numpy("output0")[0, 0])

    with triton.InferenceServerClient(grpc_address(served)) as client:
        for n in range(20):
            client.async_infer("identity_matrix", matrix_input(addend=n), take)
        assert {answers.get(timeout=PATIENCE) for _ in range(20)} == {1.5 + n for n in range(20)}

        client.start_stream(take)
        client.async_stream_infer("identity_matrix", matrix_input("stray"))
        for n in range(20):
            client.async_stream_infer(
                "identity_matrix", matrix_input(addend=n), enable_empty_final_response=True
            )
        client.stop_stream()
    assert "stray" in str(answers.get_nowait())
    assert [answers.get_nowait() for _ in range(20)] == [1.5 + n for n in range(20)]


def test_tritonclient_with_asyncio(served: Server) -> None:
    async def requests() -> AsyncIterator[dict[str, Any]]:
        for n in range(5):
            yield {"model_name": "identity_matrix", "inputs": matrix_input(addend=n)}

    async def converse() -> None:
        async with triton_aio.InferenceServerClient(grpc_address(served)) as client:
            results = await asyncio.gather(*[client.infer(**r) async for r in requests()])
            streamed = [result async for result, _ in client.stream_infer(requests())]
        for answers in results, streamed:
            assert [a.as_numpy("output0")[0, 0] for a in answers] == [1.5 + n for n in range(5)]

    asyncio.run(converse())


@pytest.mark.parametrize("raw", [False, True], ids=["typed", "raw"])
def test_kserve(served: Server, raw: bool) -> None:
    import kserve  # takes seconds, which other tests should not pay

    tensor = kserve.InferInput("input0", list(MATRIX.shape), "FP32")
    tensor.set_data_from_numpy(MATRIX, binary_data=raw)

    async def converse() -> None:
        client = kserve.InferenceGRPCClient(grpc_address(served))
        assert await client.is_server_live() and await client.is_server_ready()
        assert await client.is_model_ready("identity_matrix")
        response = await client.infer(kserve.InferRequest("identity_matrix", [tensor]))
        np.testing.assert_array_equal(response.outputs[0].as_numpy(), MATRIX)
        await client.close()

    asyncio.run(converse())


@tools.once
@pytest.mark.parametrize("mode", ["--async", "--streaming"])
def test_perf_analyzer(served: Server, tmp_path: Path, mode: str) -> None:
    report = tmp_path / "report.csv"
    brief = ["--measurement-interval", "200", "--stability-percentage", "999"]
    target = ["-i", "grpc", "-u", grpc_address(served), "-m", "digits", "-b", 4]
    tools.output_of("perf_analyzer", *target, mode, "-f", report, *brief)
    [row] = csv.DictReader(report.read_text().splitlines())
    assert float(row["Inferences/Second"]) > 0


def test_grpcurl_with_the_projects_own_protos(served: Server) -> None:
    def call(proto: str, method: str, request: object) -> Any:
        folders = ["-import-path", ROOT / "server/grpc", "-import-path", ROOT / "config"]
        options = ["-plaintext", "-proto", proto, "-d", json.dumps(request)]
        return json.loads(
            tools.output_of("grpcurl", *folders, *options, grpc_address(served), method)
        )

    tensor = {"name": "input0", "datatype": "FP32", "shape": [1, 1]}
    request = {
        "model_name": "identity_matrix",
        "inputs": [tensor | {"contents": {"fp32_contents": [1]}}],
    }
    answer = call("inference.proto", "inference.GRPCInferenceService/ModelInfer", request)
    assert answer["rawOutputContents"] == ["AACAPw=="]
    assert call("health.proto", "grpc.health.v1.Health/Check", {}) == {"status": "SERVING"}
