"""On every provider, each request of tests/data/requests.json gets the answer recorded there."""

from collections.abc import Iterator

import pytest

from harness.cases import CASES, cases, check_bad_request, check_good_request
from harness.places import MODELS
from harness.process import Server
from harness.protocol import Json
from harness.providers import Provider


@pytest.fixture(scope="module")
def served(provider: Provider) -> Iterator[Server]:
    models = {case["model"] for case in CASES} - provider.limits.keys()
    with provider.serving(*(MODELS / model for model in sorted(models))) as server:
        yield server


@pytest.fixture(autouse=True)
def within_limits(provider: Provider, case: Json) -> None:
    if limit := provider.limits.get(case["model"]):
        pytest.xfail(limit)


@pytest.mark.parametrize("case", cases(200))
def test_good_request(served: Server, case: Json) -> None:
    check_good_request(served, case)


@pytest.mark.parametrize("case", cases(400))
def test_bad_request(served: Server, provider: Provider, case: Json) -> None:
    if case.get("cpu_only") and not provider.computes_on_cpu:
        pytest.skip("only the CPU provider checks this")
    check_bad_request(served, case)
