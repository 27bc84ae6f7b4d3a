"""One text's embedding, by `tokenizers` and ONNX Runtime, with mean pooling."""

from typing import Any

import numpy as np
from numpy.typing import NDArray


def embed(session: Any, tokenizer: Any, text: str) -> NDArray[np.float32]:
    tokens = tokenizer.encode(text)
    inputs = {
        "input_ids": np.array([tokens.ids]),
        "attention_mask": np.array([tokens.attention_mask]),
        "token_type_ids": np.array([tokens.type_ids]),
    }
    return np.asarray(session.run(None, inputs)[0][0].mean(0))
