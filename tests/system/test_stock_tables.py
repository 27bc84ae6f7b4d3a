"""XGBoost's and LightGBM's exports against their own predict(), and MLflow's client."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pytest

from harness.process import Server, serving
from harness.tables import MEASURES, check_classes, install, people, predict, records

pytestmark = pytest.mark.clients

FRAME, CLASSES = people(300)
# Far from the range of any made-up input, so that those all fall in one leaf.
FRAME = FRAME[MEASURES] + 1000
X = FRAME.to_numpy()
ESTIMATORS = [
    *(f"{library}-{kind}" for library in ("xgb", "lgbm") for kind in ("two", "three", "number")),
    "lgbm-words",
    "lgbm-unzipped",
]


def train(name: str) -> tuple[Any, Any]:
    """The estimator, and its export."""
    import lightgbm
    import onnxmltools
    import xgboost
    from onnxmltools.convert.common.data_types import FloatTensorType

    library, kind = name.split("-")
    y = {"two": CLASSES > 0, "words": np.array(["a", "b", "c"])[CLASSES]}.get(kind, CLASSES)
    y = y.astype(int) if kind == "two" else y
    inputs = [("input", FloatTensorType([None, X.shape[1]]))]
    if library == "xgb":
        make: Any = xgboost.XGBRegressor if kind == "number" else xgboost.XGBClassifier
        model = make(n_estimators=20, n_jobs=1).fit(X, y)
        return model, onnxmltools.convert_xgboost(model, initial_types=inputs)
    make = lightgbm.LGBMRegressor if kind == "number" else lightgbm.LGBMClassifier
    model = make(n_estimators=20, n_jobs=1, verbose=-1).fit(X, y)
    zipmap = kind != "unzipped"
    return model, onnxmltools.convert_lightgbm(model, initial_types=inputs, zipmap=zipmap)


@pytest.fixture(scope="module")
def trained() -> dict[str, tuple[Any, Any]]:
    return {name: train(name) for name in ESTIMATORS}


@pytest.fixture(scope="module")
def trees(
    trained: dict[str, tuple[Any, Any]], tmp_path_factory: pytest.TempPathFactory
) -> Iterator[Server]:
    root = tmp_path_factory.mktemp("trees")
    for name, (_, graph) in trained.items():
        install(root / name, graph, columns=MEASURES)
    with serving(root, "--default-model", "lgbm-words") as server:
        yield server


@pytest.mark.parametrize("name", ESTIMATORS)
def test_rows_with_nulls_get_the_librarys_own_answers(
    trees: Server, trained: dict[str, tuple[Any, Any]], name: str
) -> None:
    estimator, rows = trained[name][0], records(FRAME[MEASURES[::-1]])
    answers = predict(trees, name, {"instances": rows}).json()["predictions"]
    if name.endswith("number"):
        np.testing.assert_allclose(np.ravel(answers), estimator.predict(X), atol=1e-4)
    else:
        check_classes(answers, estimator, X)


@pytest.mark.parametrize("name", ESTIMATORS)
def test_it_is_batched(trees: Server, name: str) -> None:
    metadata = trees.get(f"/v2/models/{name}").json()
    assert metadata["batching"], metadata["batching_reason"]


def test_mlflows_client(
    trees: Server, trained: dict[str, tuple[Any, Any]], monkeypatch: pytest.MonkeyPatch
) -> None:
    monkeypatch.setenv("MLFLOW_DISABLE_TELEMETRY", "true")
    from mlflow.pyfunc.scoring_server.client import ScoringServerClient

    client = ScoringServerClient("127.0.0.1", trees.port)
    client.ping()
    answers = client.invoke(FRAME).get_predictions().to_dict(orient="records")
    check_classes(answers, trained["lgbm-words"][0], X)
    with pytest.raises(Exception, match="'income' is missing"):
        client.invoke(FRAME.drop(columns="income"))
