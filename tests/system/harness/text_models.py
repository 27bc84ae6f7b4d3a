"""Small text models, their folders, and what ONNX Runtime makes of one text with them."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import huggingface_hub
import numpy as np
import onnxruntime
import pytest
from numpy.typing import NDArray
from tokenizers import Tokenizer, models, normalizers, pre_tokenizers, processors

from harness.client import Client, Connection, model_path
from harness.models import write_model
from harness.protocol import Json, Reply, Request

WORDS = "the cat dog sat on a mat in new york ada love ##lace and zoe query : , 東 京".split()  # noqa: SIM905
VOCABULARY = {word: n for n, word in enumerate(["[UNK]", "[CLS]", "[SEP]", "[PAD]", *WORDS])}
WIDTH = 6
TYPES = {"tensor(int64)": np.int64, "tensor(int32)": np.int32}


def from_hub(repository: str, file: str) -> Path:
    try:
        return Path(huggingface_hub.hf_hub_download(repository, file))
    except OSError as error:
        pytest.skip(f"{repository} cannot be fetched from the hub: {error}")


def tokenizer() -> Tokenizer:
    made = Tokenizer(models.WordPiece(VOCABULARY, unk_token="[UNK]"))
    made.add_special_tokens(list(VOCABULARY)[:4])
    made.normalizer = normalizers.BertNormalizer()
    made.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
    made.post_processor = processors.BertProcessing(("[SEP]", 2), ("[CLS]", 1))
    return made


def constant(name: str, values: NDArray[Any]) -> str:
    return f"float{list(values.shape)} {name} = {{{', '.join(f'{v:.3f}' for v in values.ravel())}}}"


def encoder(
    output: str = f"float[b, s, {WIDTH}] last_hidden_state",
    ending: str = "Identity(hidden)",
    *,
    axes: str = "b, s",
    integers: str = "int64",
    extra: str = "token_type_ids",
    masked: bool = True,
    classes: int = 1,
) -> str:
    """Each token's vector depends on the others, so padding shows unless it is masked.

    `ending` may use `hidden`, its `mean` over the mask, and `head`, a matrix with `classes`.
    """
    random = np.random.default_rng(0)
    names = ["input_ids", *["attention_mask"] * masked, extra]
    sizes = {
        "words": (len(VOCABULARY), WIDTH),
        "others": (2 if extra == "token_type_ids" else 600, WIDTH),
        "head": (WIDTH, classes),
    }
    tables = ", ".join(constant(name, random.normal(size=size)) for name, size in sizes.items())
    mask = "Cast<to = 1>(attention_mask)" if masked else "Exp(nothing)"
    return f"""({", ".join(f"{integers}[{axes}] {name}" for name in names)}) => ({output})
        <{tables}, int64[1] one = {{1}}, int64[1] two = {{2}}, int64 final = {{-1}}> {{
        plain = Gather(words, input_ids)
        added = Gather(others, {extra})
        tokens = Add(plain, added)
        numbers = Cast<to = 1>(input_ids)
        nothing = Sub(numbers, numbers)
        flat = {mask}
        mask = Unsqueeze(flat, two)
        kept = Mul(tokens, mask)
        total = ReduceSum(kept, one)
        count = ReduceSum(mask, one)
        context = Div(total, count)
        mixed = Add(tokens, context)
        hidden = Tanh(mixed)
        mean = Squeeze(context, one)
        {output.split()[-1]} = {ending}
    }}"""


def scorer(classes: int, name: str = "logits") -> str:
    return encoder(f"float[b, {classes}] {name}", "MatMul(mean, head)", classes=classes)


def tagger(tags: Mapping[str, str], labels: list[str]) -> str:
    """Gives each word its tag, or else the first label, with a logit of 4 against zeros."""
    table = 4 * np.eye(len(labels))[[labels.index(tags.get(w, labels[0])) for w in VOCABULARY]]
    return f"""(int64[b, s] input_ids) => (float[b, s, {len(labels)}] logits)
        <{constant("table", table)}> {{ logits = Gather(table, input_ids) }}"""


def labelled(labels: list[str], **more: object) -> Json:
    """For write_text_model()."""
    return {"config.json": {"id2label": dict(enumerate(labels)), **more}}


def modules(*types: str) -> list[Json]:
    return [
        {"path": f"{n}_{kind}" if n else "", "type": f"sentence_transformers.models.{kind}"}
        for n, kind in enumerate(["Transformer", *types])
    ]


def write_text_model(
    folder: Path, graph: str, files: Mapping[str, Any] | None = None, place: str = "model.onnx"
) -> Path:
    """A file's content is text, or JSON; None leaves it out."""
    write_model(folder / place, graph)
    for name, content in ({"tokenizer.json": tokenizer().to_str()} | dict(files or {})).items():
        if content is not None:
            (folder / name).parent.mkdir(exist_ok=True)
            (folder / name).write_text(content if isinstance(content, str) else json.dumps(content))
    return folder


def write_one_for_each_task(folder: Path, label: str = "PER") -> None:
    """The classifier has the label, and the tagger gives it to "Ada"."""
    tags = ["O", f"B-{label}"]
    write_text_model(folder / "text_embedder", encoder())
    write_text_model(folder / "text_classifier", scorer(3), labelled([label, "green", "blue"]))
    write_text_model(folder / "reranker", scorer(1))
    write_text_model(folder / "tagger", tagger({"ada": tags[1]}, tags), labelled(tags))


def run_alone(
    file: Path, *texts: str, limit: int = 512, direction: str = "right"
) -> NDArray[np.float64]:
    """The first output for one text or pair, less the batch axis and any fixed axis's padding."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 3  # it would name each constant that a graph does not use
    session, reader = onnxruntime.InferenceSession(file, options), tokenizer()
    reader.enable_truncation(limit, direction=direction)
    if isinstance(length := session.get_inputs()[0].shape[1], int):
        reader.enable_padding(pad_id=VOCABULARY["[PAD]"], length=length)
    tokens = reader.encode(*texts)
    values = {
        "input_ids": tokens.ids,
        "attention_mask": tokens.attention_mask,
        "token_type_ids": tokens.type_ids,
        "position_ids": range(len(tokens.ids)),
    }
    inputs = {i.name: np.array([values[i.name]], TYPES[i.type]) for i in session.get_inputs()}
    output = np.asarray(session.run(None, inputs)[0][0], np.float64)
    return output[: sum(tokens.attention_mask)] if output.ndim == 2 else output


def begin(server: Client, model: str, task: str, **body: object) -> Connection:
    return server.send("POST", model_path(model, task), Request(json.dumps(body).encode()))


def ask(server: Client, model: str, task: str, **body: object) -> Reply:
    return begin(server, model, task, **body).finish()


def nearly(value: Any, tolerance: float = 1e-5) -> Any:
    """For comparing JSON whose floats may be rounded otherwise."""
    if isinstance(value, dict):
        return {key: nearly(each, tolerance) for key, each in value.items()}
    if isinstance(value, list | np.ndarray):
        return [nearly(each, tolerance) for each in value]
    return pytest.approx(value, abs=tolerance) if isinstance(value, float) else value
