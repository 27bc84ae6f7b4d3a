"""What `inferd pull` fetches, and where it puts it."""

import json
import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import onnx
import pytest

from harness.hub import COMMIT, Hub, files_in, running_hub, sha256
from harness.image_models import answering, install
from harness.places import MODELS, ROOT
from harness.process import Serve, run
from harness.protocol import Tensors

MODEL = (MODELS / "identity_fp32/1/model.onnx").read_bytes()
EXTERNAL = MODELS / "external_data/1"
VARIANTS = {"onnx/model.onnx": b"plain", "onnx/model_fp16.onnx": b"half", "b/model.ort": b"ort"}
# By task, the outputs of a model that stands in for one of the catalogue's.
STAND_IN_OUTPUTS: dict[str, Tensors] = {
    "cutout": {"mask": np.zeros((1, 1, 64, 64), "f4")},
    "classify": {"logits": np.zeros((1, 10), "f4")},
    "detect": {"logits": np.zeros((1, 20, 10), "f4"), "pred_boxes": np.zeros((1, 20, 4), "f4")},
    "tensors": {"values": np.zeros((1, 10), "f4")},
}


@pytest.fixture
def hub(tmp_path: Path) -> Iterator[Hub]:
    with running_hub(tmp_path) as running:
        running.repos["acme/echo"] = {"onnx/model.onnx": MODEL}
        yield running


def with_weights_at(location: str) -> bytes:
    model = onnx.load(EXTERNAL / "model.onnx", load_external_data=False)
    for tensor in model.graph.initializer:
        for entry in tensor.external_data:
            if entry.key == "location":
                entry.value = location
    model.metadata_props.add(key="location", value="Paris")
    return bytes(model.SerializeToString())


def test_the_catalogue_is_listed_with_licences(hub: Hub) -> None:
    hub.add_entry("mine", MODEL, task="embed")
    hub.pulls("mine")

    lines = {line.split()[0]: line for line in hub.pull().stdout.splitlines() if line}

    assert re.search(r"179 MB +cutout +Apache-2.0 .*\(default\)", lines["isnet-general-use"])
    assert re.search(r"embed +MIT .*\(pulled\)", lines["mine"])
    assert [name for name in lines if "NON-COMMERCIAL" in lines[name]] == ["rmbg-1.4", "rmbg-2.0"]


def test_inferd_accepts_the_settings_of_every_catalogue_entry(tmp_path: Path) -> None:
    entries = json.loads((ROOT / "server/pull/catalogue.json").read_text())
    # Those of the others are tried on the real models.
    entries = {name: entry for name, entry in entries.items() if entry["task"] in STAND_IN_OUTPUTS}
    for name, entry in entries.items():
        model = answering(STAND_IN_OUTPUTS[entry["task"]], "float[1,3,h,w] image")
        folder = install(tmp_path / name, model)
        (folder / "inferd.json").write_text(json.dumps(entry.get("settings", {})))

    result = run("inspect", "--json", tmp_path)

    assert (result.returncode, "warning" in result.stderr) == (0, False), result.stderr
    tasks = {found["name"]: found["tasks"] for found in map(json.loads, result.stdout.splitlines())}
    assert tasks.keys() == entries.keys()
    assert all(e["task"] in ("tensors", *tasks[name]) for name, e in entries.items())


def test_dev_and_the_manual_agree_with_the_catalogue(hub: Hub) -> None:
    [default] = [line.split()[0] for line in hub.pull().stdout.splitlines() if "(default)" in line]
    assert f"pull {default} " in (ROOT / "dev").read_text()
    names = json.loads((ROOT / "server/pull/catalogue.json").read_text())
    assert [name for name in names if f"`{name}`" not in (ROOT / "docs/pull.md").read_text()] == []


def test_a_catalogue_model_gets_its_settings_and_keeps_edits(hub: Hub) -> None:
    settings = {"image": {"task": "cutout", "mean": [0.485, 0.456, 0.406], "min_max": True}}
    hub.add_entry("u2netp", MODEL, settings=settings)

    folder = hub.pulls("u2netp")

    assert folder == hub.repository / "u2netp"
    assert (folder / "1/model.onnx").read_bytes() == MODEL
    assert json.loads((folder / "inferd.json").read_text()) == settings
    assert "0.485," in (folder / "inferd.json").read_text()
    assert list((hub.repository / ".partial").iterdir()) == []

    (folder / "inferd.json").write_text("{}")
    assert hub.pulls("u2netp") == hub.pulls("u2netp", HF_HUB_OFFLINE="1") == folder
    assert (folder / "inferd.json").read_text() == "{}"
    assert len(hub.store.seen) == 1


def test_a_non_commercial_licence_is_said(hub: Hub) -> None:
    hub.add_entry("strict", MODEL, non_commercial=True)
    hub.add_entry("free", MODEL)
    hub.licence = "cc-by-nc-4.0"
    assert "NON-COMMERCIAL" in hub.pull("strict").stderr
    assert "NON-COMMERCIAL" in hub.pull("hf:acme/echo").stderr
    assert "NON-COMMERCIAL" not in hub.pull("free").stderr


def test_a_card_may_list_several_licences(hub: Hub) -> None:
    hub.licence = ["mit", "cc-by-nc-4.0"]
    assert "NON-COMMERCIAL" in hub.pull("hf:acme/echo").stderr


def test_the_rest_of_a_card_may_hold_any_json(hub):
    hub.card = {"training_flops": 10**20, "widget": [{"text": "a\0b"}]}
    assert files_in(hub.pulls("hf:acme/echo"))["1/model.onnx"] == MODEL


def test_a_hub_model_comes_with_its_config_files_and_a_record(hub: Hub) -> None:
    configs = {"config.json": b'{"a": 1}', "preprocessor_config.json": b'{"b": 2}'}
    hub.repos["acme/echo"] |= {**configs, "inferd.json": b"{}", "model.safetensors": b"x"}

    files = files_in(hub.pulls("hf:acme/echo"))

    record = json.loads(files.pop(".source.json"))
    assert files == {"1/model.onnx": MODEL, **configs}
    assert record["source"] == f"hf:acme/echo@{COMMIT}:onnx/model.onnx"
    assert (record["sha256"], record["licence"]) == (sha256(MODEL), "mit")
    assert all(COMMIT in seen.target for seen in hub.front.seen if "/resolve/" in seen.target)

    hub.front.seen.clear()
    assert hub.pulls("hf:acme/echo@main:onnx/model.onnx") == hub.repository / "echo"
    assert hub.front.seen == []


def test_the_catalogue_has_the_last_word_on_a_hub_file(hub: Hub) -> None:
    hub.add_entry("same", MODEL, source="hf:acme/echo")
    hub.add_entry("changed", MODEL[::-1], source="hf:acme/echo")
    hub.pulls("same")
    hub.refuses("changed", "SHA-256")


@pytest.mark.parametrize(
    ("suffix", "name", "file", "content"),
    [
        ("", "net", "model.onnx", b"plain"),
        (":onnx/model_fp16.onnx", "net-fp16", "model.onnx", b"half"),
        (":fp16", "net-fp16", "model.onnx", b"half"),
        (":b/model.ort", "net-b", "model.ort", b"ort"),
        ("@refs/pr/1:fp16", "net-fp16-refs-pr-1", "model.onnx", b"half"),
        (f"@{COMMIT}", "net-c0ffee00", "model.onnx", b"plain"),
    ],
)
def test_revisions_and_variants(
    hub: Hub, suffix: str, name: str, file: str, content: bytes
) -> None:
    hub.repos["acme/net"] = VARIANTS
    hub.revisions.add("refs/pr/1")
    for _ in range(2):
        assert hub.pulls(f"hf:acme/net{suffix}") == hub.repository / name
    assert (hub.repository / name / "1" / file).read_bytes() == content


@pytest.mark.parametrize("repo", ["modnet", "123"])
def test_the_owner_is_added_to_a_name_that_would_mislead(hub: Hub, repo: str) -> None:
    hub.repos[f"acme/{repo}"] = {"an odd #name?.onnx": MODEL}
    assert hub.pulls(f"hf:acme/{repo}").name == f"acme-{repo}"


@pytest.mark.parametrize("location", ["model_q4.onnx_data", "./sub/w.bin", "long" * 40])
def test_external_weights_are_fetched_and_served(hub: Hub, serve: Serve, location: str) -> None:
    weights = (EXTERNAL / "weights.bin").read_bytes()
    hub.repos["acme/big"] = {
        "onnx/model_q4.onnx": with_weights_at(location),
        f"onnx/{location.removeprefix('./')}": weights,
        "onnx/model.onnx_data": b"of another variant",
    }

    folder = hub.pulls("hf:acme/big")

    assert sorted(files_in(folder / "1")) == sorted(["model.onnx", location.removeprefix("./")])
    assert serve(hub.repository).index()["big"]["state"] == "READY"


@pytest.mark.parametrize("location", ["../inferd.json", "../../../../escape", "model.onnx", "a//b"])
def test_weights_cannot_leave_their_folder(hub: Hub, location: str) -> None:
    hub.repos["acme/bad"] = {location: b"x", "model.onnx": with_weights_at(location)}
    hub.refuses("hf:acme/bad", "not a safe place")
    assert len(hub.store.seen) == 1


@pytest.mark.parametrize(
    ("files", "reference", "mentions"),
    [
        ({}, "hf:acme/typo", ["no repository acme/typo", "HF_TOKEN"]),
        (VARIANTS, "hf:acme/net@v9", ["no revision 'v9'"]),
        (VARIANTS, "hf:acme/net:q4", ["no model file 'q4'", "onnx/model_fp16.onnx"]),
        ({"a.onnx": b"a", "b.onnx": b"b"}, "hf:acme/net", [":FILE", "a.onnx, b.onnx"]),
        ({"model.safetensors": b"x"}, "hf:acme/net", ["no ONNX file", "optimum-cli export onnx"]),
        ({"../x.onnx": b"x", "/x.onnx": b"x", "\x1b.onnx": b"x"}, "hf:acme/net", ["no ONNX file"]),
        ({"model.onnx": with_weights_at("w.bin")}, "hf:acme/net", ["needs w.bin"]),
        ({}, "u2nept", ["did you mean 'u2ne"]),
        ({}, "acme/net", ["hf:OWNER/REPO"]),
        ({}, "hf:acme/..", ["expected hf:OWNER/REPO"]),
    ],
)
def test_what_cannot_be_had_is_explained(
    hub: Hub, files: dict[str, bytes], reference: str, mentions: list[str]
) -> None:
    hub.repos["acme/net"] = files
    hub.refuses(reference, *mentions)


@pytest.mark.parametrize(
    ("name", "keys", "mention"),
    [
        ("../up", {}, "a name is made of"),
        ("7", {}, "not a number"),
        ("m", {"sha256": "abc"}, "64 hex digits"),
        ("m", {"size": 0}, "'size'"),
        ("m", {"source": "model.onnx"}, "'source'"),
        ("m", {"license": "MIT"}, "license"),
    ],
)
def test_a_wrong_catalogue_is_explained(
    hub: Hub, name: str, keys: dict[str, object], mention: str
) -> None:
    hub.add_entry(name, MODEL, **keys)
    hub.refuses(name, str(hub.catalogue), mention)


def test_nothing_in_the_repository_is_replaced(hub: Hub) -> None:
    hub.repos["other/echo"] = hub.repos["acme/mine"] = {"model.onnx": b"other"}
    folder = hub.pulls("hf:acme/echo")
    (hub.repository / "mine.onnx").write_bytes(MODEL)

    hub.refuses("hf:other/echo", "already holds hf:acme/echo")
    hub.refuses("hf:acme/mine", "mine.onnx exists")
    (folder / "1/model.onnx").unlink()
    hub.refuses("hf:acme/echo", "lost its model file")


def test_one_failure_does_not_stop_the_rest(hub: Hub) -> None:
    assert hub.pull("hf:acme/typo", "hf:acme/echo").returncode == 1
    assert hub.models() == ["echo"]


@pytest.mark.parametrize("place", ["data", ".local/share"])
def test_serve_falls_back_to_the_default_repository(
    hub: Hub, serve: Serve, tmp_path: Path, monkeypatch: pytest.MonkeyPatch, place: str
) -> None:
    data = str(tmp_path / place) if place == "data" else ""
    env = {"HOME": str(tmp_path), "XDG_DATA_HOME": data, "INFERD_REPOSITORY": ""}
    monkeypatch.chdir(tmp_path)
    nothing = run("serve", "--port", 0, env=env)
    assert nothing.returncode == 1
    assert "inferd pull" in nothing.stderr

    assert hub.pulls("hf:acme/echo", **env) == tmp_path / place / "inferd/models/echo"
    server = serve(env=env)
    assert list(server.index()) == ["echo"]
    assert "skipping" not in server.log
    assert "libcurl" not in Path(f"/proc/{server.pid}/maps").read_text()

    (tmp_path / "models").mkdir()
    (tmp_path / "models/near.onnx").write_bytes(MODEL)
    assert list(serve(env=env).index()) == ["near"]


def test_a_model_from_the_real_hub_is_served(serve: Serve, tmp_path: Path) -> None:
    reference = "hf:Xenova/all-MiniLM-L6-v2:quantized"
    result = run("pull", reference, "--repository", tmp_path)
    if re.search("cannot reach|status 403|try again later|HF_HUB_OFFLINE", result.stderr):
        pytest.skip(f"the hub is out of reach: {result.stderr.splitlines()[-1]}")
    assert result.returncode == 0, result.stderr

    folder = Path(result.stdout.strip())
    record = json.loads((folder / ".source.json").read_text())
    assert record["sha256"] == sha256((folder / "1/model.onnx").read_bytes())
    assert json.loads((folder / "config.json").read_text())["model_type"] == "bert"
    ids = np.array([[101, 7592, 102]], np.int64)
    inputs = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": 0 * ids}
    reply = serve(tmp_path).infer(folder.name, inputs)
    assert reply.status == 200
    assert reply.json()["outputs"][0]["shape"] == [1, 3, 384]
