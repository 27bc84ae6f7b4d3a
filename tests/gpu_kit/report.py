"""Writes what the steps have recorded so far as one Markdown file."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path

from . import MODELS, PATH_FLAGS, Record, Settings
from .supervisor import Step

MOST_RUN_RATIO = 1.1
MOST_CAPTURED_RATIO = 0.7
LEAST_THROUGHPUT = 0.9
MOST_RECOVERY_SECONDS = 5
# A timing stands for a path if this share of its runs took it.
LEAST_SHARE = 0.95
LOG_LINES = 60  # enough for a traceback, and for the server's log before it

METHOD = """\
inferd is under wrk on loopback, with batching on, for {seconds} s at each number of connections.
The U-Net is sent a JPEG and answers with a PNG; the others take binary tensors. ONNX Runtime and
PyTorch run the network alone, on one thread, with that many rows. A run is the mean time from the
host's memory to the host's memory, copies included. Answers are checked against the CPU's around
each timing. The weights are random."""

Row = Sequence[object]


def table(heads: Row, rows: Iterable[Row]) -> str:
    def cell(value: object) -> str:
        if isinstance(value, float):
            return f"{value:.0f}" if value >= 100 else f"{value:.3g}"
        return "" if value is None else " ".join(str(value).replace("|", "/").split())

    lines = [heads, ["---"] * len(heads), *rows]
    return "\n".join(f"| {' | '.join(map(cell, line))} |" for line in lines)


def select(records: list[Record], kind: str, **fields: object) -> list[Record]:
    return [r for r in records if r["kind"] == kind and fields.items() <= r.items()]


def lone_timing(records: list[Record], model: str, by: str, path: str) -> Record | None:
    """With one connection or row, and only if it really ran on that path."""
    for timing in select(records, "timing", model=model, by=by, path=path, load=1):
        runs = timing.get("runs", {path: 1})
        if timing["run_ms"] and runs.get(path, 0) >= LEAST_SHARE * sum(runs.values()):
            return timing
    return None


def verdict(value: float, most: float) -> str:
    return "met" if value <= most else "**missed**"


def run_goal(records: list[Record], model: str) -> Row:
    goal = f"A run of {model} is within {MOST_RUN_RATIO}x of its time in process"
    for path in PATH_FLAGS:
        ours = lone_timing(records, model, "inferd", path)
        theirs = lone_timing(records, model, "ONNX Runtime", path)
        if ours and theirs:
            ratio = ours["run_ms"] / theirs["run_ms"]
            figures = f"{ratio:.2f}x, {path}: {ours['run_ms']:.3f} ms to {theirs['run_ms']:.3f}"
            return goal, verdict(ratio, MOST_RUN_RATIO), figures
    return goal, "**missed**", "not measured"


def capture_goal(records: list[Record], model: str) -> Row:
    goal = f"One {model} request, captured, takes at most {MOST_CAPTURED_RATIO}x plain's time"
    captured, plain = (lone_timing(records, model, "inferd", p) for p in ("captured", "plain"))
    if captured and plain:
        ratio = captured["p50_ms"] / plain["p50_ms"]
        figures = f"{ratio:.2f}x: {captured['p50_ms']:.3f} ms to {plain['p50_ms']:.3f}"
        return goal, verdict(ratio, MOST_CAPTURED_RATIO), figures
    was_timed = select(records, "timing", model=model, by="inferd", path="captured", load=1)
    return goal, "**missed**", "it did not run captured" if was_timed and plain else "not measured"


def throughput_goal(records: list[Record], model: str) -> Row:
    """inferd's batches are no larger than those in process, and each side has its best path."""
    goal = f"Under load, {model} reaches {LEAST_THROUGHPUT:.0%} of its throughput in process"
    ours, theirs = (
        max(
            (r for r in select(records, "timing", model=model, by=by) if r["load"] > 1),
            key=lambda r: r["per_second"],
            default=None,
        )
        for by in ("inferd", "ONNX Runtime")
    )
    if not ours or not theirs:
        return goal, "**missed**", "not measured"
    share = ours["per_second"] / theirs["per_second"]
    rates = f"{ours['per_second']:.0f} a second to {theirs['per_second']:.0f}"
    figures = f"{share:.0%}: {rates}, in batches of at most {theirs['load']}"
    return goal, verdict(LEAST_THROUGHPUT, share), figures


def recovery_goal(records: list[Record]) -> Row:
    goal = f"A runner is back within {MOST_RECOVERY_SECONDS} s of a kill"
    for kill in select(records, "recovery", signal="SIGKILL"):
        figures = f"{kill['seconds']:.2f} s until ResNet-50 answers"
        return goal, verdict(kill["seconds"], MOST_RECOVERY_SECONDS), figures
    return goal, "**missed**", "not measured"


def goals(records: list[Record]) -> list[Row]:
    resnets = [model for model in MODELS if model.startswith("resnet50")]
    return [
        *(run_goal(records, model) for model in MODELS),
        *(capture_goal(records, model) for model in resnets),
        *(throughput_goal(records, model) for model in resnets),
        recovery_goal(records),
    ]


def summary_of(step: Step) -> str:
    tests = re.findall(r"::.* (PASSED|FAILED|ERROR|SKIPPED|XFAIL)\b", step.log)
    parts = [f"{count} {outcome.lower()}" for outcome, count in Counter(tests).items()]
    for r in select(step.records, "sessions")[-1:]:
        held = ", ".join(f"{r['first'][what]} to {r['last'][what]} {what}" for what in r["first"])
        parts.append(f"{r['count']} started and stopped, and the runner went from {held}")
    for r in select(step.records, "exit"):
        parts.append("a clean exit" if r["is_clean"] else "**no clean exit**")
    for r in select(step.records, "recovery"):
        parts.append(f"back {r['seconds']:.2f} s after {r['signal']}")
    for r in select(step.records, "load"):
        parts.append(f"ready in {r['seconds']:.1f} s; runs {r['path']}: {r['why']}")
    return "; ".join(parts)


def timings(records: list[Record], model: str) -> str:
    heads = "By", "Path", "Connections or rows", "Per second", "p50 ms", "p99 ms", "Run ms", "GPU %"
    keys = "by", "path", "load", "per_second", "p50_ms", "p99_ms", "run_ms", "utilisation"
    rows = [
        [*map(r.get, keys), ", ".join(f"{n} {path}" for path, n in r.get("runs", {}).items())]
        for r in sorted(select(records, "timing", model=model), key=lambda r: r["load"] > 1)
    ]
    return table([*heads, "Runs"], rows) if rows else "Not measured."


def quoted(text: str) -> str:
    return "\n".join(f"    {line[:300]}" for line in text.splitlines())


def failure_of(step: Step) -> str:
    lines = [line for line in step.log.splitlines() if line and not line.startswith("RECORD ")]
    end = quoted("\n".join(lines[-LOG_LINES:]))
    return f"### {step.name}: {step.outcome}\n\nThe end of logs/{step.log_name}:\n\n{end}"


def write_report(file: Path, settings: Settings, steps: list[Step], seconds: float) -> None:
    records = [record for step in steps for record in step.records]
    devices = [r["description"] for r in select(records, "device")] or ["no usable device"]
    passed = sum(step.outcome == "passed" for step in steps)
    failures = [failure_of(step) for step in steps if step.outcome not in ("passed", "not run")]
    parts = [
        f"# inferd on {settings.device}: {devices[0]}",
        f"{passed} of {len(steps)} steps passed, in {seconds:.0f} s.",
        "## Goals",
        "They are set for an H100." + " These models were small, and prove none." * settings.small,
        table(["Goal", "Verdict", "Figures"], goals(records)),
        "## Steps",
        table(
            ["Step", "Outcome", "Seconds", "Findings"],
            ([step.name, step.outcome, round(step.seconds), summary_of(step)] for step in steps),
        ),
        "## Timings",
        METHOD.format(seconds=settings.seconds),
        *(f"### {model}\n\n{timings(records, model)}" for model in MODELS),
        *(["## Failures", *failures] if failures else []),
        *(f"## inferd doctor\n\n{quoted(r['text'])}" for r in select(records, "doctor")),
    ]
    file.write_text("\n\n".join(parts) + "\n")
