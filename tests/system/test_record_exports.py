"""scikit-learn exports whose graphs do not say all that the estimator knew."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
import pytest
from skl2onnx import to_onnx
from sklearn.compose import make_column_transformer
from sklearn.ensemble import (
    GradientBoostingRegressor,
    HistGradientBoostingClassifier,
    IsolationForest,
    RandomForestClassifier,
    VotingClassifier,
)
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.multioutput import MultiOutputClassifier
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import make_pipeline, make_union
from sklearn.preprocessing import PowerTransformer, StandardScaler

from harness.process import Server, serving
from harness.tables import check_classes, install, predict, records

X = np.random.default_rng(0).normal(size=(90, 3)).astype(np.float32)
Y = (X[:, 0] + X[:, 1] > 0).astype(int)
GAPS = X.copy()
GAPS[::3, 0] = np.nan
FRAME = pd.DataFrame(GAPS, columns=["a", "b", "c"])
PRICES = pd.DataFrame(X, columns=["price ($)", "price (€)", "c"])


def forest() -> Any:
    return RandomForestClassifier(3, random_state=0)


def partly_imputed(columns: list[int], x: Any) -> Any:
    imputing = make_column_transformer((SimpleImputer(), columns), remainder="passthrough")
    return make_pipeline(imputing, forest()).fit(x, Y), x


IMPUTING = make_column_transformer((SimpleImputer(), ["a"]), remainder="passthrough")
BY_PLACE = make_column_transformer(("passthrough", [0, 1, 2]))
PRICING = make_pipeline(BY_PLACE, LinearRegression()).fit(PRICES, X @ [1, 10, 100])
WIDE = np.tile(X, 14)
TARGETS = np.c_[Y, np.digitize(X[:, 2], [-0.5, 0.5])]
TWICE = make_column_transformer((SimpleImputer(), [0, 1]), (StandardScaler(), [0, 2]))
VOTERS = [("a", HistGradientBoostingClassifier(max_iter=1)), ("b", forest())]
# Each has a node that takes the first column's null, and another that would lose it.
HALF_IMPUTED = {
    "twice": make_pipeline(TWICE, forest()),
    "union": make_pipeline(make_union(SimpleImputer(), StandardScaler()), forest()),
    "voting": VotingClassifier(VOTERS, voting="soft", flatten_transform=False),
    "other_mark": make_pipeline(SimpleImputer(missing_values=-1.0), forest()),
    "power": make_pipeline(PowerTransformer(), SimpleImputer(), LogisticRegression()),
}
MODELS: dict[str, tuple[Any, Any]] = {
    "forest": (forest().fit(GAPS, Y), X),
    "boosting": (GradientBoostingRegressor(n_estimators=2).fit(X, Y), X),
    "isolation": (IsolationForest(n_estimators=2, max_samples=8).fit(X), X),
    "neighbours": (KNeighborsClassifier().fit(X, Y), X),
    "mean_of_neighbours": (KNeighborsRegressor().fit(X, Y), X),
    "doubles": (LinearRegression().fit(X, Y), X.astype(np.float64)),
    "histograms": (HistGradientBoostingClassifier(max_iter=3).fit(GAPS, Y), X),
    "imputed": (make_pipeline(IMPUTING, forest()).fit(FRAME, Y), FRAME),
    "part_of_three": partly_imputed([1], X),
    "few_of_many": partly_imputed([1], WIDE),
    "most_of_many": partly_imputed([1, *range(3, 42)], WIDE),
    "sequence": (MultiOutputClassifier(LogisticRegression()).fit(X, TARGETS), X),
    "stack": (forest().fit(X, TARGETS > 0), X),
    "prices": (PRICING, PRICES),
    "one_column": (LinearRegression().fit(X[:, :1], 2 * X[:, 0]), X[:, :1]),
    **{name: (model.fit(X, Y), X) for name, model in HALF_IMPUTED.items()},
}


@pytest.fixture(scope="module")
def exports(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Server]:
    root = tmp_path_factory.mktemp("exports")
    for name, (model, x) in MODELS.items():
        options = {"zipmap": False} if name in ("sequence", "stack") else None
        graph = to_onnx(model, x[:1], target_opset={"": 18, "ai.onnx.ml": 3}, options=options)
        install(root / name, graph)
        if name == "prices":
            install(root / "named_prices", graph, columns=list(PRICES))
        if name == "part_of_three":
            install(root / "named_part", graph, columns=list(FRAME))
    with serving(root) as server:
        yield server


@pytest.mark.parametrize(
    "model",
    [
        "forest",
        "boosting",
        "isolation",
        "neighbours",
        "mean_of_neighbours",
        "doubles",
        *HALF_IMPUTED,
    ],
)
def test_a_null_is_refused_where_the_export_has_no_way_for_it(exports: Server, model: str) -> None:
    assert predict(exports, model, {"instances": [[1, 2, 3]]}).status == 200
    predict(exports, model, {"instances": [[1, 2, 3], [None, 2, 3]]}).error(400, "row 1", "imputer")


def test_a_null_is_taken_where_it_has(exports: Server) -> None:
    for name, rows, x in [("histograms", GAPS.tolist(), GAPS), ("imputed", records(FRAME), FRAME)]:
        reply = predict(exports, name, {"instances": rows})
        check_classes(reply.json()["predictions"], MODELS[name][0], x)
    body = {"instances": [{"a": None, "b": None, "c": 1}]}
    predict(exports, "imputed", body).error(400, "column 'b'", "imputer")


@pytest.mark.parametrize("name", ["part_of_three", "few_of_many", "most_of_many", "named_part"])
def test_only_the_imputed_columns_of_a_matrix_take_nulls(exports: Server, name: str) -> None:
    model, x = MODELS.get(name, MODELS["part_of_three"])
    gaps = x[:20].copy()
    gaps[::2, 1] = np.nan
    reply = predict(exports, name, {"instances": gaps.tolist()})
    check_classes(reply.json()["predictions"], model, gaps)

    gaps[3, 2] = np.nan
    column = "column 'c'" if name == "named_part" else "value 2"
    predict(exports, name, {"instances": gaps.tolist()}).error(400, "row 3", column, "imputer")


@pytest.mark.parametrize("model", ["sequence", "stack"])
@pytest.mark.parametrize("count", [1, 2, 7], ids=["one row", "a row for each target", "more"])
def test_each_row_gets_its_scores_for_every_target(exports: Server, model: str, count: int) -> None:
    estimator, x = MODELS[model][0], X[:count]
    rows = predict(exports, model, {"instances": x.tolist()}).json()["predictions"]
    whole = predict(exports, model, {"inputs": x.tolist()}).json()["outputs"]
    assert [row["label"] for row in rows] == whole["label"] == estimator.predict(x).tolist()
    for target, scores in enumerate(estimator.predict_proba(x)):
        by_row = [row["probabilities"][target] for row in rows]
        np.testing.assert_allclose(by_row, scores, atol=1e-5)
        np.testing.assert_allclose(whole["probabilities"][target], scores, atol=1e-5)


def test_columns_that_were_renamed_alike_are_named_in_the_settings(exports: Server) -> None:
    backwards = PRICES[PRICES.columns[::-1]]
    for body in ({"instances": records(backwards)}, backwards.to_csv(index=False)):
        predict(exports, "prices", body).error(400, "'price (€)'", "table.columns")
        answers = predict(exports, "named_prices", body).json()["predictions"]
        np.testing.assert_allclose(np.ravel(answers), PRICING.predict(PRICES), atol=1e-3)


def test_one_column_may_follow_an_index(exports: Server) -> None:
    reply = predict(exports, "one_column", pd.DataFrame({"size": [4]}).to_csv())
    assert reply.json()["predictions"] == [[pytest.approx(8, abs=1e-4)]]
    predict(exports, "one_column", {"instances": [{"size": 4}]}).error(400, "'X'", "table.columns")


@pytest.mark.parametrize(
    ("body", "words"),
    [
        (b"a,b,c\n1,2,3\n", "Content-Type: text/csv"),
        (b'[{"a": 1, "b": 2, "c": 3}]', "put the list in 'instances'"),
        (b'{"instances": [[1, 2, 3]], "instances": []}', "'instances' is given twice"),
        ("Sales of May,,\na,b,c\n1,2,3\n", "begins with 'Sales of May'"),
    ],
)
def test_a_body_of_another_form_is_told_the_cause(
    exports: Server, body: object, words: str
) -> None:
    predict(exports, "imputed", body).error(400, words)


def test_an_unlike_name_is_not_suggested(exports: Server) -> None:
    reply = predict(exports, "imputed", ",z,b,c\n0,1,2,3\n")
    reply.error(400, "column 'a' is missing")
    assert b"meant" not in reply.body
