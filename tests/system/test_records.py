"""Rows of a table, at :predict and /invocations, against scikit-learn's own answers."""

import asyncio
import json
import random
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import pytest
from kserve import InferenceRESTClient
from skl2onnx import to_onnx
from skl2onnx.common.data_types import StringTensorType
from sklearn.compose import ColumnTransformer
from sklearn.ensemble import GradientBoostingRegressor, RandomForestClassifier
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from harness.models import write_folder
from harness.process import Serve, Server, run, serving
from harness.protocol import Json, Request, describe, fp32, framed
from harness.tables import (
    MEASURES,
    check_classes,
    install,
    people,
    predict,
    records,
    request_of,
)
from harness.waiting import wait_for

FRAME, CLASSES = people()
NAMES = np.array(["low", "mid", "high"])[CLASSES]
MATRIX = people(gaps=False)[0][MEASURES].to_numpy()
ROWS = records(FRAME)
TEXTS = ["GOOD and Great", "awful, BAD", "great fun", "bad and dull"]
OPSETS = {"": 18, "ai.onnx.ml": 3}

PREPARING = [
    ("imputed", make_pipeline(SimpleImputer(), StandardScaler()), ["age (years)"]),
    ("scaled", StandardScaler(), ["income", "1st score"]),
    ("coded", OneHotEncoder(handle_unknown="ignore"), ["home.city"]),
    ("counted", OneHotEncoder(), ["größe °"]),
]
PIPELINE = make_pipeline(ColumnTransformer(PREPARING), LogisticRegression()).fit(FRAME, NAMES)
FOREST = RandomForestClassifier(5, random_state=0).fit(MATRIX, CLASSES)
BOOSTING = GradientBoostingRegressor(n_estimators=5).fit(MATRIX, CLASSES)
LINEAR = LinearRegression().fit(MATRIX, CLASSES)
WORDS = make_pipeline(TfidfVectorizer(), LogisticRegression()).fit(TEXTS, [1, 0, 1, 0])

GRAPHS = {
    "pair": "(float[n,2] a, int64[n] b) => (float[n,2] x, int64[n] y) "
    "{ x = Identity(a) y = Identity(b) }",
    "cube": "(float[n,2,k] a) => (float[n,2,k] x) { x = Identity(a) }",
    "single": "(float[1,2] a) => (float[1,2] x) { x = Identity(a) }",
    "total": "(float[n,2] a) => (float x) { x = ReduceSum<keepdims = 0>(a) }",
    "largest": "(float[n,2] a) => (int64[n] x) { x = ArgMax<axis = 1, keepdims = 0>(a) }",
    "dropping": "(float[n,2] a, float[n,1] b) => (int64[n] x) "
    "{ x = ArgMax<axis = 1, keepdims = 0>(a) }",
    # As LightGBM's exporter declares its labels.
    "one_label": "(float[n,3] a) => (int64[1] label, float[n,3] scores) "
    "{ label = ArgMax<axis = 1, keepdims = 0>(a) scores = Softmax(a) }",
}
STRINGS = "(string[n,2] a) => (string[n,2] x) { x = Identity(a) }"


@pytest.fixture(scope="module")
def folder(tmp_path_factory: pytest.TempPathFactory) -> Path:
    root = tmp_path_factory.mktemp("tables")
    install(root / "people", to_onnx(PIPELINE, FRAME[:1], target_opset=OPSETS))
    forest = to_onnx(FOREST, MATRIX[:1], target_opset=OPSETS, options={"zipmap": False})
    install(root / "forest", forest, columns=MEASURES)
    install(root / "unnamed", to_onnx(FOREST, MATRIX[:1], target_opset=OPSETS))
    install(root / "boosting", to_onnx(BOOSTING, MATRIX[:1], target_opset=OPSETS), columns=MEASURES)
    install(root / "linear", to_onnx(LINEAR, MATRIX[:1], target_opset=OPSETS), columns=MEASURES)
    steps = ColumnTransformer([("imputed", SimpleImputer(), [0])], remainder="passthrough")
    partly = make_pipeline(steps, StandardScaler(), LogisticRegression()).fit(MATRIX, CLASSES > 0)
    for name, zipmap in [("partly", False), ("partly_zipped", True)]:
        graph = to_onnx(partly, MATRIX[:1], target_opset=OPSETS, options={"zipmap": zipmap})
        install(root / name, graph, columns=MEASURES)
    text = [("text", StringTensorType([None, 1]))]
    install(root / "words", to_onnx(WORDS, initial_types=text, target_opset=OPSETS))
    for name, graph in GRAPHS.items():
        write_folder(root / name, graph)
    write_folder(root / "strings", STRINGS, {"table": {"columns": ["p", "q"], "missing_text": "?"}})
    for locale in ("en_US.UTF-8", "xx_XX.UTF-8"):
        graph = f"""<ir_version: 8, opset_import: ["": 17]> g (string[n] a) => (string[n] x) {{
            x = StringNormalizer<case_change_action = "LOWER", locale = "{locale}">(a) }}"""
        install(root / locale[:2], onnx.parser.parse_model(graph))
    return root


@pytest.fixture(scope="module")
def tables(folder: Path) -> Iterator[Server]:
    with serving(folder, "--default-model", "people") as server:
        yield server


def predictions(server: Server, model: str, body: object) -> Any:
    return predict(server, model, body).json()["predictions"]


def shuffled(rows: list[Json]) -> list[Json]:
    order = random.Random(0)
    return [dict(order.sample(list(row.items()), len(row))) for row in rows]


def test_a_pipeline_takes_columns_in_any_order_with_strings_and_nulls(tables: Server) -> None:
    assert ROWS[0]["age (years)"] is None
    check_classes(predictions(tables, "people", {"instances": shuffled(ROWS)}), PIPELINE, FRAME)


BACKWARDS = FRAME[FRAME.columns[::-1]]
SPLIT = BACKWARDS.to_dict(orient="split")
FRAMES = {
    "records": {"dataframe_records": shuffled(ROWS)},
    "split": {"dataframe_split": SPLIT, "params": {}},
    "split with its data first": {"dataframe_split": dict(reversed(SPLIT.items()))},
    "split with no names": {"dataframe_split": {"data": FRAME.to_numpy().tolist()}, "params": []},
    "csv": BACKWARDS.to_csv(index=False),
    "csv with an index": BACKWARDS.to_csv(),
    "csv as a spreadsheet saves it": "\ufeff" + FRAME.to_csv(index=False, lineterminator="\r\n"),
    "csv below an empty row": ",,,,\r\n\r\n" + FRAME.to_csv(index=False),
    "csv with no last newline": FRAME.to_csv(index=False, na_rep="NA").rstrip(),
    "csv with every value quoted": FRAME.to_csv(index=False, quoting=1) + "\n \t\n  ",
}


@pytest.mark.parametrize("body", FRAMES.values(), ids=FRAMES)
def test_mlflows_frames_get_an_object_for_each_row(tables: Server, body: object) -> None:
    reply = tables.post("/invocations", request_of(body))
    check_classes(reply.json()["predictions"], PIPELINE, FRAME)


@pytest.mark.parametrize("key", ["instances", "inputs"])
@pytest.mark.parametrize("data", [ROWS, FRAME.to_dict(orient="list")], ids=["rows", "columns"])
def test_mlflows_tensors_get_whole_outputs(tables: Server, key: str, data: object) -> None:
    outputs = tables.post("/invocations", request_of({key: data})).json()["predictions"]
    assert list(outputs) == ["output_label", "output_probability"]
    assert outputs["output_label"] == PIPELINE.predict(FRAME).tolist()


def test_a_matrix_takes_lists_or_named_columns(tables: Server) -> None:
    named = [dict(zip(MEASURES, row, strict=True)) for row in MATRIX.tolist()]
    by_input = [{"X": row} for row in MATRIX.tolist()]
    for model, rows in [
        ("forest", shuffled(named)),
        ("forest", MATRIX.tolist()),
        ("forest", by_input),
        ("unnamed", MATRIX.tolist()),
        ("unnamed", by_input),
    ]:
        check_classes(predictions(tables, model, {"instances": rows}), FOREST, MATRIX)


def test_a_frames_order_serves_where_nothing_names_the_columns(tables: Server) -> None:
    data = MATRIX.tolist()
    for names in (["a", "b", "c"], [0, 1, 2]):
        reply = predict(tables, "unnamed", {"dataframe_split": {"columns": names, "data": data}})
        check_classes(reply.json()["predictions"], FOREST, MATRIX)
        assert reply.headers["X-Ignored"] == ", ".join(map(str, names))


def test_an_only_output_is_named_only_for_mlflow(serve: Serve, folder: Path) -> None:
    server, data = serve(folder / "boosting"), MATRIX[:2].tolist()
    first, second = (pytest.approx(y, abs=1e-5) for y in BOOSTING.predict(MATRIX[:2]))

    def invoke(body: object) -> Any:
        return server.post("/invocations", request_of(body)).json()["predictions"]

    assert predictions(server, "boosting/versions/1", {"instances": data}) == [[first], [second]]
    assert predict(server, "boosting", {"inputs": data}).json() == {"outputs": [[first], [second]]}
    assert invoke({"inputs": data}) == {"variable": [[first], [second]]}
    assert invoke({"dataframe_split": {"data": data}}) == [
        {"variable": first},
        {"variable": second},
    ]
    assert server.get("/ping").status == server.get("/health").status == 200


def test_many_rows_come_back_in_order(tables: Server) -> None:
    many = np.tile(MATRIX, (200, 1))
    check_classes(predictions(tables, "forest", {"instances": many.tolist()}), FOREST, many)


def test_a_text_pipeline_needs_no_locale(tables: Server) -> None:
    for rows in (TEXTS, [[text] for text in TEXTS], [{"text": text} for text in TEXTS]):
        check_classes(predictions(tables, "words", {"instances": rows}), WORDS, TEXTS)
    for model in ("en", "xx"):
        assert predictions(tables, model, {"instances": ["ÉTÉ Ж I"]}) == ["été ж i"]


@pytest.mark.parametrize(
    ("model", "body", "answer"),
    [
        ("pair", {"instances": [[1, 2, 3]]}, {"predictions": [{"x": [1, 2], "y": 3}]}),
        ("pair", {"instances": [[[1, 2], 3]]}, {"predictions": [{"x": [1, 2], "y": 3}]}),
        ("pair", {"inputs": {"b": [3], "a": [[1, 2]]}}, {"outputs": {"x": [[1, 2]], "y": [3]}}),
        ("pair", "0,1,2\n+1.,.5,007\n", {"predictions": [{"x": [1, 0.5], "y": 7}]}),
        ("pair", {"instances": [[1, None, 3]]}, {"predictions": [{"x": [1, "NaN"], "y": 3}]}),
        ("dropping", {"instances": [{"a": [1, 2], "b": None}]}, {"predictions": [1]}),
        ("cube", {"instances": [[[1], [None]]]}, {"predictions": [[[1], ["NaN"]]]}),
        ("total", {"inputs": [[1, 2], [3, 4]]}, {"outputs": 10}),
        (
            "strings",
            {"instances": [{"q": {"b64": "w6k="}, "p": None}]},
            {"predictions": [["?", "é"]]},
        ),
        ("strings", 'p, q\na, "b, c"\nd, e', {"predictions": [["a", "b, c"], ["d", "e"]]}),
        ("strings", "p,q\na, b", {"predictions": [["a", " b"]]}),
        ("strings", "q, p\n,007\n", {"predictions": [["007", "?"]]}),
    ],
)
def test_any_model_takes_rows(tables: Server, model: str, body: object, answer: Json) -> None:
    assert predict(tables, model, body).json() == answer


def changed(**values: object) -> Json:
    """The third of three rows has these values; ... leaves one out."""
    names = {"city": "home.city", "size": "größe °"}
    row = ROWS[2] | {names.get(name, name): value for name, value in values.items()}
    return {"instances": [*ROWS[:2], {k: v for k, v in row.items() if v is not ...}]}


LINE = ",".join(MEASURES) + "\n1,2,3\n"
REFUSALS = [
    ("single", "0,1\n1,2\n,\n3,4\n", ["row 1 (from 0)", "only commas"]),
    ("people", FRAME[:0].to_csv(index=False) + ",,,,\r\n", ["row 0 (from 0)", "only commas", "NA"]),
    ("people", changed(income=...), ["row 2", "'income' is missing"]),
    ("people", changed(city=...), ["row 2", "'home.city' (input 'home_city') is missing"]),
    ("people", changed(income=..., Income=1), ["row 2", "is 'Income' meant"]),
    ("people", changed(income="12"), ["row 2", "'income'", "must be a number"]),
    ("people", changed(income=True), ["row 2", "'income'", "must be a number"]),
    ("people", changed(income=[1, 2]), ["row 2", "'income'", "one value"]),
    ("people", changed(income=1e39), ["row 2", "'income'", "out of range"]),
    ("people", changed(income=None), ["row 2", "'income'", "no imputer"]),
    ("partly", {"instances": [[None, 2, 3], [1, None, 3]]}, ["row 1", "'income'", "NaN"]),
    ("partly_zipped", {"instances": [[None, 2, 3], [1, 2, None]]}, ["row 1", "'1st score'", "NaN"]),
    ("people", changed(city=7), ["row 2", "'home.city' (input 'home_city')", "must be a string"]),
    ("people", changed(city=None), ["row 2", "'home_city'", "table.missing_text"]),
    ("people", changed(size=None), ["row 2", "'größe__'", "null"]),
    ("people", changed(size=1.5), ["row 2", "'größe__'", "whole"]),
    ("people", changed(size=99), ["ategory"]),
    ("people", changed(home_city="Oslo"), ["row 2", "'home_city') is given twice"]),
    ("people", {"instances": [[1, "Oslo"]]}, ["row 0", "takes 5", "'income'"]),
    ("people", {"instances": [3]}, ["row 0", "a list of values or an object"]),
    ("people", {"inputs": FRAME.to_dict(orient="list") | {"income": [1]}}, ["'income' has 1 row"]),
    ("linear", {"instances": [[1, 2, 3], [1, None, 3]]}, ["row 1", "'income'", "no imputer"]),
    ("largest", {"instances": [[1, None]]}, ["row 0", "no imputer"]),
    ("unnamed", {"instances": [{"a": 1, "b": 2, "c": 3}]}, ["table.columns"]),
    ("unnamed", {"instances": [[1, 2, 3], [1, 2]]}, ["row 1", "2 values", "3"]),
    ("unnamed", {"instances": [1, 2, 3]}, ["row 0", "a list of 3"]),
    ("unnamed", "1,2,3\n4,5,6\n", ["first line must name"]),
    ("unnamed", "a,b,c,d\n1,2,3,4\n", ["row 0", "4 values", "takes 3"]),
    ("forest", {"instances": [[1, 2, 3, 4]]}, ["row 0", "4 values", "takes 3"]),
    ("forest", {"instances": [[1, 2, 3], [1, "x", 3]]}, ["row 1", "'income'"]),
    ("forest", {"instances": [{"X": [1, 2]}]}, ["row 0", "2 values"]),
    ("forest", {"instances": [[]]}, ["row 0", "'age (years)'"]),
    ("forest", {"instances": []}, ["no rows"]),
    ("forest", {"instances": [[1, 2, 3]], "inputs": [[1, 2, 3]]}, ["both"]),
    ("forest", {"rows": []}, ["'instances'"]),
    ("forest", b"", ["empty"]),
    ("forest", b'{"instances": [[1, 2, 3]', ["ends early"]),
    ("forest", {"dataframe_split": {"columns": ["income"], "data": [[1]]}}, ["'age (years)' is"]),
    ("forest", LINE + "1,x,3\n", ["row 1", "'income'", "'x' is not a number"]),
    ("forest", LINE + "1,2,5,3\n", ["row 1", "4 values", "3 columns"]),
    ("forest", LINE + '1,"2,3\n', ["row 1", "never closed"]),
    ("forest", "income," + LINE, ["'income' is given twice"]),
    ("forest", LINE.replace(",", ";"), ["commas"]),
    ("forest", "income\0", ["UTF-8"]),
    ("cube", {"instances": [[[1], [2]], [[1, 2], [3, 4]]]}, ["row 1", "[2,2]", "[2,1]"]),
    ("cube", {"instances": [[[1], [2, 3]]]}, ["row 0", "uneven"]),
    ("single", {"instances": [[1, 2], [3, 4]]}, ["1 row, not 2"]),
    ("total", {"instances": [[1, 2]]}, ["send 'inputs'"]),
]


@pytest.mark.parametrize(
    ("model", "body", "words"), REFUSALS, ids=[" ".join(r[2]) for r in REFUSALS]
)
def test_a_bad_record_is_named(tables: Server, model: str, body: object, words: list[str]) -> None:
    predict(tables, model, body).error(400, *words)


def test_what_had_no_effect_is_listed_once(tables: Server) -> None:
    rows = [row | {"id": 7, "a b": {"c": []}} for row in ROWS]
    body = {"signature_name": "serving_default", "params": {"k": 1}, "instances": rows}
    assert predict(tables, "people", body).headers["X-Ignored"] == "params, id, a%20b"
    assert "X-Ignored" not in predict(tables, "people", {"instances": ROWS}).headers


def test_a_spreadsheets_unused_last_rows_are_left_out(tables: Server) -> None:
    reply = predict(tables, "people", FRAME.to_csv(index=False) + ",,,,\r\n\r\n, , , ,\r\n,,,,")
    check_classes(reply.json()["predictions"], PIPELINE, FRAME)
    assert reply.headers["X-Ignored"] == "empty-rows-at-the-end"


def test_another_verb_is_pointed_to_predict(tables: Server) -> None:
    refusal = tables.post("/v1/models/any:explain").json(405)
    assert "the only verb is :predict" in refusal["error"]["message"]


def test_mlflow_gets_its_own_errors(tables: Server, server: Server) -> None:
    for reply, status, words in [
        (tables.post("/invocations", request_of(changed(income=...))), 400, "'income' is missing"),
        (tables.get("/invocations"), 405, "takes POST"),
        (server.post("/invocations", request_of({"inputs": [1]})), 400, "--default-model"),
    ]:
        error = json.loads(reply.body)
        assert (reply.status, list(error)) == (status, ["error_code", "message"])
        assert error["error_code"] == "BAD_REQUEST" and words in error["message"]


@pytest.mark.parametrize("model", ["people", "forest", "unnamed", "boosting", "one_label", "words"])
def test_estimators_are_batched(tables: Server, model: str) -> None:
    metadata = tables.get(f"/v2/models/{model}").json()
    assert metadata["batching"], metadata["batching_reason"]


def test_merged_requests_get_their_own_rows(tables: Server) -> None:
    before = tables.stats("people")["execution_count"]
    with tables.paused():
        bodies = [request_of({"instances": [row]}) for row in ROWS[:9]]
        calls = [tables.send("POST", "/v1/models/people:predict", body) for body in bodies]
        tables.catch_up()
    answers = [call.finish().json()["predictions"][0] for call in calls]
    check_classes(answers, PIPELINE, FRAME[:9])
    assert tables.stats("people")["execution_count"] - before < len(calls)


def test_a_corrected_shape_survives_a_new_runner(serve: Serve, folder: Path) -> None:
    server = serve(folder / "one_label")
    server.runners()[0].kill()
    rows = predictions(server, "one_label", {"instances": [[0, 1, 0], [0, 0, 1]]})
    assert [row["label"] for row in rows] == [1, 2]


def test_a_model_is_loaded_on_demand_and_keeps_its_limits(serve: Serve, tmp_path: Path) -> None:
    write_folder(tmp_path / "m", GRAPHS["pair"]).joinpath("config.pbtxt").write_text(
        'max_batch_size: 2 input {name: "b" dims: 1 reshape {shape: []}}'
    )
    server = serve(tmp_path, "--model-control-mode", "on-demand")
    assert server.get("/v1/models/m").json()["ready"]
    rows = [{"a": [1, 2], "b": [3]}] * 3
    reply = server.post("/invocations", request_of({"dataframe_records": rows[:2]}))
    assert reply.json()["predictions"] == [{"x": [1, 2], "y": 3}] * 2
    predict(server, "m", {"instances": rows}).error(400, "max_batch_size is 2")


def test_a_reply_outlives_its_model(serve: Serve, tmp_path: Path) -> None:
    """The column goes by another name, which the request remembers until the reply is read."""
    graph = """(string[n,1] a_b) => (string[n,256] x) <int64[2] times = {1, 256}> {
        x = Tile(a_b, times) }"""
    write_folder(tmp_path / "m", graph)
    server = serve(tmp_path, "--model-control-mode", "explicit", "--load-model", "m")
    word = "x" * 65536
    call = server.send("POST", "/v1/models/m:predict", request_of({"instances": [{"a.b": word}]}))
    wait_for(lambda: server.stats("m")["inference_stats"]["success"]["count"], "the reply")
    assert server.post("/v2/repository/models/m/unload").status == 200
    wait_for(lambda: server.metrics().total("inferd_model_instances") == 0, "the model to go")
    assert call.finish().json() == {"predictions": [[word] * 256]}


def test_kserves_client(tables: Server) -> None:
    async def ask() -> None:
        client = InferenceRESTClient()
        assert await client.is_model_ready(tables.url, "people")
        reply = await client.infer(tables.url, {"instances": ROWS}, model_name="people")
        check_classes(reply["predictions"], PIPELINE, FRAME)
        with pytest.raises(Exception, match="'income' is missing"):
            await client.infer(tables.url, changed(income=...), model_name="people")
        await client.close()

    asyncio.run(ask())


def test_one_list_of_models_serves_every_client(tables: Server, folder: Path) -> None:
    listing, names = tables.get("/v1/models").json(), sorted(p.name for p in folder.iterdir())
    assert listing["models"] == [entry["id"] for entry in listing["data"]] == names
    entry = tables.get("/v1/models/people").json()
    assert (entry["name"], entry["ready"], entry["object"]) == ("people", True, "model")
    assert entry["created"] >= int(folder.stat().st_mtime)
    assert entry["model_version_status"][0]["state"] == "AVAILABLE"
    missing = tables.get("/v1/models/peeple")
    assert (missing.status, json.loads(missing.body)["error"]["code"]) == (404, "model_not_found")


@pytest.mark.parametrize(
    ("columns", "words"),
    [(["p"], "1 name, but the model takes 2"), (["p", "p"], "'p' twice"), ("p,q", "a list of")],
)
def test_wrong_columns_stop_the_load(tmp_path: Path, columns: object, words: str) -> None:
    result = run("inspect", write_folder(tmp_path / "m", STRINGS, {"table": {"columns": columns}}))
    assert result.returncode == 1 and words in result.stderr


def test_phps_empty_list_is_an_empty_object(server: Server, tmp_path: Path) -> None:
    body = {
        "inputs": [describe("input0", fp32([2])) | {"parameters": []}],
        "outputs": [{"name": "output0", "parameters": []}],
        "parameters": [],
    }
    assert server.infer("identity_fp32", framed(body)).json()["outputs"][0]["data"] == [2]
    assert server.post("/v2/repository/index", Request(b"[ ]")).status == 200
    server.infer("identity_fp32", framed(body | {"parameters": [1]})).error(400, "JSON object")
    settings = {"table": [], "provider_options": []}
    assert run("inspect", write_folder(tmp_path / "m", STRINGS, settings)).returncode == 0
