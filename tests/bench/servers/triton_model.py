"""ONNX Runtime in Triton's Python backend: a single run for each batch that Triton forms."""

from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
import triton_python_backend_utils as triton


class TritonPythonModel:
    def initialize(self, arguments: dict[str, str]) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        file = Path(arguments["model_repository"], arguments["model_version"], "model.onnx")
        self.session = onnxruntime.InferenceSession(file, options)
        (self.input,) = (each.name for each in self.session.get_inputs())
        (self.output,) = (each.name for each in self.session.get_outputs())

    def execute(self, requests: list[Any]) -> list[Any]:
        parts = [triton.get_input_tensor_by_name(each, self.input).as_numpy() for each in requests]
        batch = parts[0] if len(parts) == 1 else np.concatenate(parts)
        (answers,) = self.session.run(None, {self.input: batch})
        responses, start = [], 0
        for part in parts:
            answer = triton.Tensor(self.output, answers[start : start + len(part)])
            responses.append(triton.InferenceResponse([answer]))
            start += len(part)
        return responses
