"""ONNX Runtime as a custom runtime of MLServer, which ships none for it."""

import os
from typing import Any

import onnxruntime
from mlserver import MLModel
from mlserver.codecs import NumpyCodec
from mlserver.types import InferenceResponse


class OnnxModel(MLModel):  # type: ignore[misc]
    async def load(self) -> bool:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = int(os.environ.get("ONNX_THREADS", 0))
        self.session = onnxruntime.InferenceSession(self.settings.parameters.uri, options)
        self.names = [output.name for output in self.session.get_outputs()]
        return True

    async def predict(self, payload: Any) -> Any:
        inputs = {each.name: NumpyCodec.decode_input(each) for each in payload.inputs}
        outputs = map(NumpyCodec.encode_output, self.names, self.session.run(self.names, inputs))
        return InferenceResponse(model_name=self.name, outputs=list(outputs))
