"""Made-up inputs warm a model up, and never decide whether it loads."""

from pathlib import Path

from harness.models import VECTOR, write_model
from harness.places import MODELS
from harness.process import Serve
from harness.protocol import int64
from harness.waiting import wait_for

# Made-up integers are small and never zero. These models work on zero alone.
ZERO = {"a": int64([0])}
FAILS = """(int64[n] a) => (int64[n] y) <int64[1] table = {7}> { y = Gather(table, a) }"""
LOOPS = """(int64[1] a) => (int64[1] y) <int64 many = {1000000000000}, bool always = {1}> {
    scaled = Mul(a, many)
    trips = Squeeze(scaled)
    y = Loop(trips, always, a) <body = g (int64 i, bool go, int64[1] x) => (bool on, int64[1] z) {
        on = Identity(go)
        z = Neg(x)
    }>
}"""


def test_a_model_that_fails_on_them_is_served_unbatched(serve: Serve, tmp_path: Path) -> None:
    server = serve(write_model(tmp_path / "picky.onnx", FAILS))

    replies = server.infer_together("picky", [ZERO] * 3)

    assert [reply.output().tolist() for reply in replies] == [[7]] * 3
    assert [batch["batch_size"] for batch in server.stats("picky")["batch_stats"]] == [1]


def test_a_model_that_loops_on_them_is_unready_for_a_while(serve: Serve, tmp_path: Path) -> None:
    looping = write_model(tmp_path / "looping.onnx", LOOPS)
    server = serve(looping, MODELS / "identity_fp32", settle=False)

    wait_for(lambda: server.infer("identity_fp32", VECTOR).status == 200, "the other model")
    assert server.index()["looping"]["state"] == "LOADING"
    assert server.get("/v2/health/live").status == 200
    server.get("/v2/health/ready").error(503, "looping")
    server.infer("looping", ZERO).error(503, "loading")

    server.wait_until_settled()
    assert server.get("/v2/health/ready").status == 200
    assert server.infer("looping", ZERO).output().tolist() == [0]
