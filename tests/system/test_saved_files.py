"""Files and requests as editors and other programs save them mean the same, or name their fault."""

import base64
import json
from collections.abc import Callable, Iterator
from pathlib import Path

import pytest

from harness.image_models import answering, install
from harness.models import write_folder
from harness.places import IMAGES, MODELS
from harness.process import Serve, Server, serving
from harness.protocol import Reply, Request, fp32

SAVERS: dict[str, Callable[[str], bytes]] = {
    "clean": str.encode,
    "bom": lambda text: text.encode("utf-8-sig"),
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "blank_lines": lambda text: (text + "\n \n\n").encode(),
    "utf16": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "utf16_be": lambda text: ("\ufeff" + text).encode("utf-16-be"),
}
LABELS = ["café", "梨", "кот"]
SCORES = {"scores": fp32([[0.5, 0.3, 0.2]])}
PHOTO = (IMAGES / "1x1.png").read_bytes()


def typed(**members: object) -> str:
    return json.dumps(members, indent=2, ensure_ascii=False) + "\n"


HUB_FILES = {
    "inferd.json": typed(image={"task": "classify", "activation": "none"}, instances=2),
    "config.json": typed(id2label=dict(zip(["0", "1", "2", "note"], [*LABELS, "x"], strict=True))),
    "preprocessor_config.json": typed(image_mean=[0.25] * 3),
}
TRITON_FILES = {
    "config.pbtxt": "# Größe\ninstance_group [\n  { count: 2 }\n]\n",
    "labels.txt": "\n".join(LABELS) + "\n",
}
FOREIGN_CONFIGS = {
    "gbk_comment": "# 两个实例\ninstance_group { count: 2 } # 完".encode("gbk"),
    "gbk_string": '\nparameters { key: "梨" }'.encode("gbk"),
    "gbk_word": "\n梨: 1".encode("gbk"),
}
INPUT = {"name": "input0", "datatype": "FP32", "shape": [1], "data": [1.5]}
REQUESTS = {
    "/v2/models/identity_fp32/infer": typed(id="梨", inputs=[INPUT]),
    "/v2/models/hub_clean/classify": typed(top=2, image=base64.b64encode(PHOTO).decode()),
    "/v2/repository/index": typed(ready=True),
}
# Blank lines that counted as labels would make this a YOLOv8 of three classes, not a v5 of two.
DETECTIONS = {"found": fp32([[[32, 32, 8, 8, 1, 0, 0.75]] + [[0] * 7] * 399])}


@pytest.fixture(scope="module")
def saved(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Server]:
    root = tmp_path_factory.mktemp("saved")
    for way, save in SAVERS.items():
        for kind, files in (("hub", HUB_FILES), ("triton", TRITON_FILES)):
            folder = install(root / f"{kind}_{way}", answering(SCORES))
            for name, text in files.items():
                (folder / name).write_bytes(save(text))
    for name, labels in (("boxes", ["a", "b"]), ("boxes_and_blank", ["a", "b", ""])):
        install(root / name, answering(DETECTIONS), labels=labels)
    install(root / "gap", answering(SCORES), labels=["a", "", "c"])
    (install(root / "latin1", answering(SCORES)) / "labels.txt").write_bytes(b"tea\ncaf\xe9\n")
    for name, config in FOREIGN_CONFIGS.items():
        (install(root / name, answering(SCORES)) / "config.pbtxt").write_bytes(config)
    (install(root / "slip", answering(SCORES)) / "config.json").write_text('{\n"a": 1,\n}')
    with serving(root, MODELS / "identity_fp32") as server:
        yield server


def ask(server: Server, model: str, task: str) -> Reply:
    return server.post(f"/v2/models/{model}/{task}", Request(PHOTO))


@pytest.mark.parametrize("way", SAVERS)
def test_a_models_files(saved: Server, way: str) -> None:
    for model in (f"hub_{way}", f"triton_{way}"):
        classes = json.loads(ask(saved, model, "classify").body)["classes"]
        assert [each["label"] for each in classes] == LABELS
        assert saved.devices(model)["cpu"]["instances"] == 2


def test_blank_lines_after_the_labels_are_no_classes(saved: Server) -> None:
    clean, with_blank = (ask(saved, name, "detect").body for name in ("boxes", "boxes_and_blank"))
    assert b'"label":"b"' in clean
    assert with_blank == clean


def test_faults_in_files_are_logged_with_their_lines(saved: Server) -> None:
    assert "gap/labels.txt: line 2 is blank" in saved.log
    assert "latin1/labels.txt is not UTF-8 text, at line 2" in saved.log
    [warning] = [line for line in saved.log.splitlines() if "slip/config.json" in line]
    assert all(part in warning for part in ("warning", "line 3", "remove the comma"))


def test_only_the_comments_of_a_config_may_be_in_another_encoding(saved: Server) -> None:
    assert saved.devices("gbk_comment")["cpu"]["instances"] == 2
    index = saved.index()
    assert "line 2" in index["gbk_string"]["reason"] and "UTF-8" in index["gbk_string"]["reason"]
    assert "line 2" in index["gbk_word"]["reason"]


@pytest.mark.parametrize("path", REQUESTS)
def test_requests(saved: Server, path: str) -> None:
    text = REQUESTS[path]
    clean = saved.post(path, Request(text.encode()))
    assert clean.status == 200
    for way in ("bom", "crlf", "blank_lines"):
        assert saved.post(path, Request(SAVERS[way](text))).body == clean.body
    for wide in (SAVERS["utf16"](text), SAVERS["utf16_be"](text), text.encode("utf-16-le")):
        saved.post(path, Request(wide)).error(400, "UTF-16", "UTF-8")
    saved.post(path, Request(b'{\n"id": "a\\nb",\n}')).error(400, "line 3")


@pytest.mark.parametrize("way", ["bom", "utf16"])
def test_the_servers_own_files(serve: Serve, tmp_path: Path, way: str) -> None:
    keys, config = tmp_path / "ключи.txt", tmp_path / "config.json"
    keys.write_bytes(SAVERS[way]("first\n\n# für Tests\nsecond\n"))
    config.write_bytes(SAVERS[way](typed(api_key_file=str(keys))))
    server = serve(MODELS / "identity_fp32", "--config", config, settle=False)

    for key, status in (("first", 200), ("second", 200), ("third", 401)):
        request = Request(b"", {"Authorization": f"Bearer {key}"})
        assert server.send("GET", "/v2", request).finish().status == status


def test_a_name_in_another_script_as_protobuf_prints_it(serve: Serve, tmp_path: Path) -> None:
    folder = write_folder(tmp_path / "m", "(float[1] x) => (float[1] y) { y = Neg(x) }")
    (folder / "model.onnx").rename(folder / "é梨.onnx")
    (folder / "config.pbtxt").write_text(r'default_model_filename: "\303\251\xe6\xa2\xa8.onnx"')
    assert serve(folder).infer("m", {"x": fp32([1])}).status == 200
