"""Sequences over gRPC, where a stream sends steps without waiting for their replies."""

import csv
import subprocess
from collections.abc import Iterator
from pathlib import Path
from queue import SimpleQueue
from typing import Any

import numpy as np
import pytest

from harness.ensembles import step, write_ensemble
from harness.models import write_folder
from harness.places import program
from harness.process import Server, serving
from harness.protocol import int64
from harness.rpc import (
    GRPC,
    Channel,
    Code,
    grpc,
    grpc_address,
    infer_request,
    output_of,
    refused,
    triton,
)
from harness.sequences import digit, marks, write_tally
from harness.waiting import PATIENCE, wait_for

HIGHEST = """(int64[n,m] input0) => (int64[n,1] output0) {
    output0 = ReduceMax<axes = [1]>(input0)
}"""


@pytest.fixture(scope="module")
def server(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Server]:
    root = tmp_path_factory.mktemp("sequences")
    write_tally(root / "tally")
    write_folder(root / "highest", HIGHEST, {"instances": 2})
    write_ensemble(
        root / "chain",
        step("highest", "digit", "one"),
        step("tally", {"digit": "one"}, {"total": "total"}),
        inputs={"digit": "INT64 [-1]"},
        outputs={"total": "INT64 [1]"},
        more="max_batch_size: 8",
    )
    with serving(root, "--drain-timeout", "200ms", *GRPC) as shared:
        yield shared


def tally_step(sequence: object, value: int, flags: str = "") -> Any:
    return infer_request("tally", {"digit": int64([[value]])}, **marks(sequence, flags))


def test_tritons_client_streams_many_sequences_at_once(server: Server) -> None:
    """Each id is used twice over, and one step of each fails."""
    ids, replies = [1, 2**63 - 1, "a", "b"], SimpleQueue[Any]()
    values = [1, 2, 10, 3, 4, 5, 6]
    with triton.InferenceServerClient(grpc_address(server)) as client:
        client.start_stream(lambda result, error: replies.put(error or result))
        for n, value in enumerate(values):
            for each in ids:
                tensor = triton.InferInput("digit", [1, 1], "INT64")
                tensor.set_data_from_numpy(int64([[value]]))
                flags = {"sequence_start": n in (0, 4), "sequence_end": n in (3, 5)}
                client.async_stream_infer("tally", [tensor], sequence_id=each, **flags)
        for expected in 1, 12, "bounds", 123, 4, 45, "START flag":
            for reply in [replies.get(timeout=PATIENCE) for _ in ids]:
                if isinstance(expected, str):
                    assert expected in reply.message()
                else:
                    assert reply.as_numpy("total").item() == expected


@pytest.mark.parametrize("compression", [grpc.Compression.NoCompression, grpc.Compression.Gzip])
def test_a_small_step_never_overtakes_a_large_one(server: Server, compression: Any) -> None:
    def request(n: int) -> Any:
        inputs = {"digit": np.full((1, 1 if n % 2 else 50_000), n, np.int64)}
        flags = "start" * (n == 0) + "end" * (n == 9)
        return infer_request("chain", inputs, typed=True, **marks(3, flags))

    with Channel(server) as rpc:
        replies = rpc.ModelStreamInfer(
            iter([request(n) for n in range(10)]), compression=compression
        )
        totals = [output_of(reply.infer_response).item() for reply in replies]
    assert totals == [int("0123456789"[: n + 1]) for n in range(10)]


def test_both_protocols_share_a_sequence_by_all_its_bits(server: Server) -> None:
    with Channel(server) as rpc:
        assert output_of(rpc.ModelInfer(tally_step(-1, 1, "start"))).item() == 1
        assert server.infer("tally", digit(2**64 - 1, 2)).output().item() == 12
        last = tally_step(0, 3, "end")
        last.parameters["sequence_id"].uint64_param = 2**64 - 1
        assert output_of(rpc.ModelInfer(last)).item() == 123
        with refused(Code.INVALID_ARGUMENT, "START flag"):
            rpc.ModelInfer(last)


def test_a_stream_that_is_cancelled_in_a_step_ends_the_sequence(server: Server) -> None:
    def failures() -> float:
        return server.metrics().total("inferd_sequences_ended_total", reason="failed")

    before, requests = failures(), SimpleQueue[Any]()
    with Channel(server) as rpc:
        replies = rpc.ModelStreamInfer(iter(requests.get, None))
        requests.put(tally_step(4, 1, "start"))
        assert output_of(next(replies).infer_response).item() == 1
        with server.paused():
            requests.put(tally_step(4, 2))
            requests.put(tally_step(4, 3))
            wait_for(lambda: server.metrics().total("inferd_queue_length") > 0, "a step to wait")
            replies.cancel()
            wait_for(lambda: failures() > before, "the sequence to end")
        requests.put(None)
        with refused(Code.INVALID_ARGUMENT, "START flag"):
            rpc.ModelInfer(tally_step(4, 4))


@pytest.mark.clients
@pytest.mark.parametrize("protocol", ["http", "grpc", "grpc --streaming"])
def test_perf_analyzer_runs_sequences(server: Server, tmp_path: Path, protocol: str) -> None:
    address = server.address if protocol == "http" else grpc_address(server)
    report, before = tmp_path / "report.csv", server.stats("tally")["inference_stats"]["fail"]
    options = f"""-m tally -u {address} -i {protocol} -f {report} --input-data zero
        --sequence-length 10 --concurrency-range 4 --measurement-interval 200
        --stability-percentage 999"""
    result = subprocess.run(
        [program("perf_analyzer"), *options.split()],
        capture_output=True,
        text=True,
        timeout=PATIENCE,
    )
    assert result.returncode == 0, result.stdout + result.stderr
    [row] = csv.DictReader(report.read_text().splitlines())
    assert float(row["Inferences/Second"]) > 0
    assert "Sequence count" in result.stdout
    assert server.stats("tally")["inference_stats"]["fail"] == before
