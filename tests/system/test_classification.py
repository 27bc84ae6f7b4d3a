"""The classification extension: the best few of an output, as "score:index[:label]"."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pytest

from harness.image_models import answering, install
from harness.models import write_folder
from harness.pictures import send_photo
from harness.places import IMAGES
from harness.process import Serve, Server, serving
from harness.protocol import Json, fp32


def top(count: object) -> list[Json]:
    return [{"name": "output0", "parameters": {"classification": count}}]


@pytest.fixture(scope="module")
def labelled(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Server]:
    graph = "(float[batch,3] input0) => (float[batch,3] output0) { output0 = Identity(input0) }"
    folder = write_folder(tmp_path_factory.mktemp("models") / "fruit", graph)
    (folder / "labels.txt").write_bytes('\ufeffapple\r\n"ugli" fruit\r\n梨\r\n'.encode())
    with serving(folder) as server:
        yield server


@pytest.mark.parametrize("binary", [False, True], ids=["json", "binary"])
def test_each_row_gets_its_best_classes_with_labels(labelled: Server, binary: bool) -> None:
    scores = {"input0": fp32([[0.25, 4, -1], [2, 1, 3]])}

    reply = labelled.infer("fruit", scores, binary=binary, outputs=top(2))

    assert reply.output().tolist() == [
        [b'4.000000:1:"ugli" fruit', b"0.250000:0:apple"],
        ["3.000000:2:梨".encode(), b"2.000000:0:apple"],
    ]


def test_without_a_batch_axis_or_labels_the_whole_tensor_is_ranked(server: Server) -> None:
    reply = server.infer("identity_fp32", {"input0": fp32([1, 3, 2])}, outputs=top(10))
    assert reply.output().tolist() == [b"3.000000:1", b"2.000000:2", b"1.000000:0"]


@pytest.fixture(scope="module")
def unbatched(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Server]:
    root = tmp_path_factory.mktemp("models")
    coupled = """(float[batch,3] input0) => (float[batch,3] output0, float[batch] best) {
        least = ReduceMin<axes = [0]>(input0)
        output0 = Sub(input0, least)
        best = ReduceMax<axes = [1], keepdims = 0>(output0)
    }"""
    write_folder(root / "coupled", coupled)
    (write_folder(root / "remarked", coupled) / "config.pbtxt").write_text('backend: "onnxruntime"')
    (write_folder(root / "flat", coupled) / "config.pbtxt").write_text("max_batch_size: 0")
    for name, shape in [("fixed", "[2,3]"), ("column", "[3,1,1]")]:
        graph = f"(float{shape} input0) => (float{shape} output0) {{ output0 = Identity(input0) }}"
        write_folder(root / name, graph)
    with serving(root) as server:
        yield server


ROWS = [[0, 4, 1], [2, 0, 0]]


@pytest.mark.parametrize(
    ("model", "scores", "expected"),
    [
        ("coupled", ROWS, [[b"4.000000:1"], [b"2.000000:0"]]),
        ("remarked", ROWS, [[b"4.000000:1"], [b"2.000000:0"]]),
        ("fixed", ROWS, [[b"4.000000:1"], [b"2.000000:0"]]),
        ("coupled", ROWS[:1], [b"0.000000:0"]),
        ("column", [[[1]], [[3]], [[2]]], [b"3.000000:1"]),
        ("flat", ROWS[::-1], [b"4.000000:4"]),
    ],
)
def test_rows_are_mixed_only_where_a_config_says_that_there_are_none(
    unbatched: Server, model: str, scores: object, expected: object
) -> None:
    reply = unbatched.infer(model, {"input0": fp32(scores)}, outputs=top(1))
    assert reply.output().tolist() == expected


def test_one_value_for_each_row_is_no_list_of_scores(unbatched: Server) -> None:
    wanted = [{"name": "best", "parameters": {"classification": 1}}]
    reply = unbatched.infer("coupled", {"input0": fp32(ROWS)}, outputs=wanted)
    assert reply.output().tolist() == [[b"4.000000:0"], [b"2.000000:0"]]


@pytest.mark.parametrize("count", [-1, 1.5, "three"])
def test_count_must_be_a_natural_number(server: Server, count: object) -> None:
    reply = server.infer("identity_fp32", {"input0": fp32([1])}, outputs=top(count))
    reply.error(400, "classification")


def test_strings_cannot_be_ranked(server: Server) -> None:
    words = {"input0": np.array([b"word"], object)}
    server.infer("identity_bytes", words, outputs=top(1)).error(400, "output0")


def test_no_output_gets_the_labels_of_another(serve: Serve, tmp_path: Path) -> None:
    """The photo task reads the graph's first output."""
    heads = {name: fp32([[0, 1]]) for name in ("make", "colour", "doors", "unlisted")}
    folder = install(tmp_path / "car", answering(heads))
    (folder / "makes.txt").write_text("Fiat\nSaab\n")
    (folder / "colours.txt").write_text("red\nblue\n")
    (folder / "config.pbtxt").write_text("""output [
        { name: "colour" label_filename: "colours.txt" },
        { name: "make" label_filename: "makes.txt" },
        { name: "doors" }
    ]""")
    server = serve(folder)

    wanted = [{"name": name, "parameters": {"classification": 1}} for name in heads]
    reply = server.infer("car", {"image": np.zeros((1, 3, 64, 64), np.float32)}, outputs=wanted)
    labels = [best.item().split(b":")[2:] for best in reply.outputs().values()]
    assert labels == [[b"Saab"], [b"blue"], [], []]
    classes = send_photo(server, "car", "classify", IMAGES / "1x1.png").json()["classes"]
    assert [each["label"] for each in classes] == ["Saab", "Fiat"]
