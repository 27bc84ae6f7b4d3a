"""Models that keep state between the requests of a sequence."""

from pathlib import Path

from harness.ensembles import ports
from harness.models import write_model
from harness.protocol import Json, Request, Tensors, inference, int64

# Longer than any test.
LASTING = "max_sequence_idle_microseconds: 600000000 "
TALLY_STATE = 'input_name: "before" output_name: "after" data_type: TYPE_INT64 dims: [1]'


def tally(base: int = 10) -> str:
    """Appends a digit to its total, which so shows each step and their order. It fails on 10."""
    return f"""(int64[n,1] digit, int64[n,1] before) => (int64[n,1] total, int64[n,1] after)
        <int64 base = {{{base}}}, int64[10] digits = {{0, 1, 2, 3, 4, 5, 6, 7, 8, 9}}> {{
        checked = Gather(digits, digit)
        shifted = Mul(before, base)
        total = Add(shifted, checked)
        after = Identity(total)
    }}"""


def write_stateful(folder: Path, graph: str, batching: str, more: str = "") -> Path:
    """`batching` is the inside of sequence_batching."""
    write_model(folder / "1/model.onnx", graph)
    (folder / "config.pbtxt").write_text(f"{more}\nsequence_batching {{ {batching} }}\n")
    return folder


def write_tally(folder: Path, batching: str = LASTING, state: str = "", more: str = "") -> Path:
    shown = [ports("input", {"digit": "INT64 [1]"}), ports("output", {"total": "INT64 [1]"})]
    return write_stateful(
        folder,
        tally(),
        f"{batching} state {{ {TALLY_STATE} {state} }}",
        "\n".join(['backend: "onnxruntime" max_batch_size: 8', *shown, more]),
    )


def marks(sequence: object, flags: str = "") -> Json:
    """`flags` holds "start", "end", both or neither."""
    return {"sequence_id": sequence} | {f"sequence_{flag}": True for flag in flags.split()}


def in_sequence(inputs: Tensors, sequence: object, flags: str = "", **more: object) -> Request:
    return inference(inputs, parameters=marks(sequence, flags) | more)


def digit(sequence: object, value: int, flags: str = "", **more: object) -> Request:
    """For tally()."""
    return in_sequence({"digit": int64([[value]])}, sequence, flags, **more)
