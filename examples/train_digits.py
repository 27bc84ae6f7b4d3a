"""Trains the digit classifier. Writes models/digits/ and digit.json, a request for it."""

import json
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
from numpy.typing import NDArray
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split
from sklearn.neural_network import MLPClassifier

HERE = Path(__file__).parent
SEED = 0
FULL_INK = 16
LABELS = ["zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine"]

GRAPH = f"""
<ir_version: 8, opset_import: ["" : 17]>
digits (float[batch, 8, 8] pixels) => (float[batch, 10] probabilities)
<float full_ink = {{{FULL_INK}}}>
{{
    rows = Flatten(pixels)
    scaled = Div(rows, full_ink)
    hidden = Gemm(scaled, weights0, bias0)
    active = Relu(hidden)
    logits = Gemm(active, weights1, bias1)
    probabilities = Softmax(logits)
}}
"""


def train(images: NDArray[np.float32], digits: NDArray[np.int64]) -> onnx.ModelProto:
    network = MLPClassifier(hidden_layer_sizes=(64,), alpha=0.01, max_iter=1000, random_state=SEED)
    network.fit(images.reshape(len(images), -1) / FULL_INK, digits)

    model = onnx.parser.parse_model(GRAPH)
    for name, layers in [("weights", network.coefs_), ("bias", network.intercepts_)]:
        for index, values in enumerate(layers):
            tensor = onnx.numpy_helper.from_array(values.astype(np.float32), f"{name}{index}")
            model.graph.initializer.append(tensor)
    onnx.checker.check_model(model, full_check=True)
    return model


def count_correct(model: Path, images: NDArray[np.float32], digits: NDArray[np.int64]) -> int:
    (probabilities,) = onnxruntime.InferenceSession(model).run(None, {"pixels": images})
    return int((probabilities.argmax(axis=1) == digits).sum())


def request_for(image: NDArray[np.float32]) -> str:
    """An infer request for the three likeliest classes, laid out so that the digit can be seen."""
    rows = ",\n".join("      " + ", ".join(f"{ink:2.0f}" for ink in row) for row in image)
    output = {"name": "probabilities", "parameters": {"classification": 3}}
    return f"""{{
  "inputs": [{{
    "name": "pixels",
    "datatype": "FP32",
    "shape": [1, 8, 8],
    "data": [
{rows}
    ]
  }}],
  "outputs": [{json.dumps(output)}]
}}
"""


def main() -> None:
    data = load_digits()
    images, held_out_images, digits, held_out_digits = train_test_split(
        data.images.astype(np.float32),
        data.target,
        test_size=0.25,
        stratify=data.target,
        random_state=SEED,
    )

    folder = HERE / "models" / "digits"
    folder.mkdir(parents=True, exist_ok=True)
    onnx.save(train(images, digits), folder / "model.onnx")
    (folder / "labels.txt").write_text("\n".join(LABELS) + "\n")
    (HERE / "digit.json").write_text(request_for(held_out_images[held_out_digits == 7][0]))

    correct = count_correct(folder / "model.onnx", held_out_images, held_out_digits)
    total = len(held_out_digits)
    print(f"Held-out accuracy: {correct} of {total} ({correct / total:.1%})")


if __name__ == "__main__":
    main()
