"""FastAPI and ONNX Runtime, tuned as far as they go without batching.

A process per core with one ONNX Runtime thread each, uvloop, httptools and orjson; no pydantic, no
thread pool and no access log. Usage: fastapi_server.py MODEL PORT
"""

import multiprocessing
import os
import socket
import sys
from multiprocessing.synchronize import Barrier
from pathlib import Path

import numpy as np
import onnxruntime
import orjson
import uvicorn
from fastapi import FastAPI, Request, Response


def create_app(model: Path) -> FastAPI:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
    name, output_names = model.stem, [output.name for output in session.get_outputs()]
    app = FastAPI(openapi_url=None)

    @app.post(f"/v2/models/{name}/infer")
    async def infer(request: Request) -> Response:
        inputs = {
            tensor["name"]: np.array(tensor["data"], np.float32).reshape(tensor["shape"])
            for tensor in orjson.loads(await request.body())["inputs"]
        }
        outputs = [
            {"name": output, "datatype": "FP32", "shape": values.shape, "data": values.ravel()}
            for output, values in zip(output_names, session.run(output_names, inputs), strict=True)
        ]
        reply = {"model_name": name, "outputs": outputs}
        body = orjson.dumps(reply, option=orjson.OPT_SERIALIZE_NUMPY)
        return Response(body, media_type="application/json")

    @app.get("/v2/health/ready")
    async def ready() -> Response:
        return Response()

    return app


def serve(model: Path, port: int, all_loaded: Barrier) -> None:
    app = create_app(model)
    all_loaded.wait()
    # With the one shared socket of `uvicorn --workers`, a worker can take most of the connections.
    listener = socket.create_server(("127.0.0.1", port), reuse_port=True)
    config = uvicorn.Config(
        app,
        loop="uvloop",
        http="httptools",
        log_level="warning",
        access_log=False,
        proxy_headers=False,
        server_header=False,
    )
    uvicorn.Server(config).run([listener])


def main() -> None:
    cores = len(os.sched_getaffinity(0))
    arguments = (Path(sys.argv[1]), int(sys.argv[2]), multiprocessing.Barrier(cores))
    workers = [multiprocessing.Process(target=serve, args=arguments) for _ in range(cores)]
    for worker in workers:
        worker.start()
    for worker in workers:
        worker.join()


if __name__ == "__main__":
    main()
