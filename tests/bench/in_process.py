"""The limit: ONNX Runtime called directly, with no server around it."""

import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np
from onnxruntime import InferenceSession, SessionOptions

from . import CORES
from .cases import Case
from .load import Figures

TRY_OUT_SECONDS = 0.5
# More texts of one length than any server finds among 32 of mixed lengths.
LIKE_TEXTS = 4


@dataclass(frozen=True)
class Callers:
    """A thread for each of `sessions`, which runs `rows` copies of each request at a time."""

    case: Case
    sessions: list[InferenceSession]
    rows: int = 1

    def call(self, session: InferenceSession, seconds: float) -> list[float]:
        batches = [
            {name: np.repeat(values, self.rows, axis=0) for name, values in each.inputs.items()}
            for each in self.case.exchanges
        ]
        times = [time.perf_counter()]
        while times[-1] < times[0] + seconds:
            for batch in batches:
                session.run(None, batch)
                times.append(time.perf_counter())
        return list(np.diff(times))

    def measure(self, seconds: float) -> Figures:
        cpu = time.process_time()
        with ThreadPoolExecutor(len(self.sessions)) as pool:
            runs = list(pool.map(lambda session: self.call(session, seconds), self.sessions))
        cpu = time.process_time() - cpu
        latencies = np.concatenate(runs)
        p50, p99 = np.percentile(latencies, [50, 99]) * 1e3
        per_second = self.rows * sum(len(run) / sum(run) for run in runs)
        return Figures(per_second, p50, p99, cpu * 1e3 / (self.rows * len(latencies)))


def open_session(case: Case, threads: int, *, spinning: bool = True) -> InferenceSession:
    options = SessionOptions()
    options.intra_op_num_threads = threads
    options.add_session_config_entry("session.intra_op.allow_spinning", str(int(spinning)))
    session = InferenceSession(case.model.file, options)
    session.run(None, case.exchanges[0].inputs)
    return session


def best_callers(case: Case, connections: int) -> Callers:
    """Every core for a lone request, spinning if that is quicker; else a core for each caller."""
    if connections > 1:
        rows = max(1, connections // CORES) if case.model.gains_from_batching else 1
        if len(case.exchanges) > 1:
            rows = LIKE_TEXTS
        return Callers(case, [open_session(case, 1)] * CORES, rows)
    choices = [Callers(case, [open_session(case, CORES, spinning=each)]) for each in (True, False)]
    return min(choices, key=lambda callers: callers.measure(TRY_OUT_SECONDS).p50_ms)
