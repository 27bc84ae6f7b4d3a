"""What `inferd optimize` gains when served, and what it costs on inputs that it never saw."""

import json
import re
import shutil
import subprocess
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from functools import partial
from io import BytesIO
from pathlib import Path
from pydoc_data.topics import topics
from typing import Any

import numpy as np
import onnxruntime
from numpy.typing import NDArray
from PIL import Image
from tokenizers import Tokenizer

from .. import BUILD, ROOT, BenchError, Unavailable, outside
from ..cases import Case, Exchange, make_case, noise
from ..contest import Contest, excusing
from ..load import Figures, medians, wrk
from ..models import REPOSITORY, Model, store
from ..peers import FASTAPI, INFERD, Peer
from ..results import Bound, Goal, Section, Table
from ..server import Reply, Request, Server, serving
from ..servers.embedding import embed
from ..servers.protocol import JSON_LENGTH, unpack
from ..triton import TRITONS
from . import texts
from .tensors import FEW, warm_up

SAMPLES, UNSEEN = 192, 200
SCRATCH = BUILD / "bench/samples"


def cosine(a: NDArray[Any], b: NDArray[Any]) -> float:
    return float(a.ravel() @ b.ravel() / np.linalg.norm(a) / np.linalg.norm(b))


class Rounded(Exchange):
    """In INT8, another order of sums can tip a value into the next step."""

    def check(self, reply: Reply, peer: str) -> None:
        if self.inputs:
            (answer,) = unpack(reply.body, reply.headers[JSON_LENGTH], "outputs").values()
        else:
            answer = np.array(json.loads(reply.body)["embedding"])
        if cosine(answer, self.expected) < 0.998:
            raise BenchError(f"{peer}'s answer is not ONNX Runtime's")


def optimized(model: Model, samples: Path, section: Section) -> Model:
    """It is kept until inferd is rebuilt, so that a --peer can have loaded it."""
    result = Model(REPOSITORY / f"{model.name}-int8")
    report, inferd = result.folder / "optimization.json", BUILD / "inferd"
    if not report.exists() or report.stat().st_mtime < inferd.stat().st_mtime:
        flags = ["--precision=int8", "--device=cpu", "--overwrite", f"--samples={samples}"]
        command = [inferd, "optimize", model.folder, "-o", result.folder, *flags]
        done = subprocess.run(command, capture_output=True, text=True, check=False)
        if done.returncode != 0:
            raise BenchError(done.stderr.splitlines()[-1])
    said = json.loads(report.read_text())
    layers = ", ".join(f"{count} {method}" for method, count in said["layers"].items())
    section.notes.append(
        f"`inferd optimize` reported {said['speedup']:.2f}x and {said['agreement']:.4f} "
        f"({said['measure']}). Layers: {layers}."
    )
    if not re.search("vnni|asimddp", Path("/proc/cpuinfo").read_text()):
        section.notes.append("This processor has no VNNI, which the goals for speed assume.")
    return result


def race(
    contest: Contest, section: Section, cases: Sequence[Case], peers: list[Peer], connections: int
) -> tuple[float, float]:
    """Every server takes turns with both files. Gives inferd's two rates."""
    turns: dict[str, Callable[[], Figures]] = {}
    with ExitStack() as stack:
        for precision, case in zip(["FP32", "INT8"], cases, strict=True):
            started = stack.enter_context(contest.serving(case.model, peers, section))
            for server in started + (contest.guests if case.binary else []):
                with excusing(server.name, section):
                    warm_up(server, case, connections)
                    turn = partial(wrk, server, case, connections, contest.seconds)
                    turns[f"{server.name}, {precision}"] = turn
        rounds = contest.take_turns(turns, section)
    rates = {name: medians(each).per_second for name, each in rounds.items()}
    table = Table(["Server", "FP32 requests/s", "INT8 requests/s", "Ratio"])
    for name in dict.fromkeys(key.rpartition(", ")[0] for key in rates):
        before, after = (rates.get(f"{name}, {each}", np.nan) for each in ["FP32", "INT8"])
        table.rows.append([name, before, after, after / before])
    section.tables.append(table)
    return rates[f"{INFERD.name}, FP32"], rates[f"{INFERD.name}, INT8"]


def answers(model: Model, task: str, bodies: list[bytes]) -> list[Any]:
    def ask(server: Server, body: bytes) -> Any:
        return json.loads(server.ask(Request(f"/v2/models/{model.name}/{task}", body)).body)

    with serving(INFERD, model) as server:
        return [ask(server, body) for body in bodies]


def crops(photos: list[Path], count: int) -> list[bytes]:
    """Squares of half the shorter side or more, as JPEG files."""
    random, files = np.random.default_rng(0), []
    pictures = [Image.open(photo).convert("RGB") for photo in photos]
    for picture in pictures:
        picture.thumbnail((800, 800))
    for n in range(count):
        picture = pictures[n % len(pictures)]
        side = int(min(picture.size) * random.uniform(0.5, 1))
        x, y = (int(random.integers(length - side + 1)) for length in picture.size)
        picture.crop((x, y, x + side, y + side)).save(file := BytesIO(), "JPEG", quality=92)
        files.append(file.getvalue())
    return files


def trained(name: str) -> Model:
    python, exports = ROOT / ".deps/torch/bin/python", ROOT / ".deps/exports/resnets"
    script = ROOT / "tests/system/exports/resnets.py"
    if not python.exists() or subprocess.run([python, script, exports], check=False).returncode:
        raise Unavailable("it is exported with the torch that `./dev test --exports` installs")
    model = Model(store(f"trained-{name}", exports / name / "model.onnx"))
    shutil.copy(exports / name / "config.json", model.folder)
    return model


def resnet(contest: Contest, depth: int) -> Section:
    photos = sorted(path for path in outside("photos").iterdir() if path.is_file())
    section = Section(
        f"ResNet-{depth} in INT8",
        f"timm's trained weights, sent one 224x224 image as a binary tensor over {FEW} "
        f"connections. `inferd optimize` is given {SAMPLES} crops of half of {len(photos)} photos, "
        f"and agreement is on {UNSEEN} crops of the other half, through `/classify`.",
    )
    shutil.rmtree(SCRATCH, ignore_errors=True)
    SCRATCH.mkdir(parents=True)
    for n, file in enumerate(crops(photos[::2], SAMPLES)):
        (SCRATCH / f"{n}.jpg").write_bytes(file)
    original = trained(f"resnet{depth}")
    pair = [original, optimized(original, SCRATCH, section)]

    cases = [make_case(model, {"x": noise(1, 3, 224, 224)}, binary=True) for model in pair]
    for case in cases:
        case.exchanges[:] = [Rounded(e.inputs, e.request, e.expected) for e in case.exchanges]
    before, after = race(contest, section, cases, [FASTAPI, *TRITONS], FEW)

    unseen = crops(photos[1::2], UNSEEN)
    old, new = (
        np.array([[c["index"] for c in a["classes"]] for a in answers(model, "classify", unseen)])
        for model in pair
    )
    first, among = np.mean(old[:, 0] == new[:, 0]), np.mean((old[:, :1] == new).any(1))
    section.notes.append(f"The best class stays first for {first:.1%} of the unseen crops.")
    section.goals = [
        Goal(section.title, "requests/s", Bound.AT_LEAST, 2, "FP32", after, before),
        Goal(section.title, "in the top five", Bound.AT_LEAST, 0.95, "FP32", float(among), 1),
    ]
    return section


def sentences() -> list[str]:
    """Of Python's language reference, which every machine that runs this has."""
    prose = " ".join(" ".join(topics.values()).split())
    found = re.findall(r'(?<=\. )[A-Z][a-z]+ [\w ,"()-]{30,200}\.', prose)
    return list(dict.fromkeys(found))


def as_body(text: str) -> bytes:
    return json.dumps({"text": text}).encode()


def text_case(model: Model, lines: list[str]) -> Case:
    session = onnxruntime.InferenceSession(model.file)
    tokenizer = Tokenizer.from_file(str(model.folder / "tokenizer.json"))
    tokenizer.no_padding()
    route = f"/v2/models/{model.name}/embed"
    exchanges: list[Exchange] = [
        Rounded({}, Request(route, as_body(line)), embed(session, tokenizer, line))
        for line in lines
    ]
    return Case(model, exchanges, binary=False)


def minilm(contest: Contest) -> Section:
    section = Section(
        "MiniLM in INT8",
        "all-MiniLM-L6-v2, sent one sentence of Python's language reference a request over 32 "
        f"connections. `inferd optimize` is given its first {SAMPLES} sentences; the load and "
        f"the agreement are on its last {UNSEEN}.",
    )
    lines = sentences()
    SCRATCH.mkdir(parents=True, exist_ok=True)
    (SCRATCH / "texts.txt").write_text("\n".join(lines[:SAMPLES]))
    original, unseen = texts.minilm(), lines[-UNSEEN:]
    pair = [original, optimized(original, SCRATCH / "texts.txt", section)]
    before, after = race(contest, section, [text_case(m, unseen) for m in pair], [FASTAPI], 32)

    old, new = (answers(model, "embed", list(map(as_body, unseen))) for model in pair)
    cosines = [
        cosine(np.array(a["embedding"]), np.array(b["embedding"]))
        for a, b in zip(old, new, strict=True)
    ]
    mean = float(np.mean(cosines))
    section.notes.append(f"The mean cosine is {mean:.5f}, and the least {min(cosines):.5f}.")
    section.goals = [
        Goal(section.title, "requests/s", Bound.AT_LEAST, 1.5, "FP32", after, before),
        Goal(section.title, "mean cosine", Bound.AT_LEAST, 0.998, "FP32", mean, 1),
    ]
    return section


def resnet18(contest: Contest) -> Section:
    return resnet(contest, 18)


def resnet50(contest: Contest) -> Section:
    return resnet(contest, 50)
