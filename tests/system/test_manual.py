"""The manual's commands work as they are written, and its links lead somewhere."""

import json
import re
import shutil
from collections.abc import Iterator
from pathlib import Path

import onnx
import pytest
from PIL import Image

from harness.detectors import columns, detector, ultralytics
from harness.hub import files_in, running_hub
from harness.manual import PAGES, Reader, blocks, commands, prose
from harness.models import write_model
from harness.places import BUILD, DEPS, EXAMPLES, ROOT
from harness.process import run
from harness.protocol import Request
from harness.text_models import encoder, write_text_model
from harness.wire import make_certificate

# What would change the machine, take minutes or need what it may lack, and what does the same.
TESTED_ELSEWHERE = {
    r"\./dev test": "test_manual.py",
    r"\./dev fuzz|build/fuzz/": "../../.ci/run",
    r"INFERD_EVERY_FLOAT=": "../unit/base/test_number.c",
    r"\./dev gpu-kit|tar -xf gpu-kit|gpu-kit/run": "test_gpu_kit.py",
    r"\./dev run --gpu": "test_cuda_libraries.py",
    r"\./dev run --device": "test_plugins.py",
    r"inferd get-runtime": "test_get_runtime.py",
    r"inferd pull pp-ocrv6": "test_pull_pipeline.py",
    r"curl .*/pp-ocrv6/ocr": "test_ocr_real_models.py",
    r"inferd serve .*--otlp-endpoint": "test_spans.py",
    r"cmake ": "test_packages.py",
    r"git clone|cd inferd|\./dev (build|package)": "test_distributions.py",
    r"sudo|inferd serve /usr/": "test_packages.py",
    r"(MODELS=\S+ )?docker ": "test_images.py",
    r"grpcurl ": "test_grpc_clients.py",
    r"helm ": "test_kubernetes.py",
}
DIGITS = EXAMPLES / "models/digits/model.onnx"
BACKDROP = EXAMPLES / "models/backdrop/model.onnx"
# What the manual's PyTorch code exports, for machines that have no torch.
NET = """(float[batch, 4] x) => (float[batch, 3] y) <int64[3] three = {0, 1, 2}> {
    y = Gather<axis = 1>(x, three)
}"""
METER = """(float[n,4] chunk, float[n,4] h_in) => (float[n,4] level, float[n,4] h_out) {
    level = Max(chunk, h_in)
    h_out = Identity(level)
}"""
# Of the manual's ensemble.
STEPS = {
    "normalize": """(uint8[n,224,224,3] raw) => (float[n,224,224,3] pixels) {
        pixels = Cast<to = 1>(raw)
    }""",
    "resnet": """(float[n,224,224,3] input) => (float[n,1000] logits)
        <int64[1] start = {0}, int64[1] end = {1000}, int64[1] axis = {1}> {
        flat = Flatten(input)
        logits = Slice(flat, start, end, axis)
    }""",
}

each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))


def lay_out(folder: Path) -> None:
    """A checkout, with the files that the manual takes its reader to have."""
    (folder / "build").symlink_to(BUILD)
    (folder / "dev").symlink_to(ROOT / "dev")
    shutil.copytree(EXAMPLES, folder / "examples")
    (folder / "photos").mkdir()
    for photo in ["photo.jpg", "photos/a.jpg", "photos/b.jpg"]:
        shutil.copy(EXAMPLES / "product.jpg", folder / photo)
    shutil.copy(DIGITS, folder / "model.onnx")
    (folder / "reviews.txt").write_text("A fine mug.\nIt came late.\n")
    write_model(folder / "models/net.onnx", NET)
    yolo = detector({"output0": columns(84, [32, 32, 8, 8, 0, 0.9, 0])})
    onnx.helper.set_model_props(yolo, ultralytics("detect"))
    onnx.save(yolo, folder / "yolo.onnx")
    make_certificate(folder)
    for name, graph in STEPS.items():
        write_model(folder / f"repository/{name}.onnx", graph)
    (folder / "repository/classifier").mkdir()
    ensemble = dict(blocks(ROOT / "docs/pipelines.md"))["pbtxt"]
    (folder / "repository/classifier/config.pbtxt").write_text(ensemble)
    write_model(folder / "streaming/meter/1/model.onnx", METER)
    sequences = dict(blocks(ROOT / "docs/sequences.md"))["pbtxt"]
    (folder / "streaming/meter/config.pbtxt").write_text(sequences)


@pytest.fixture
def reader(tmp_path: Path, tmp_path_factory: pytest.TempPathFactory) -> Iterator[Reader]:
    lay_out(tmp_path)
    with running_hub(tmp_path) as hub:
        hub.add_entry("isnet-general-use", BACKDROP.read_bytes())
        source = tmp_path_factory.mktemp("embedder")
        write_text_model(source, encoder(), place="onnx/model.onnx")
        hub.repos["Xenova/all-MiniLM-L6-v2"] = files_in(source)
        reader = Reader(tmp_path, {**hub.env, "CURL_CA_BUNDLE": str(tmp_path / "cert.pem")})
        try:
            reader.type_command("inferd serve examples/models")
            yield reader
        finally:
            reader.stop_server()


def adapt(command: str) -> str:
    if command == "./dev run":
        # It builds the release preset, and must not keep the made-up remover.
        is_release = BUILD == ROOT / "build"
        return "env HF_HUB_OFFLINE=1 ./dev run" if is_release else "inferd serve examples/models"
    return command.replace("=/models", "=models")


def follow(page: Path, reader: Reader, torch_python: Path | None = None) -> None:
    for language, text in blocks(page):
        if language == "sh":
            for command in commands(text):
                if not any(re.match(pattern, command) for pattern in TESTED_ELSEWHERE):
                    reader.type_command(adapt(command))
        elif language == "python" and "torch" not in text:
            reader.type_python(text)
        elif language == "python" and torch_python:
            reader.type_python(text, torch_python)


@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if {"sh", "python"} & dict(blocks(page)).keys()],
    ids=lambda page: str(page.relative_to(ROOT)),
)
def test_the_commands_succeed(page: Path, reader: Reader) -> None:
    follow(page, reader)

    for cutout in reader.folder.glob("cutout*/*.png"), reader.folder.glob("cutout.png"):
        assert {Image.open(file).mode for file in cutout} <= {"RGBA"}


@pytest.mark.exports
def test_the_first_model_comes_from_real_pytorch(reader: Reader) -> None:
    (reader.folder / "models/net.onnx").unlink()

    follow(ROOT / "docs/first-model.md", reader, DEPS / "torch/bin/python")

    assert b"pytorch" in (reader.folder / "models/net.onnx").read_bytes()


def test_the_readme_shows_a_real_reply(server) -> None:
    shown = json.loads(dict(blocks(PAGES[0]))["json"])

    request = Request((EXAMPLES / "digit.json").read_bytes())
    given = server.post("/v2/models/digits/infer", request).json()

    for reply in shown, given:
        classes = [each.split(":", 1) for each in reply["outputs"][0]["data"]]
        reply["outputs"][0]["data"] = [(round(float(score), 3), name) for score, name in classes]
    assert shown == given


def test_what_is_left_out_has_a_test() -> None:
    here = Path(__file__).parent
    assert [name for name in TESTED_ELSEWHERE.values() if not (here / name).exists()] == []


def test_the_page_of_options_ends_with_the_option_table() -> None:
    table = run("--help=markdown").stdout
    assert (ROOT / "docs/options.md").read_text().endswith(f"\n\n{table}")


@each_page
def test_the_json_is_valid(page: Path) -> None:
    for language, text in blocks(page):
        assert language != "json" or isinstance(json.loads(text), dict)


def anchors(page: Path) -> set[str]:
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@each_page
def test_the_links_lead_somewhere(page: Path) -> None:
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose(page)):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


def test_the_readme_lists_every_page() -> None:
    readme = PAGES[0].read_text()
    assert [page for page in PAGES[1:] if f"({page.relative_to(ROOT)})" not in readme] == []
