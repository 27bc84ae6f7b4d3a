"""Trained models in INT8 answer as their originals do, on inputs that `optimize` never saw."""

import re
import subprocess
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from harness.client import model_path
from harness.optimizing import described, optimize
from harness.pictures import send_photo
from harness.places import DEPS, ROOT, photographs
from harness.process import Serve
from harness.text_models import ask

pytestmark = pytest.mark.exports


def exported(script: str, name: str) -> Path:
    folder, scripts = DEPS / "exports" / script, Path(__file__).parent / "exports"
    subprocess.run([DEPS / "torch/bin/python", scripts / f"{script}.py", folder], check=True)
    return folder / name


def crops(count: int, seed: int) -> list[Image.Image]:
    random, photos = np.random.default_rng(seed), photographs()
    found = []
    for n in range(count):
        photo = Image.open(photos[n % len(photos)]).convert("RGB")
        side = int(min(photo.size) * random.uniform(0.6, 1))
        x, y = (int(random.integers(length - side + 1)) for length in photo.size)
        found.append(photo.crop((x, y, x + side, y + side)).resize((256, 256)))
    return found


@pytest.mark.parametrize("name", ["resnet18", "resnet50"])
def test_the_best_class_stays_in_the_top_five(name: str, serve: Serve, tmp_path: Path) -> None:
    original, out = exported("resnets", name), tmp_path / "int8"
    (tmp_path / "samples").mkdir()
    for n, crop in enumerate(crops(30, seed=0)):
        crop.save(tmp_path / f"samples/{n}.jpg")

    report = optimize(original, tmp_path / "samples", out)

    assert report["size"]["optimized"] < report["size"]["original"] / 2
    assert described(out) == described(original)
    server, kept = serve(original, out), []
    for crop in crops(20, seed=1):
        before, after = (
            [each["index"] for each in send_photo(server, m, "classify", crop).json()["classes"]]
            for m in (name, "int8")
        )
        kept.append(before[0] in after)
    assert np.mean(kept) >= 0.95


def test_embeddings_keep_their_cosine_and_their_batching(serve: Serve, tmp_path: Path) -> None:
    original, out = exported("texts", "all-MiniLM-L6-v2"), tmp_path / "int8"
    prose = " ".join((ROOT / "LICENSE").read_text().split())
    clauses = [clause for clause in re.split(r"[.;,] ", prose) if len(clause) > 30]
    (tmp_path / "texts").write_text("\n".join(clauses[::2]))

    optimize(original, tmp_path / "texts", out)

    assert described(out) == described(original)
    vectors = []
    for folder in (original, out):
        server = serve(folder)
        assert server.get(model_path(folder.name)).json()["batching"]
        results = ask(server, folder.name, "embed", text=clauses[1::2], normalize=True).json()
        vectors.append(np.array([each["embedding"] for each in results["results"]]))
    assert (vectors[0] * vectors[1]).sum(1).mean() >= 0.998
