"""texts.py FOLDER

Exports text models into FOLDER, each with answers.json: requests, and what sentence-transformers
or a pipeline of transformers makes of them. A model that has its answers is left as it is.
"""

import json
import shutil
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
import transformers
from huggingface_hub import snapshot_download
from sentence_transformers import CrossEncoder, SentenceTransformer
from sentence_transformers.sentence_transformer.modules import Dense, Normalize, Pooling

MINILM = "sentence-transformers/all-MiniLM-L6-v2"
BERT_INPUTS = ["input_ids", "attention_mask", "token_type_ids"]
LONG = " ".join(f"Sentence {n} is about the harbour of Hamburg." for n in range(70))
TEXTS = [
    "A cat sleeps on the sofa.",
    "I hated every minute of this dreadful film!",
    "  Ünïcödé façade — naïve “quotes”, 東京タワー and 🎉 emoji\tTAB\n",
    "Das ist ein ganz gewöhnlicher Satz. Это тоже.",
    "x",
    LONG,
]
NAMES = [
    "My name is Wolfgang Amadeus Schimmelpfennig and I live in New York City.",
    "🎉 Zoë Müller-Lüdenscheidt joined the United Nations in São Paulo, Brazil; "
    "Angela Merkel left.",
    "nothing to see here",
    "Google,Microsoft and   Apple   Inc. met in Reykjavik",
]
QUERY = "How many people live in Berlin?"
DOCUMENTS = ["Berlin has 3.5 million inhabitants.", "Berlin is known for its museums.", *TEXTS]

Answers = list[dict[str, Any]]


class Named(torch.nn.Module):
    """Takes its inputs in the graph's order."""

    def __init__(self, model: Any, call: Callable[..., Any], names: list[str]) -> None:
        super().__init__()
        self.model, self.call, self.names = model, call, names

    def forward(self, *inputs: Any) -> Any:
        return self.call(dict(zip(self.names, inputs, strict=True)))


def export(
    model: Any, file: Path, names: list[str], outputs: dict[str, int], whole: bool = False
) -> None:
    """`outputs` gives each one's rank. A `whole` model is one of sentence-transformers'."""
    ids = torch.tensor([[5, 6, 7, 8], [9, 8, 7, 6]])
    inputs = {
        "input_ids": ids,
        "attention_mask": torch.tensor([[1, 1, 1, 1], [1, 1, 1, 0]]),
        "token_type_ids": torch.zeros_like(ids),
        "position_ids": torch.arange(4).repeat(2, 1),
    }

    def call(named: dict[str, Any]) -> Any:
        made = model(named) if whole else model(**named)
        return tuple(made[name] for name in outputs)

    axes = {name: {0: "batch_size", 1: "sequence_length"} for name in [*names, *outputs]}
    axes |= {name: {0: "batch_size"} for name, rank in outputs.items() if rank == 2}
    file.parent.mkdir(parents=True, exist_ok=True)
    torch.onnx.export(
        Named(model, call, names).eval(),
        tuple(inputs[name] for name in names),
        file,
        input_names=names,
        output_names=list(outputs),
        dynamic_axes=axes,
        dynamo=False,
    )


def copy_files(repository: str, folder: Path) -> None:
    """The publisher's own JSON files, and the tokenizer.json that older repositories lack."""
    names = ["*config*.json", "tokenizer.json", "modules.json", "special_tokens_map.json"]
    source = snapshot_download(repository, allow_patterns=names, ignore_patterns=["onnx/*"])
    shutil.copytree(source, folder, ignore=shutil.ignore_patterns("*.safetensors", "*.bin", "onnx"))
    if not (folder / "tokenizer.json").exists():
        tokenizer = transformers.AutoTokenizer.from_pretrained(repository)
        tokenizer.backend_tokenizer.save(str(folder / "tokenizer.json"))


def embeddings(model: Any, **options: Any) -> Answers:
    vectors = model.encode(TEXTS, batch_size=1, **options).tolist()
    results = [{"embedding": vector} for vector in vectors]
    return [{"task": "embed", "body": {"text": TEXTS, **options}, "results": results}]


def published_embedder(repository: str, folder: Path) -> Answers:
    model = SentenceTransformer(repository, device="cpu")
    copy_files(repository, folder)
    export(model[0].auto_model, folder / "onnx/model.onnx", BERT_INPUTS, {"last_hidden_state": 3})
    return embeddings(model)


def save_without_weights(model: Any, folder: Path) -> None:
    model.save(str(folder), create_model_card=False)
    for file in folder.rglob("*.safetensors"):
        file.unlink()


def every_pooling(folder: Path) -> Answers:
    modes = ("lasttoken", "cls", "weightedmean", "max", "mean_sqrt_len_tokens", "mean")
    model = SentenceTransformer(
        modules=[SentenceTransformer(MINILM)[0], Pooling(384, modes, include_prompt=False)],
        prompts={"query": "Represent this question: ", "passage": "passage: "},
        default_prompt_name="passage",
    )
    save_without_weights(model, folder)
    (folder / "model.onnx").symlink_to("../all-MiniLM-L6-v2/onnx/model.onnx")
    return embeddings(model) + embeddings(model, prompt_name="query")


def with_dense_layer(folder: Path) -> Answers:
    """As Optimum exports one of sentence-transformers' models."""
    encoder = SentenceTransformer(MINILM)[0]
    model = SentenceTransformer(modules=[encoder, Pooling(384), Dense(384, 64), Normalize()]).eval()
    save_without_weights(model, folder)
    outputs = {"token_embeddings": 3, "sentence_embedding": 2}
    export(model, folder / "model.onnx", BERT_INPUTS[:2], outputs, whole=True)
    return embeddings(model)


def decoder(folder: Path) -> Answers:
    """Untrained, with GPT-2's tokenizer, which here pads on the left."""
    tokenizer = transformers.AutoTokenizer.from_pretrained(
        "distilbert/distilgpt2", padding_side="left"
    )
    tokenizer.pad_token = tokenizer.eos_token
    config = transformers.GPT2Config(
        n_embd=32, n_layer=2, n_head=2, n_positions=128, use_cache=False
    )
    transformers.GPT2LMHeadModel(config).save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    model = SentenceTransformer(str(folder), model_kwargs={"attn_implementation": "eager"})
    names = ["input_ids", "attention_mask", "position_ids"]
    export(model[0].auto_model, folder / "model.onnx", names, {"last_hidden_state": 3})
    return embeddings(model)


def reranker(repository: str, folder: Path) -> Answers:
    model = CrossEncoder(repository, device="cpu")
    copy_files(repository, folder)
    export(model.model, folder / "1/model.onnx", BERT_INPUTS, {"logits": 2})
    answers = []
    for query in (QUERY, LONG):
        ranks = model.rank(query, DOCUMENTS, activation_fn=torch.nn.Sigmoid(), batch_size=1)
        results = [{"index": r["corpus_id"], "relevance_score": float(r["score"])} for r in ranks]
        body = {"query": query, "documents": DOCUMENTS}
        answers.append({"task": "rerank", "body": body, "results": results})
    return answers


def classes(pipeline: Any, **more: list[str]) -> Answers:
    body = {"text": TEXTS, **more}
    inputs = [dict(zip(body, row, strict=True)) for row in zip(*body.values(), strict=True)]
    indices = {label: index for index, label in pipeline.model.config.id2label.items()}
    results = [
        {"classes": [{"index": indices[entry["label"]], **entry} for entry in each]}
        for each in pipeline(inputs, top_k=None, truncation=True)
    ]
    return [{"task": "classify", "body": body, "results": results}]


def classifier(repository: str, folder: Path) -> Answers:
    pipeline = transformers.pipeline("text-classification", repository)
    copy_files(repository, folder)
    export(pipeline.model, folder / "model.onnx", BERT_INPUTS[:2], {"logits": 2})
    return classes(pipeline)


def several_labels(folder: Path) -> Answers:
    """Untrained, with RoBERTa's tokenizer and its 514 positions."""
    tokenizer = transformers.AutoTokenizer.from_pretrained("FacebookAI/roberta-base")
    config = transformers.RobertaConfig(
        hidden_size=32,
        num_hidden_layers=2,
        num_attention_heads=2,
        intermediate_size=64,
        max_position_embeddings=514,
        initializer_range=0.3,
        num_labels=7,
        problem_type="multi_label_classification",
    )
    model = transformers.RobertaForSequenceClassification(config).eval()
    model.save_pretrained(folder)
    tokenizer.backend_tokenizer.save(str(folder / "tokenizer.json"))
    export(model, folder / "model.onnx", BERT_INPUTS[:2], {"logits": 2})
    pipeline = transformers.pipeline("text-classification", model, tokenizer=tokenizer)
    return classes(pipeline) + classes(pipeline, text_pair=TEXTS[::-1])


def tagger(repository: str, folder: Path) -> Answers:
    pipeline = transformers.pipeline("ner", repository, aggregation_strategy="first")
    copy_files(repository, folder)
    export(pipeline.model, folder / "model.onnx", BERT_INPUTS, {"logits": 3})
    results = [
        {
            "entities": [
                {
                    "label": found["entity_group"],
                    "score": float(found["score"]),
                    "text": text[found["start"] : found["end"]],
                    "start": found["start"],
                    "end": found["end"],
                }
                for found in pipeline(text)
            ]
        }
        for text in NAMES
    ]
    return [{"task": "entities", "body": {"text": NAMES}, "results": results}]


MAKERS: dict[str, Callable[..., Answers]] = {
    MINILM: published_embedder,
    "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2": published_embedder,
    "cross-encoder/ms-marco-MiniLM-L6-v2": reranker,
    "distilbert/distilbert-base-uncased-finetuned-sst-2-english": classifier,
    "dslim/bert-base-NER": tagger,
    "every-pooling": every_pooling,
    "dense": with_dense_layer,
    "decoder": decoder,
    "several-labels": several_labels,
}

if __name__ == "__main__":
    torch.set_grad_enabled(False)
    for source, make in MAKERS.items():
        home = Path(sys.argv[1], Path(source).name)
        if (home / "answers.json").exists():
            continue
        shutil.rmtree(home, ignore_errors=True)
        torch.manual_seed(0)
        made = make(source, home) if "/" in source else make(home)
        (home / "answers.json").write_text(json.dumps(made))
