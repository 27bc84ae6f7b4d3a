"""`inferd pull` of a pipeline, which brings its steps too."""

import json
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from harness.hub import Answer, Hub, files_in, running_hub

STEPS = {"detector": "finder", "direction": "turner", "recognizer": "speller"}


def add_pipeline(hub: Hub, name: str, steps: object, **keys: object) -> None:
    entries = json.loads(hub.catalogue.read_text())
    entries[name] = {"licence": "MIT", "settings": {"ocr": steps}, **keys}
    hub.catalogue.write_text(json.dumps(entries))


@pytest.fixture
def hub(tmp_path: Path) -> Iterator[Hub]:
    with running_hub(tmp_path) as running:
        for name in STEPS.values():
            running.add_entry(name, name.encode() * 1000)
        add_pipeline(running, "reader", STEPS)
        yield running


def test_a_pipeline_comes_with_its_steps(hub):
    folder = hub.pulls("reader")

    assert folder == hub.repository / "reader"
    assert hub.models() == ["finder", "reader", "speller", "turner"]
    assert files_in(folder).keys() == {"inferd.json", ".source.json"}
    assert json.loads((folder / "inferd.json").read_text()) == {"ocr": STEPS}
    assert (hub.repository / "speller/1/model.onnx").read_bytes() == b"speller" * 1000
    assert list((hub.repository / ".partial").iterdir()) == []
    [listed] = [line for line in hub.pull().stdout.splitlines() if line.startswith("reader ")]
    assert listed.split() == ["reader", "19", "kB", "ocr", "MIT", "(pulled)"]


def test_pulling_again_fetches_only_what_is_missing_and_keeps_edits(hub):
    hub.pulls("turner")
    folder = hub.pulls("reader")
    (folder / "inferd.json").write_text("{}")
    assert hub.pulls("reader", HF_HUB_OFFLINE="1") == folder
    assert len(hub.store.seen) == 3

    (hub.repository / "finder").rename(hub.repository.parent / "elsewhere")
    assert hub.pulls("reader") == folder
    assert hub.models() == ["finder", "reader", "speller", "turner"]
    assert len(hub.store.seen) == 4
    assert (folder / "inferd.json").read_text() == "{}"


def test_one_bad_step_leaves_nothing_and_the_good_ones_are_not_fetched_twice(hub):
    hub.faults = [
        lambda good: good,
        lambda good: good,
        lambda good: Answer(200, body=good.body[::-1]),
    ]
    hub.refuses("reader", "speller", "SHA-256")
    assert hub.models() == []

    hub.pulls("reader")
    assert len(hub.store.seen) == 4


@pytest.mark.parametrize("taken", ["reader/notes.txt", "speller/model.onnx", "turner.onnx"])
def test_no_name_of_the_users_is_taken(hub, taken):
    (hub.repository / taken).parent.mkdir(parents=True)
    (hub.repository / taken).write_bytes(b"mine")
    hub.refuses("reader", f"{taken.split('/')[0]} exists, and was not pulled")
    assert files_in(hub.repository) == {taken: b"mine"}
    assert hub.store.seen == []


def test_pipelines_that_share_steps_are_pulled_at_once(hub):
    add_pipeline(hub, "other", {"detector": "speller", "recognizer": "finder"})
    with ThreadPoolExecutor() as pool:
        list(pool.map(hub.pulls, ["reader", "other", "reader", "speller"]))
    assert hub.models() == ["finder", "other", "reader", "speller", "turner"]
    assert len(hub.store.seen) == 3


@pytest.mark.parametrize(
    ("steps", "keys", "mention"),
    [
        ({**STEPS, "detector": "absent"}, {}, "'absent' is not"),
        ({**STEPS, "detector": "wrong"}, {}, "'wrong' is not"),
        ({**STEPS, "detector": "reader"}, {}, "'reader' is not"),
        ({**STEPS, "detector": "../finder"}, {}, "'../finder' is not"),
        ({"detector": "finder"}, {}, "a detector and a recognizer"),
        (["finder"], {}, "a detector and a recognizer"),
        (STEPS, {"size": 3}, "a pipeline has licence and settings"),
    ],
)
def test_a_wrong_pipeline_is_explained(hub, steps, keys, mention):
    add_pipeline(hub, "wrong", steps, **keys)
    hub.refuses("wrong", str(hub.catalogue), mention)
