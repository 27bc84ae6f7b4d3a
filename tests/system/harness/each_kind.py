"""One task of each kind, which between them call on every library that inferd uses to serve."""

import json
import shutil
from pathlib import Path

from harness import bar_text, optimizing, rpc, tables, text_models
from harness.main_job import check_main_job, check_optional_formats
from harness.models import VECTOR
from harness.pictures import send_photo
from harness.places import EXAMPLES, MODELS
from harness.process import Serve, run


def check_serving(serve: Serve, inferd: Path, models: Path) -> None:
    shutil.copytree(EXAMPLES / "models", models)
    shutil.copytree(MODELS / "zipmap_string", models / "table")
    shutil.copytree(MODELS / "identity_fp32", models / "echo")
    bar_text.write_pipeline(models)
    text_models.write_text_model(models / "vectors", text_models.encoder())
    server = serve(models, *rpc.GRPC, inferd=inferd)

    check_main_job(server)
    check_optional_formats(server)
    page, words = bar_text.grid(1, 2)
    assert send_photo(server, "ocr", "ocr", page).json()["text"].split() == words
    assert any(text_models.ask(server, "vectors", "embed", text="a mug").json()["embedding"])
    [row] = tables.predict(server, "table", {"instances": [[1, 0]]}).json()["predictions"]
    assert row["label"] == max(row["probabilities"], key=row["probabilities"].get)
    with rpc.Channel(server) as channel:
        echo = channel.ModelInfer(rpc.infer_request("echo", VECTOR))
    assert rpc.output_of(echo).tolist() == [1.5, -2]
    assert server.stop() == 0


def check_optimizing(inferd: Path, folder: Path) -> None:
    model = optimizing.save(folder / "mlp/model.onnx", optimizing.perceptron()).parent
    samples = optimizing.write_requests(folder / "samples", 30)
    flags = "--precision=int8", "--samples", samples, *optimizing.WHATEVER_THE_SPEED
    result = run("optimize", model, *flags, "-o", folder / "int8", "--json", inferd=inferd)
    assert result.returncode == 0, result.stderr
    assert json.loads(result.stdout)["written"]


def check_each_kind(serve: Serve, inferd: Path, folder: Path) -> None:
    """Of all this machine's files, `inferd` need see only `folder`."""
    check_serving(serve, inferd, folder / "models")
    check_optimizing(inferd, folder)
