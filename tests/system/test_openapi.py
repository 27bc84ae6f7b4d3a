"""/openapi.json, held against the table of routes and against what the server really answers."""

import os
import re
from collections.abc import Iterator
from typing import Any

import pytest
import schemathesis
from hypothesis import HealthCheck, Phase, given, settings, strategies
from schemathesis.specs.openapi import checks

from harness.bar_text import write_recognizer
from harness.places import EXAMPLES, IMAGES, ROOT, is_sanitized
from harness.process import Server, serving
from harness.protocol import strict_json
from harness.showroom import write_showroom
from harness.text_models import write_one_for_each_task

SPEC = strict_json((ROOT / "server/api/page/openapi.json").read_bytes())
OPERATIONS = sorted(
    (method.upper(), path) for path, item in SPEC["paths"].items() for method in item
)
CHECKS: list[Any] = [
    checks.status_code_conformance,
    checks.content_type_conformance,
    checks.response_headers_conformance,
    checks.response_schema_conformance,
]
EXAMPLES_EACH = int(os.environ.get("FUZZ_EXAMPLES", 6))
MODEL_FOR = {
    "infer": "digits",
    "classify": "classifier",
    "detect": "detector",
    "embed": "embedder",
    "entities": "tagger",
    "rerank": "reranker",
    "depth": "depth",
    "ocr": "reader",
    "transform": "negative",
    "load": "adder",
    "unload": "adder",
}
JSON_BODIES = {
    "Records": {"instances": [[0.5] * 3 * 64 * 64]},
    "Text": {"text": ["Ada sat", "a cat"]},
    "Documents": {"query": "cat", "documents": ["a dog", {"text": "a cat"}]},
}

release_only = pytest.mark.skipif(is_sanitized(), reason="the release build is enough")


def route_table() -> dict[tuple[str, str], str]:
    """The rest of each row of route.c, by its method and path."""
    source = (ROOT / "server/api/route.c").read_text().replace('" MODEL', '" "{model}"')
    table = source.replace('" "', "").partition("routes[] = {")[2].partition("\n};")[0]
    rows = re.findall(r'\{"([A-Z]+)",\s*"([^"]+)",([^}]*)\}', table)
    assert len(rows) == table.count("handle_")
    routes = {(method, path): rest for method, path, rest in rows}
    return routes | {
        (method, path.replace("{model}", "{model}/versions/{version}")): rest
        for (method, path), rest in routes.items()
        if path.startswith(("/v1/models/", "/v2/models/"))
    }


def test_it_is_served(server: Server) -> None:
    assert server.get("/openapi.json").json() == SPEC


def test_it_has_every_route_and_no_other() -> None:
    assert sorted(route_table()) == OPERATIONS


def test_the_manual_has_every_route() -> None:
    """After a route, the table gives others of its kind by their paths, or by their last words."""
    listed = set()
    for cell in re.findall(r"^\| (`.*?) \| ", (ROOT / "docs/api.md").read_text(), re.M):
        method = path = ""
        for named, part in re.findall(r"`(GET |POST |)([^`]+)`", cell):
            method = named.strip() or method
            path = part if "/" in part or part == "M" else f"{path.rpartition('/')[0]}/{part}"
            pattern = re.sub("^M", "/v2/models/NAME[/versions/N]", path).replace("]", ")?")
            pattern = re.sub("NAME|FILE|N", "{[a-z]+}", pattern.replace("[", "("))
            listed.add(f"{method or '[A-Z]+'} {pattern.replace('...', '.+')}")

    routes = [" ".join(operation) for operation in OPERATIONS]
    assert [route for route in routes if not re.fullmatch("|".join(listed), route)] == []


def test_it_knows_which_routes_need_no_key() -> None:
    for (method, path), rest in route_table().items():
        is_public = "IS_PUBLIC" in rest or "IS_PROBE" in rest
        assert (SPEC["paths"][path][method.lower()].get("security") == []) == is_public, path


@pytest.fixture(scope="module")
def showroom(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Server]:
    folder = write_showroom(tmp_path_factory.mktemp("showroom"))
    write_one_for_each_task(folder)
    write_recognizer(folder / "reader")
    control = ["--model-control-mode", "explicit", "--load-model", "*"]
    with serving(folder, *control, "--default-model", "luma_nchw") as server:
        yield server


@pytest.fixture(scope="module")
def schema() -> Any:
    return schemathesis.openapi.from_dict(SPEC)


def working_parts(path: str) -> dict[str, Any]:
    """What makes a request to the path succeed, as arguments of a schemathesis case."""
    action = path.rpartition("/")[2]
    names = {"model": MODEL_FOR.get(action, "luma_nchw"), "version": "1", "file": "main.js"}
    names["region"] = "frames"
    body = EXAMPLES / "digit.json" if action == "infer" else IMAGES / "reference.png"
    parts: dict[str, Any] = {
        "path_parameters": {k: v for k, v in names.items() if f"{{{k}}}" in path}
    }
    described = SPEC["paths"][path].get("post", {}).get("requestBody", {})
    own = described.get("content", {}).get("application/json", {}).get("example")
    if example := own or JSON_BODIES.get(described.get("$ref", "").rpartition("/")[2]):
        parts |= {"body": example, "media_type": "application/json"}
    elif "$ref" in described:
        parts |= {"body": body.read_bytes(), "media_type": "application/octet-stream"}
    return parts


def checked_status(case: Any, server: Server) -> int:
    response = case.call(base_url=server.url)
    assert response.status_code != 500, response.text
    case.validate_response(response, checks=CHECKS)
    return int(response.status_code)


@release_only
def test_it_is_valid_openapi(schema: Any) -> None:
    schema.validate()
    assert schema.specification.version.startswith("3.1")


@release_only
def test_each_success_is_as_described(schema: Any, showroom: Server) -> None:
    # The showroom's broken model keeps it unready.
    refusals = {("GET", probe): 503 for probe in ("/v2/health/ready", "/ping", "/health")}
    # And it has several text models.
    refusals["GET", "/api/remove"] = refusals["GET", "/info"] = 400
    # Shared memory is off. test_shared_memory.py has its successes.
    refusals |= {(method, path): 400 for method, path in OPERATIONS if "/v2/systemshared" in path}
    refusals["POST", "/v2/cudasharedmemory/region/{region}/register"] = 400
    refusals["GET", "/v2/cudasharedmemory/region/{region}/status"] = 404
    for method, path in OPERATIONS:
        parts = working_parts(path)
        if method == "GET":
            parts = {"path_parameters": parts["path_parameters"]}
        status = checked_status(schema[path][method].Case(**parts), showroom)
        assert status == refusals.get((method, path), 200), (method, path)


@release_only
@pytest.mark.parametrize("text", ["a cat", ["a cat", "the " * 600]])
@pytest.mark.parametrize(("task", "model"), [("embed", "embedder"), ("classify", "classifier")])
def test_so_is_text_on_a_route_for_photos(
    schema: Any, showroom: Server, task: str, model: str, text: object
) -> None:
    case = schema[f"/v2/models/{{model}}/{task}"]["POST"].Case(
        path_parameters={"model": f"text_{model}"},
        body={"text": text},
        media_type="application/json",
    )
    assert checked_status(case, showroom) == 200


@release_only
@pytest.mark.parametrize(("method", "path"), OPERATIONS)
def test_no_request_gets_a_500_or_an_undescribed_reply(
    schema: Any, showroom: Server, method: str, path: str
) -> None:
    operation = schema[path][method]
    working = working_parts(path)
    # Made-up names and photos alone would never get past a 404 or a 415.
    kept_parts = [[], ["path_parameters"], *([list(working)] if method == "POST" else [])]
    modes = [operation.as_strategy(generation_mode=mode) for mode in schemathesis.GenerationMode]

    @settings(
        max_examples=EXAMPLES_EACH,
        derandomize=True,
        deadline=None,
        phases=[Phase.generate],
        suppress_health_check=list(HealthCheck),
    )
    @given(strategies.one_of(modes))
    def attempt(case: Any) -> None:
        for kept in kept_parts:
            for name in kept:
                setattr(case, name, working[name])
            checked_status(case, showroom)

    attempt()
