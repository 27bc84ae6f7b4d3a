"""A table of people, and requests of records."""

import json
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import pandas as pd

from harness.client import Client
from harness.protocol import Json, Reply, Request

MEASURES = ["age (years)", "income", "1st score"]


def people(rows: int = 120, gaps: bool = True) -> tuple[pd.DataFrame, Any]:
    """With each row's class. Some of the names are ones that skl2onnx changes."""
    random = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "age (years)": random.uniform(18, 80, rows).astype(np.float32),
            "home.city": random.choice(["Oslo", "São Paulo", 'A "b", c\nd'], rows).astype(object),
            "income": random.uniform(2e4, 9e4, rows).astype(np.float32),
            "größe °": random.integers(1, 6, rows),
            "1st score": random.uniform(300, 900, rows).astype(np.float32),
        }
    )
    merit = frame["age (years)"] / 80 + frame["income"] / 9e4 + (frame["home.city"] == "Oslo") / 4
    classes = np.digitize(merit, np.quantile(merit, [1 / 3, 2 / 3]))
    if gaps:
        frame.loc[::7, "age (years)"] = np.nan
    return frame, classes


def records(frame: pd.DataFrame) -> list[Json]:
    return list(json.loads(frame.to_json(orient="records", double_precision=15)))


def install(folder: Path, model: onnx.ModelProto, **table: object) -> Path:
    folder.mkdir()
    onnx.save(model, folder / "model.onnx")
    if table:
        (folder / "inferd.json").write_text(json.dumps({"table": table}))
    return folder


def request_of(body: object) -> Request:
    """A string is CSV, and bytes go as they are."""
    if isinstance(body, str):
        return Request(body.encode(), {"Content-Type": "text/csv; charset=utf-8"})
    return Request(body if isinstance(body, bytes) else json.dumps(body).encode())


def predict(server: Client, model: str, body: object) -> Reply:
    return server.post(f"/v1/models/{model}:predict", request_of(body))


def check_classes(predictions: list[Json], estimator: Any, x: Any) -> None:
    """Against the estimator's own answers. Probabilities may be lists, or objects by class."""
    labels, scores = zip(*(row.values() for row in predictions), strict=True)
    assert list(labels) == estimator.predict(x).tolist()
    if isinstance(scores[0], dict):
        scores = tuple([row[str(name)] for name in estimator.classes_] for row in scores)
    np.testing.assert_allclose(scores, estimator.predict_proba(x), atol=1e-4)
