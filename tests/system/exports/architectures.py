"""architectures.py FOLDER

Exports small models of the usual architectures into FOLDER, unless they are there, with each of
torch's two exporters. Their weights are random, and their rows do not affect each other.
"""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import timm
import torch
import transformers
from torch import nn

# The inputs of an example run, and which of their axes are dynamic besides the first.
Example = tuple[tuple[Any, ...], dict[int, str]]
PHOTO: Example = ((torch.rand(2, 3, 224, 224),), {})
ANY_PHOTO: Example = ((torch.rand(2, 3, 64, 64),), {2: "height", 3: "width"})
SERIES: Example = ((torch.rand(2, 5, 16),), {1: "length"})
TEXT: Example = ((torch.randint(3, 90, (2, 7)), torch.ones(2, 7, dtype=torch.int64)), {1: "length"})

SMALL = {
    "hidden_size": 32,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "intermediate_size": 64,
    "vocab_size": 100,
}


def module(forward: Callable[..., Any], *parts: Any) -> Any:
    """`forward` takes the parts, and then the inputs."""
    made = nn.ModuleList(parts)
    made.forward = lambda *inputs: forward(*parts, *inputs)
    return made


def mean_pooled(encoder: Any, ids: Any, mask: Any) -> Any:
    tokens = encoder(input_ids=ids, attention_mask=mask).last_hidden_state
    weights = mask.unsqueeze(-1).expand(tokens.size()).float()
    return nn.functional.normalize((tokens * weights).sum(1) / weights.sum(1).clamp(min=1e-9))


def embedder(kind: str, **settings: Any) -> Any:
    config = transformers.AutoConfig.for_model(kind, **SMALL, **settings)
    return module(mean_pooled, transformers.AutoModel.from_config(config))


def clip_text() -> Any:
    """It picks each row's last token with arange(rows)."""
    encoder = transformers.CLIPTextModel(transformers.CLIPTextConfig(**SMALL, eos_token_id=2))
    return module(lambda m, ids, mask: m(ids, attention_mask=mask).pooler_output, encoder)


def unet() -> Any:
    def forward(down: Any, middle: Any, head: Any, x: Any) -> Any:
        skipped = down(x)
        small = middle(nn.functional.max_pool2d(skipped, 2))
        large = nn.functional.interpolate(small, size=skipped.shape[2:], mode="bilinear")
        return head(torch.cat([skipped, large], 1)).sigmoid()

    def block(channels: int) -> Any:
        return nn.Sequential(nn.Conv2d(channels, 8, 3, padding=1), nn.GroupNorm(2, 8), nn.ReLU())

    return module(forward, block(3), block(8), nn.ConvTranspose2d(16, 1, 2, 2))


def recurrent(kind: Any) -> Any:
    layers = kind(16, 8, num_layers=2, batch_first=True, bidirectional=True)
    return module(lambda m, head, x: head(m(x)[0][:, -1]).squeeze(-1), layers, nn.Linear(16, 1))


def attention() -> Any:
    """Inside it, time comes first, and rows share an axis with heads."""
    return module(
        lambda m, x: m(x).mean(1), nn.TransformerEncoderLayer(16, 4, 32, batch_first=True)
    )


MODELS: dict[str, tuple[Callable[[], Any], Example]] = {
    "resnet": (lambda: timm.create_model("resnet10t"), ANY_PHOTO),
    "mobilenet": (lambda: timm.create_model("mobilenetv3_small_050"), PHOTO),
    "convnext": (lambda: timm.create_model("convnextv2_atto"), PHOTO),
    "vit": (lambda: timm.create_model("vit_tiny_patch16_224", depth=2), PHOTO),
    "swin": (lambda: timm.create_model("swin_tiny_patch4_window7_224", depths=(2, 2)), PHOTO),
    "unet": (unet, ANY_PHOTO),
    "lstm": (lambda: recurrent(nn.LSTM), SERIES),
    "gru": (lambda: recurrent(nn.GRU), SERIES),
    "attention": (attention, SERIES),
    "bert": (lambda: embedder("bert"), TEXT),
    "roberta": (lambda: embedder("roberta"), TEXT),
    "mpnet": (lambda: embedder("mpnet"), TEXT),
    "llama": (lambda: embedder("llama", num_key_value_heads=2, use_cache=False), TEXT),
    "clip_text": (clip_text, TEXT),
}


def export(model: Any, example: Example, file: Path, dynamo: bool) -> None:
    inputs, others = example
    names = [f"input{i}" for i in range(len(inputs))]
    axes = {0: "batch"} | others
    shapes = tuple(dict.fromkeys(axes, torch.export.Dim.DYNAMIC) for _ in inputs)
    how: dict[str, Any] = (
        {"dynamic_shapes": (shapes,), "external_data": False, "verbose": False}
        if dynamo
        else {"dynamic_axes": dict.fromkeys(names, axes) | {"output": {0: "batch"}}}
    )
    draft = file.with_suffix(".partial")
    whole = module(lambda m, *given: m(*given), model).eval()
    torch.onnx.export(
        whole, inputs, draft, input_names=names, output_names=["output"], dynamo=dynamo, **how
    )
    draft.rename(file)


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    folder.mkdir(parents=True, exist_ok=True)
    torch.manual_seed(0)
    for name, (make, example) in MODELS.items():
        for exporter in ("script", "dynamo"):
            if not (file := folder / f"{name}-{exporter}.onnx").exists():
                export(make(), example, file, exporter == "dynamo")
