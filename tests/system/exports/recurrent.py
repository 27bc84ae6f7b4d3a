"""Exports an LSTM with torch, as a streaming model is: its state comes in and goes out."""

import sys
from pathlib import Path

import torch

CONFIG = """max_batch_size: 8
sequence_batching {
  max_sequence_idle_microseconds: 60000000
  state [{input_name: "h" output_name: "hn" data_type: TYPE_FP32 dims: [2, 32]},
         {input_name: "c" output_name: "cn" data_type: TYPE_FP32 dims: [2, 32]}]
}
"""


class Streaming(torch.nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.lstm = torch.nn.LSTM(3, 32, num_layers=2, batch_first=True)
        self.head = torch.nn.Linear(32, 4)

    def forward(
        self, x: torch.Tensor, h: torch.Tensor, c: torch.Tensor
    ) -> tuple[torch.Tensor, ...]:
        y, (hn, cn) = self.lstm(x, (h.transpose(0, 1), c.transpose(0, 1)))
        return self.head(y), hn.transpose(0, 1), cn.transpose(0, 1)


folder = Path(sys.argv[1])
(folder / "1").mkdir(parents=True)
(folder / "config.pbtxt").write_text(CONFIG)
torch.manual_seed(0)
torch.onnx.export(
    Streaming().eval(),
    (torch.zeros(1, 3, 3), torch.zeros(1, 2, 32), torch.zeros(1, 2, 32)),
    folder / "1/model.onnx",
    input_names=["x", "h", "c"],
    output_names=["y", "hn", "cn"],
    dynamic_axes={name: {0: "n"} for name in ("h", "c", "hn", "cn")}
    | {name: {0: "n", 1: "t"} for name in "xy"},
    dynamo=False,
)
