"""Other projects' clients work unmodified."""

import asyncio
import csv
import subprocess
from collections.abc import Iterator
from pathlib import Path

import pytest
import tritonclient.http as triton
from tritonclient.utils import InferenceServerException

from harness.places import program
from harness.process import Server
from harness.protocol import fp32
from harness.waiting import PATIENCE

MATRIX = fp32([[1.5, -2, 3], [4, 5, 6]])


@pytest.fixture
def client(server: Server) -> Iterator[triton.InferenceServerClient]:
    with triton.InferenceServerClient(server.address) as opened:
        yield opened


def matrix_input(name: str = "input0") -> list[triton.InferInput]:
    return [triton.InferInput(name, MATRIX.shape, "FP32").set_data_from_numpy(MATRIX)]


def test_tritonclient_reads_health_and_descriptions(client: triton.InferenceServerClient) -> None:
    assert client.is_server_live()
    assert client.is_server_ready()
    assert client.is_model_ready("digits", "1")
    assert not client.is_model_ready("absent")
    assert client.get_server_metadata()["name"] == "inferd"
    assert client.get_model_metadata("digits")["name"] == "digits"
    assert client.get_model_config("digits")["name"] == "digits"
    assert client.get_inference_statistics("digits")["model_stats"][0]["name"] == "digits"
    assert "digits" in [entry["name"] for entry in client.get_model_repository_index()]


@pytest.mark.parametrize("compression", [None, "gzip", "deflate"])
def test_tritonclient_infers(client: triton.InferenceServerClient, compression: str | None) -> None:
    result = client.infer(
        "identity_matrix",
        matrix_input(),
        model_version="1",
        request_id="seven",
        request_compression_algorithm=compression,
        response_compression_algorithm=compression,
    )
    assert result.as_numpy("output0").tolist() == MATRIX.tolist()
    assert result.get_response()["id"] == "seven"


def test_tritonclient_shows_the_cause_of_an_error(client: triton.InferenceServerClient) -> None:
    with pytest.raises(InferenceServerException, match="stray"):
        client.infer("identity_matrix", matrix_input("stray"))


@pytest.mark.parametrize("binary", [False, True], ids=["json", "binary"])
def test_kserve_rest_client(server: Server, binary: bool) -> None:
    import kserve  # takes seconds, which other tests should not pay

    def request(name: str) -> kserve.InferRequest:
        tensor = kserve.InferInput(name, list(MATRIX.shape), "FP32")
        tensor.set_data_from_numpy(MATRIX, binary_data=binary)
        return kserve.InferRequest(
            "identity_matrix", [tensor], parameters={"binary_data_output": binary}
        )

    async def converse() -> None:
        client = kserve.InferenceRESTClient(kserve.RESTConfig(protocol="v2"))
        assert await client.is_server_live(server.url)
        assert await client.is_server_ready(server.url)
        assert await client.is_model_ready(server.url, "identity_matrix")

        response = await client.infer(server.url, request("input0"), "identity_matrix")
        assert response.outputs[0].as_numpy().tolist() == MATRIX.tolist()
        with pytest.raises(Exception, match="stray"):
            await client.infer(server.url, request("stray"), "identity_matrix")
        await client.close()

    asyncio.run(converse())


@pytest.mark.parametrize(
    "options",
    [
        "-m digits -b 4 --concurrency-range 2",
        "-m identity_fp32 --shape input0:16 --async --concurrency-range 2",
    ],
    ids=["batch", "async"],
)
def test_perf_analyzer(server: Server, tmp_path: Path, options: str) -> None:
    report = tmp_path / "report.csv"
    brief = ["--measurement-interval", "200", "--stability-percentage", "999"]
    subprocess.run(
        [program("perf_analyzer"), "-u", server.address, "-f", report, *brief, *options.split()],
        check=True,
        timeout=PATIENCE,
    )
    [row] = csv.DictReader(report.read_text().splitlines())
    assert float(row["Inferences/Second"]) > 0
