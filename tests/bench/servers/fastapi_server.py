"""FastAPI and ONNX Runtime, tuned as far as they go without batching.

The cores are shared out among the processes. It has uvloop, httptools and orjson; no pydantic, no
thread pool and no access log. Usage: python -m servers.fastapi_server MODEL PORT PROCESSES
"""

import multiprocessing
import os
import socket
import sys
from multiprocessing.synchronize import Barrier
from pathlib import Path

import onnxruntime
import orjson
import uvicorn
from fastapi import FastAPI, Request, Response

from .embedding import embed
from .protocol import JSON_LENGTH, describe, pack, unpack


def create_app(folder: Path, threads: int) -> FastAPI:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    session = onnxruntime.InferenceSession(folder / "1/model.onnx", options)
    model, names = folder.name, [output.name for output in session.get_outputs()]
    app = FastAPI(openapi_url=None)

    @app.post(f"/v2/models/{model}/infer")
    async def infer(request: Request) -> Response:
        json_length = request.headers.get(JSON_LENGTH)
        inputs = unpack(await request.body(), json_length, "inputs")
        outputs = dict(zip(names, session.run(names, inputs), strict=True))
        if json_length:
            body, headers = pack({"model_name": model}, "outputs", outputs)
            return Response(body, headers=headers)
        entries = [describe(name, each) | {"data": each.ravel()} for name, each in outputs.items()]
        reply = {"model_name": model, "outputs": entries}
        body = orjson.dumps(reply, option=orjson.OPT_SERIALIZE_NUMPY)
        return Response(body, media_type="application/json")

    @app.post(f"/v2/models/{model}/cutout")
    async def cutout(request: Request) -> Response:
        # Imported late, so that Pillow counts in neither the start nor the idle memory.
        from .pillow_pipeline import cut_out

        return Response(cut_out(session, await request.body()), media_type="image/png")

    if (folder / "tokenizer.json").exists():
        from tokenizers import Tokenizer

        tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        tokenizer.no_padding()

        @app.post(f"/v2/models/{model}/embed")
        async def embedding(request: Request) -> Response:
            vector = embed(session, tokenizer, orjson.loads(await request.body())["text"])
            body = orjson.dumps({"embedding": vector}, option=orjson.OPT_SERIALIZE_NUMPY)
            return Response(body, media_type="application/json")

    @app.get("/v2/health/ready")
    async def ready() -> Response:
        return Response()

    return app


def serve(folder: Path, port: int, threads: int, all_loaded: Barrier | None = None) -> None:
    app = create_app(folder, threads)
    if all_loaded:
        all_loaded.wait()
    # With the one shared socket of `uvicorn --workers`, a worker can take most of the connections.
    listener = socket.create_server(("127.0.0.1", port), reuse_port=True)
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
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
    folder, port, processes = Path(sys.argv[1]), int(sys.argv[2]), int(sys.argv[3])
    threads = len(os.sched_getaffinity(0)) // processes
    if processes == 1:
        serve(folder, port, threads)
        return
    arguments = (folder, port, threads, multiprocessing.Barrier(processes))
    workers = [multiprocessing.Process(target=serve, args=arguments) for _ in range(processes)]
    for worker in workers:
        worker.start()
    for worker in workers:
        worker.join()


if __name__ == "__main__":
    main()
