"""Ensembles' folders, for tests in which the wording of config.pbtxt is not the point."""

from collections.abc import Mapping
from pathlib import Path

Names = Mapping[str, str]


def step(model: str, inputs: Names | str, outputs: Names | str, version: int = -1) -> str:
    """A plain name is the ensemble's tensor for the model's `input0` or `output0`."""
    maps = {
        "input_map": {"input0": inputs} if isinstance(inputs, str) else inputs,
        "output_map": {"output0": outputs} if isinstance(outputs, str) else outputs,
    }
    entries = " ".join(
        f'{kind} {{ key: "{key}" value: "{value}" }}'
        for kind, names in maps.items()
        for key, value in names.items()
    )
    return f'step {{ model_name: "{model}" model_version: {version} {entries} }}'


def ports(kind: str, forms: Names | str) -> str:
    """Each form is such as "FP32 [2, -1]". Plain names are all vectors of floats."""
    forms = dict.fromkeys(forms.split(), "FP32 [-1]") if isinstance(forms, str) else forms
    return "\n".join(
        f'{kind} {{ name: "{name}" data_type: TYPE_{form.replace(" ", " dims: ", 1)} }}'
        for name, form in forms.items()
    )


def write_ensemble(
    folder: Path,
    *scheduling: str,
    inputs: Names | str = "input0",
    outputs: Names | str = "output0",
    more: str = "",
) -> Path:
    """With no version folder, as git leaves it."""
    lines = ['platform: "ensemble"', more, ports("input", inputs), ports("output", outputs)]
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "config.pbtxt").write_text(
        "\n".join([*lines, "ensemble_scheduling {", *scheduling, "}"])
    )
    return folder


def write_chain(folder: Path, *models: str, more: str = "") -> Path:
    """Of models that take `input0` and give `output0`, as the ensemble then does."""
    names = ["input0", *(f"after{n}" for n in range(1, len(models))), "output0"]
    steps = [step(model, *names[n : n + 2]) for n, model in enumerate(models)]
    return write_ensemble(folder, *steps, more=more)
