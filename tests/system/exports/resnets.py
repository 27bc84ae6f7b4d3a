"""resnets.py FOLDER: exports timm's trained ResNet-18 and ResNet-50, unless they are there."""

import shutil
import sys
from pathlib import Path

from huggingface_hub import hf_hub_download


def export(repository: str, folder: Path) -> None:
    import timm  # which takes seconds, and is seldom needed
    import torch

    folder.mkdir(parents=True, exist_ok=True)
    shutil.copyfile(hf_hub_download(repository, "config.json"), folder / "config.json")
    torch.onnx.export(
        timm.create_model(f"hf-hub:{repository}", pretrained=True).eval(),
        (torch.zeros(1, 3, 224, 224),),
        folder / "model.partial",
        input_names=["x"],
        output_names=["logits"],
        dynamic_axes={"x": {0: "batch"}, "logits": {0: "batch"}},
        dynamo=False,
    )
    (folder / "model.partial").rename(folder / "model.onnx")


if __name__ == "__main__":
    for name in ("resnet18", "resnet50"):
        if not Path(sys.argv[1], name, "model.onnx").exists():
            export(f"timm/{name}.a1_in1k", Path(sys.argv[1], name))
