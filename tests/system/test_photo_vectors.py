"""The tasks `classify` and `embed`."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pytest
from numpy.typing import NDArray

from harness.image_models import answering, graph_of, hub_config, install
from harness.pictures import noise, send_photo
from harness.process import Server, serving
from harness.protocol import Json, Tensors, fp32, int64

PHOTO = noise(30, 20)
LOGITS = fp32([[0.5, 3, -1, 2, 0, 1, -4]])
ORDER = [1, 3, 5, 0, 4]
SOFTMAX = np.exp(LOGITS) / np.exp(LOGITS).sum()
SIGMOID = 1 / (1 + np.exp(-LOGITS))
NAMES = ["ant", 'a "bee"', "cat", "\u72ac", "eel", "", "gnu"]
CLASSIFIER = hub_config("ViTForImageClassification", NAMES)
TIMM = {"num_classes": 7, "num_features": 100}
FEATURES = fp32(np.random.default_rng(0).normal(size=(1, 300, 4, 4)))
TOKENS = FEATURES.reshape(1, 48, 100)
VECTOR = TOKENS[:, 7]

# The outputs, what else is in the folder, and the scores that they stand for.
CLASSIFIERS: dict[str, tuple[Tensors, Json, NDArray[Any]]] = {
    "logits": ({"y": LOGITS}, {}, SOFTMAX),
    "probabilities": ({"y": SOFTMAX}, {}, SOFTMAX),
    "half": ({"y": SOFTMAX.astype(np.float16).reshape(1, 7, 1, 1)}, {}, SOFTMAX),
    "quantised": ({"y": (SOFTMAX * 255).round().astype(np.uint8)}, {}, SOFTMAX),
    "signed": ({"y": (SOFTMAX * 256 - 128).round().astype(np.int8)}, {}, SOFTMAX),
    "class_first": ({"label": int64([1]), "y": SOFTMAX}, {}, SOFTMAX),
    "classes_first": ({"best": int64([ORDER]), "y": SOFTMAX}, {}, SOFTMAX),
    "masked": ({"y": np.where(LOGITS < -3, -np.inf, LOGITS)}, {}, SOFTMAX),
    "named_logits": ({"logits": SOFTMAX}, {}, np.exp(SOFTMAX) / np.exp(SOFTMAX).sum()),
    "raw": ({"y": LOGITS}, {"image": {"activation": "none"}}, LOGITS),
    "second": ({"x": -LOGITS, "y": LOGITS}, {"image": {"output": "y"}}, SOFTMAX),
    "hub": ({"pooler_output": VECTOR, "logits": LOGITS}, {"config": CLASSIFIER}, SOFTMAX),
    "multi_label": (
        {"logits": LOGITS},
        {"config": CLASSIFIER | {"problem_type": "multi_label_classification"}},
        SIGMOID,
    ),
    "regression": (
        {"logits": LOGITS},
        {"config": CLASSIFIER | {"problem_type": "regression"}},
        LOGITS,
    ),
    "timm": ({"y": LOGITS}, {"config": TIMM | {"label_names": NAMES}}, SOFTMAX),
    "labelled": (
        {"y": LOGITS},
        {"labels": NAMES[:5], "config": hub_config("", ["x"] * 7)},
        SOFTMAX,
    ),
    "ultralytics": (
        {"output0": SOFTMAX},
        {
            "metadata": {
                "author": "Ultralytics",
                "task": "classify",
                "names": str(dict(enumerate(NAMES))),
            }
        },
        SOFTMAX,
    ),
}
EMBEDDERS: dict[str, tuple[Tensors, Json, NDArray[Any]]] = {
    "embeds": ({"image_embeds": VECTOR}, {}, VECTOR),
    "unnamed": ({"y": VECTOR}, {}, VECTOR),
    "pooled": ({"last_hidden_state": TOKENS, "pooler_output": VECTOR}, {}, VECTOR),
    "tokens": ({"last_hidden_state": TOKENS}, {}, TOKENS[:, 0]),
    "chosen": (
        {"pooler_output": VECTOR, "last_hidden_state": TOKENS},
        {"image": {"output": "last_hidden_state"}},
        TOKENS[:, 0],
    ),
    "backbone": ({"last_hidden_state": TOKENS}, {"config": CLASSIFIER}, TOKENS[:, 0]),
    "map": ({"y": FEATURES}, {}, FEATURES.mean((2, 3))),
    "map_nhwc": ({"y": FEATURES.transpose(0, 2, 3, 1)}, {}, FEATURES.mean((2, 3))),
}


def ending_in(operator: str, values: list[float], name: str = "y") -> Any:
    """Gives these values to its last operator, whatever the photo."""
    count = len(values)
    return graph_of(f"""(float[1,3,8,8] image) => (float[1,{count}] {name})
        <float[3,{count}] weights = {{{", ".join("0" * 3 * count)}}},
         float[{count}] bias = {{{str(values)[1:-1]}}}> {{
        means = ReduceMean<axes = [2, 3], keepdims = 0>(image)
        dense = Gemm(means, weights, bias)
        {name} = {operator}(dense)
    }}""")


BEST_TWO = """(float[1,3,8,8] image) => (int64[1,2] classes, float[1,2] y) <int64[1] k = {2}> {
    means = ReduceMean<axes = [2, 3], keepdims = 0>(image)
    y, classes = TopK(means, k)
}"""


def sigmoid(value: float) -> float:
    return float(1 / (1 + np.exp(-value)))


# The graph, and the scores of the labels "a" and "b".
FEW_SCORES = {
    "own_chances": (answering({"y": fp32([[0.98, 0.95]])}), [0.98, 0.95]),
    "sigmoids": (ending_in("Sigmoid", [3, 2]), [sigmoid(3), sigmoid(2)]),
    "misnamed": (ending_in("Sigmoid", [3, 2], "logits"), [sigmoid(3), sigmoid(2)]),
    "small_logits": (ending_in("Identity", [0.9, 0.4]), [sigmoid(0.5), sigmoid(-0.5)]),
    "one_chance": (answering({"y": fp32([[0.97]])}), [0.03, 0.97]),
    "one_sigmoid": (ending_in("Sigmoid", [-2]), [sigmoid(2), sigmoid(-2)]),
    "one_small_logit": (ending_in("Identity", [0.3]), [sigmoid(-0.3), sigmoid(0.3)]),
}
UNSCALED = {
    "signed_logits": {"y": (LOGITS * 20).astype(np.int8)},
    "symmetric": {"y": (SOFTMAX * 127).round().astype(np.int8)},
    "unsigned_logits": {"logits": (LOGITS * 20 + 128).astype(np.uint8)},
}


@pytest.fixture(scope="module")
def models(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Server]:
    repository = tmp_path_factory.mktemp("models")
    for name, (outputs, files, _) in (CLASSIFIERS | EMBEDDERS).items():
        install(repository / name, answering(outputs), **files)
    for name, (model, _) in FEW_SCORES.items():
        install(repository / name, model, labels=["a", "b"])
    for name, outputs in UNSCALED.items():
        install(repository / name, answering(outputs))
    install(repository / "as_they_are", answering(UNSCALED["symmetric"]), {"activation": "none"})
    install(repository / "best", graph_of(BEST_TWO))
    install(repository / "binary", answering({"y": fp32([[-2]])}))
    with serving(repository) as server:
        yield server


def classify(server: Server, model: str, **options: object) -> list[Json]:
    classes: list[Json] = send_photo(server, model, "classify", PHOTO, **options).json()["classes"]
    return classes


def embed(server: Server, model: str, **options: object) -> NDArray[Any]:
    return fp32([send_photo(server, model, "embed", PHOTO, **options).json()["embedding"]])


@pytest.mark.parametrize("model", CLASSIFIERS)
def test_the_five_best_classes(models: Server, model: str) -> None:
    classes = classify(models, model)

    assert [entry["index"] for entry in classes] == ORDER
    scores = [entry["score"] for entry in classes]
    np.testing.assert_allclose(scores, CLASSIFIERS[model][2][0, ORDER], atol=0.002)


@pytest.mark.parametrize("model", ["hub", "labelled", "timm", "ultralytics"])
def test_a_label_is_the_classs_name_or_else_its_index(models: Server, model: str) -> None:
    labels = [entry["label"] for entry in classify(models, model)]
    assert labels == ['a "bee"', "\u72ac", "5", "ant", "eel"]


def test_top(models: Server) -> None:
    assert [len(classify(models, "logits", top=top)) for top in (1, 6, 1000)] == [1, 6, 7]
    send_photo(models, "logits", "classify", PHOTO, top=0).error(400, "'top'", "minimum")


def test_sorted_scores_are_not_taken_for_those_of_the_first_classes(models: Server) -> None:
    send_photo(models, "best", "classify", PHOTO).error(400, "'y'", "TopK")


@pytest.mark.parametrize("model", UNSCALED)
def test_quantised_scores_of_an_unknown_scale_are_refused(models: Server, model: str) -> None:
    send_photo(models, model, "classify", PHOTO).error(400, "quantised", "activation")


def test_quantised_scores_may_be_given_as_they_are(models: Server) -> None:
    assert classify(models, "as_they_are")[0]["score"] == round(SOFTMAX.max() * 127)


def test_a_lone_logit_is_a_probability(models: Server) -> None:
    assert classify(models, "binary") == [
        {"index": 0, "label": "0", "score": pytest.approx(1 / (1 + np.exp(2)))}
    ]


@pytest.mark.parametrize("model", FEW_SCORES)
def test_few_scores_are_activated_only_if_they_are_logits(models: Server, model: str) -> None:
    wanted = [
        {"index": index, "label": "ab"[index], "score": pytest.approx(score, abs=1e-6)}
        for index, score in sorted(enumerate(FEW_SCORES[model][1]), key=lambda pair: -pair[1])
    ]
    assert classify(models, model) == wanted
    assert classify(models, model, top=1) == wanted[:1]


@pytest.mark.parametrize("model", EMBEDDERS)
def test_the_embedding(models: Server, model: str) -> None:
    np.testing.assert_allclose(embed(models, model), EMBEDDERS[model][2], atol=1e-6, strict=True)


def test_a_classifier_embeds_with_its_pooled_output(models: Server) -> None:
    np.testing.assert_array_equal(embed(models, "hub"), VECTOR)


def test_normalize(models: Server) -> None:
    wanted = VECTOR / np.linalg.norm(VECTOR)
    np.testing.assert_allclose(embed(models, "embeds", normalize="true"), wanted, atol=1e-6)
