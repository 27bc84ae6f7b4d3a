"""The main job, on real input."""

import json
import re
import subprocess
from pathlib import Path

import numpy as np
import onnxruntime
import pytest
from PIL import Image

from harness.pictures import distance, png_of, send_photo
from harness.places import EXAMPLES, is_sanitized, outside
from harness.process import Serve, Server
from harness.protocol import Tensors, fp32, int64
from harness.text_models import from_hub
from harness.waiting import PATIENCE

MINILM = "Xenova/all-MiniLM-L6-v2"
# Every word is one token of its vocabulary.
SENTENCES = [
    "a cat sleeps on the sofa",
    "the dog is asleep on a couch",
    "interest rates rose again",
    "the last of these is a good deal longer than all the others",
]


def test_the_requests_in_the_examples_readme(server: Server, tmp_path: Path) -> None:
    commands = re.findall(r"^curl .*", (EXAMPLES / "README.md").read_text(), re.MULTILINE)
    (tmp_path / "examples").symlink_to(EXAMPLES)

    digit, _ = (
        subprocess.check_output(
            re.sub(r"http://[^/]+", server.url, command), shell=True, cwd=tmp_path, timeout=PATIENCE
        )
        for command in commands
    )

    assert json.loads(digit)["outputs"][0]["data"][0].endswith(":7:seven")
    cutout = Image.open(tmp_path / "cutout.png")
    assert cutout.size == Image.open(EXAMPLES / "product.jpg").size
    alpha = np.asarray(cutout.getchannel("A"))
    assert (alpha[0, 0], alpha[cutout.height // 2, cutout.width // 2]) == (0, 255)


@pytest.mark.parametrize("name", ["astronaut.png", "camera.png"])
def test_selfie_cuts_a_person_out_with_no_settings(serve: Serve, name: str) -> None:
    server = serve(outside("models/selfie"))

    cutout = png_of(send_photo(server, "selfie", "cutout", outside(f"photos/{name}")), "RGBA")

    assert distance(cutout.getchannel("A"), Image.open(outside(f"photos/masks/{name}"))) < 3


def test_iris_gives_labels_and_a_map_for_each_flower(serve: Serve) -> None:
    flowers = fp32([[5.1, 3.5, 1.4, 0.2], [5.7, 2.8, 4.1, 1.3], [7.7, 3.0, 6.1, 2.3]])

    outputs = serve(outside("models/iris")).infer("iris", {"float_input": flowers}).outputs()

    assert outputs["label"].tolist() == [0, 1, 2]
    scores = [json.loads(text) for text in outputs["probabilities"]]
    assert [max(score, key=score.get) for score in scores] == ["0", "1", "2"]


def test_mnist_needs_none_of_the_weights_that_it_lists_as_inputs(serve: Serve) -> None:
    eight = fp32(Image.open(outside("models/mnist/eight.png")).convert("L")) / 255

    reply = serve(outside("models/mnist")).infer("mnist", {"Input3": eight.reshape(1, 1, 28, 28)})

    assert reply.output().argmax() == 8


def tokenize(vocabulary: dict[str, int], sentences: list[str]) -> Tensors:
    ids = np.zeros((len(sentences), 16), np.int64)
    for row, sentence in zip(ids, sentences, strict=True):
        words = ["[CLS]", *sentence.split(), "[SEP]"]
        row[: len(words)] = [vocabulary[word] for word in words]
    return {"input_ids": ids, "attention_mask": int64(ids > 0), "token_type_ids": 0 * ids}


@pytest.mark.skipif(is_sanitized(), reason="the time goes to ONNX Runtime, which is not sanitized")
def test_minilm_gives_the_embeddings_of_onnx_runtime_itself(serve: Serve) -> None:
    file = from_hub(MINILM, "onnx/model.onnx")
    vocabulary = json.loads(from_hub(MINILM, "tokenizer.json").read_bytes())["model"]["vocab"]
    direct = onnxruntime.InferenceSession(file)
    server = serve(file)

    whole = tokenize(vocabulary, SENTENCES)
    singles = [tokenize(vocabulary, [sentence]) for sentence in SENTENCES]
    replies = [server.infer("model", whole, binary=binary) for binary in (False, True)]
    replies += server.infer_together("model", singles)

    for inputs, reply in zip([whole, whole, *singles], replies, strict=True):
        np.testing.assert_allclose(reply.output(), direct.run(None, inputs)[0], atol=1e-4)
