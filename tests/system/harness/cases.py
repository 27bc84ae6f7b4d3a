"""The requests of tests/data/requests.json, and the answers recorded there."""

import json
from typing import Any

import numpy as np
import pytest

from harness.client import Client
from harness.places import DATA, is_sanitized
from harness.protocol import DTYPES, Json, Request, strict_json

CASES = json.loads((DATA / "requests.json").read_text())


def cases(status: int) -> list[Any]:
    return [pytest.param(case, id=case["name"]) for case in CASES if case["status"] == status]


def check_tensor(got: Json, wanted: Json, tolerance: float) -> None:
    datatype = wanted["datatype"]
    assert got["shape"] == wanted["shape"]
    assert got["datatype"] == datatype.replace("SEQUENCE", "BYTES")

    if datatype == "SEQUENCE":
        for text, element in zip(got["data"], wanted["data"], strict=True):
            if "datatype" in element:
                check_tensor(strict_json(text), element, tolerance)
            else:
                assert strict_json(text) == pytest.approx(element, abs=tolerance)
    elif datatype.startswith("FP"):
        rounded, expected = (np.array(t["data"], DTYPES[datatype]) for t in (got, wanted))
        np.testing.assert_allclose(rounded, expected, rtol=0, atol=tolerance, strict=True)
    else:
        # As text, because in Python 1 equals both True and 1.0.
        assert repr(got["data"]) == repr(wanted["data"])


def check_good_request(server: Client, case: Json) -> None:
    answer = server.infer(case["model"], Request(case["request"].encode())).json()

    assert (answer["model_name"], answer["model_version"]) == (case["model"], "1")
    assert answer.get("id") == json.loads(case["request"].encode()).get("id")
    assert [output["name"] for output in answer["outputs"]] == list(case["outputs"])
    for output in answer["outputs"]:
        check_tensor(output, case["outputs"][output["name"]], case.get("tolerance", 0))


def check_bad_request(server: Client, case: Json) -> None:
    if case["name"] == "allocate_too_much" and is_sanitized():
        pytest.skip("a sanitizer's operator new aborts where the real one throws")

    reply = server.infer(case["model"], Request(case["request"].encode()))

    message = reply.error(400, *case["error_mentions"])
    assert ".cc:" not in message, "ONNX Runtime's source locations mean nothing to a client"
