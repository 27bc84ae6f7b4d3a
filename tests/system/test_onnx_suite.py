"""ONNX's conformance cases lose nothing on their way through inferd and Triton's own client."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import pytest
import tritonclient.http as triton
from numpy.typing import NDArray
from tritonclient.utils import np_to_triton_dtype

from harness.places import DATA
from harness.process import serving

SUITE = Path("/usr/share/libonnx-testdata/data")
CASES = (DATA / "onnx-suite.txt").read_text().split()


def model_name(case: str) -> str:
    return case.replace("/", "-")


@pytest.fixture(scope="module")
def client(tmp_path_factory: pytest.TempPathFactory) -> Iterator[triton.InferenceServerClient]:
    if not SUITE.exists():
        pytest.skip("Debian's libonnx-testdata is not installed")
    repository = tmp_path_factory.mktemp("suite")
    for case in CASES:
        (repository / f"{model_name(case)}.onnx").symlink_to(SUITE / case / "model.onnx")
    with serving(repository) as server, triton.InferenceServerClient(server.address) as client:
        yield client


def read_tensors(folder: Path, kind: str, names: list[str]) -> dict[str, NDArray[Any]]:
    files = {name: folder / f"{kind}_{place}.pb" for place, name in enumerate(names)}
    return {name: onnx.numpy_helper.to_array(onnx.load_tensor(f)) for name, f in files.items()}


def as_input(name: str, array: NDArray[Any], binary: bool) -> triton.InferInput:
    tensor = triton.InferInput(name, list(array.shape), np_to_triton_dtype(array.dtype))
    return tensor.set_data_from_numpy(array, binary_data=binary)


def check_output(got: NDArray[Any], wanted: NDArray[Any]) -> None:
    assert (got.dtype, got.shape) == (wanted.dtype, wanted.shape)
    if wanted.dtype.kind == "f":
        np.testing.assert_allclose(got, wanted, rtol=1e-3, atol=1e-7)
    else:
        texts = [item.decode() if isinstance(item, bytes) else item for item in got.flat]
        assert texts == list(wanted.flat)


@pytest.mark.parametrize("case", CASES)
def test_case_in_binary_and_in_json(client: triton.InferenceServerClient, case: str) -> None:
    graph = onnx.load(SUITE / case / "model.onnx").graph
    weights = {initializer.name for initializer in graph.initializer}
    data = SUITE / case / "test_data_set_0"
    inputs = read_tensors(data, "input", [i.name for i in graph.input if i.name not in weights])
    outputs = read_tensors(data, "output", [output.name for output in graph.output])

    for binary in (True, False):
        result = client.infer(
            model_name(case),
            [as_input(name, array, binary) for name, array in inputs.items()],
            outputs=[triton.InferRequestedOutput(name, binary_data=binary) for name in outputs],
        )
        for name, wanted in outputs.items():
            check_output(result.as_numpy(name), wanted)
