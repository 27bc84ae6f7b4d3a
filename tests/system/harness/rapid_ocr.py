"""RapidOCR, in a process and an environment of its own: tests/requirements-bench-rapidocr.txt."""

import json
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

# Its models, in rapidocr/models, by the names that inferd serves them under.
PADDLE_FILES = {
    "det": "PP-OCRv6_det_small.onnx",
    "cls": "ch_ppocr_mobile_v2.0_cls_mobile.onnx",
    "rec": "PP-OCRv6_rec_small.onnx",
}
PIPELINE = {"ocr": {"detector": "det", "direction": "cls", "recognizer": "rec"}}
# Its defaults, but for two that slow it on a CPU: no memory arena, and lines padded into batches.
SETTINGS = {
    "Global.log_level": "error",
    "EngineConfig.onnxruntime.enable_cpu_mem_arena": True,
    "Rec.rec_batch_num": 1,
}


@dataclass(frozen=True)
class Reading:
    text: str
    seconds: float


@contextmanager
def rapid_ocr(python: Path, threads: int) -> Iterator[Callable[[bytes], Reading]]:
    """Yields a function that reads a file's content. The time is taken inside the process."""
    command = [python, "-I", __file__, str(threads)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:

        def read(file: bytes) -> Reading:
            process.stdin.write(b"%d\n%s" % (len(file), file))
            process.stdin.flush()
            return Reading(*json.loads(process.stdout.readline()))

        yield read


def main(threads: int) -> None:
    from rapidocr import RapidOCR

    engine = RapidOCR(params={**SETTINGS, "EngineConfig.onnxruntime.intra_op_num_threads": threads})
    while size := sys.stdin.buffer.readline():
        file = sys.stdin.buffer.read(int(size))
        started = time.perf_counter()
        text = "\n".join(getattr(engine(file), "txts", None) or [])
        print(json.dumps([text, time.perf_counter() - started]), flush=True)


if __name__ == "__main__":
    main(int(sys.argv[1]))
