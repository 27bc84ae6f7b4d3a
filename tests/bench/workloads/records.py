"""One record a request, to a gradient-boosted model."""

import json
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
from skl2onnx import to_onnx
from sklearn.datasets import load_breast_cancer
from sklearn.ensemble import GradientBoostingClassifier

from .. import BenchError, models
from ..cases import Case, Exchange, infer_request
from ..contest import Contest, excusing
from ..load import medians, wrk
from ..models import Model
from ..peers import INFERD, MLSERVER, Command, Peer, mlserver
from ..results import FIGURE_COLUMNS, Section, Table, figure_cells
from ..server import Reply, Request
from .tensors import Trial, warm_up

RECORDS = 64


@dataclass(frozen=True)
class Prediction(Exchange):
    """`expected` is what scikit-learn itself gives."""

    def check(self, reply: Reply, peer: str) -> None:
        answer = json.loads(reply.body)
        if "predictions" in answer:
            scores = answer["predictions"][0]["probabilities"]
        else:
            scores = answer["outputs"][1]["data"]
        if not np.allclose(scores, self.expected, rtol=0, atol=1e-4):
            raise BenchError(f"{peer}'s answer is not scikit-learn's")


def tuned_mlserver(name: str, *, batches: bool) -> Peer:
    def command(model: Model, port: int, scratch: Path) -> Command:
        usual = mlserver(replace(model, gains_from_batching=batches), port, scratch)
        return Command(usual.arguments, usual.variables | {"ONNX_THREADS": 1})

    return replace(MLSERVER, name=name, command=command)


def make_cases() -> tuple[Case, Case]:
    """The same rows, as records and as tensors."""
    data = load_breast_cancer()
    rows, names = data.data.astype(np.float32), data.feature_names.tolist()
    trees = GradientBoostingClassifier(random_state=0).fit(rows, data.target)
    graph = to_onnx(trees, rows[:1], options={"zipmap": False}, target_opset=17)
    model = Model(models.store("boosted", graph, {"table": {"columns": names}}))

    records, tensors = [], []
    for row, scores in zip(rows[:RECORDS], trees.predict_proba(rows[:RECORDS]), strict=True):
        inputs = {"X": row[None]}
        body = json.dumps({"instances": [dict(zip(names, row.tolist(), strict=True))]}).encode()
        route, headers = f"/v1/models/{model.name}:predict", {"Content-Type": "application/json"}
        records.append(Prediction(inputs, Request(route, body, headers), scores))
        tensors.append(Prediction(inputs, infer_request(model.name, inputs, binary=False), scores))
    return Case(model, [*records], binary=False), Case(model, [*tensors], binary=False)


def boosted(contest: Contest) -> Section:
    section = Section(
        "Records",
        "scikit-learn's gradient boosting, with 100 trees and 30 columns, sent one row a request. "
        "inferd gets it as an object by column name. MLServer gets it as one tensor, and "
        "has one ONNX Runtime thread.",
    )
    records, tensors = make_cases()
    peers = [
        tuned_mlserver(MLSERVER.name, batches=False),
        tuned_mlserver(f"{MLSERVER.name}, batching", batches=True),
    ]
    trials = [Trial(1, peers), Trial(32, peers)]
    table = Table(["Connections", "Server", *FIGURE_COLUMNS])
    with contest.serving(records.model, peers, section) as servers:
        entrants = []
        for server in servers:
            case = records if server.name == INFERD.name else tensors
            with excusing(server.name, section):
                warm_up(server, case, trials[-1].connections)
                entrants.append((server, case))
        for trial in trials:
            turns = {
                server.name: partial(wrk, server, case, trial.connections, contest.seconds)
                for server, case in entrants
            }
            for name, rounds in contest.take_turns(turns, section).items():
                trial.figures[name] = medians(rounds)
                table.rows.append([trial.connections, name, *figure_cells(trial.figures[name])])
    section.tables.append(table)
    busy = trials[-1]
    rival = busy.best_peer()
    section.goals = [busy.throughput_goal("Records, 32 connections", 5, rival)]
    return section
