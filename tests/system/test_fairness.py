"""Who goes first: between models, between a large request and an urgent one, and in overload."""

import gzip
import select
import time

import numpy as np
import psutil
import pytest
from PIL import Image

from harness.ledger import begin_photo, charged, wait_until_nothing_is_charged, write_mask_model
from harness.models import adder, write_folder
from harness.pictures import encoded, noise
from harness.places import MODELS
from harness.protocol import Request, fp32, inference
from harness.waiting import wait_for

# A row takes milliseconds, and is answered with 512 times its square.
SLOW_ROWS = """(float[n,1,1] x) => (float[n] y) <int64[3] square = {1, 512, 512}> {
    filled = Expand(x, square)
    product = MatMul(filled, filled)
    y = ReduceMax<axes = [1, 2], keepdims = 0>(product)
}"""
SLOW_ONE = SLOW_ROWS.replace("[n,1,1]", "[1,1,1]").replace("[n]", "[1]")
# So that a client on a busy machine still sees each answer before the next.
SLOWER_ONE = SLOW_ONE.replace("512", "1536")


def rows(values):
    return {"x": fp32(values).reshape(-1, 1, 1)}


def queue_time(reply):
    return float(reply.headers["Server-Timing"].split("queue;dur=")[1].split(",")[0])


def order_of_answers(calls):
    """The model must be slow enough that no two come at once."""
    waiting, order = {call.sock: n for n, call in enumerate(calls)}, []
    while waiting:
        ready, _, _ = select.select(waiting, [], [], 30)
        assert ready
        order += sorted(waiting.pop(each) for each in ready)
    return order


def is_overloaded(server):
    return server.metrics().total("inferd_model_overloaded") == 1


def successes(server, model):
    return server.stats(model)["inference_stats"]["success"]["count"]


def test_a_quick_model_does_not_wait_for_the_photos_of_another(serve, tmp_path):
    server = serve(
        write_mask_model(tmp_path / "slow"), MODELS / "luma_nchw", "--image-memory", "12MiB"
    )
    photo = encoded(noise(700, 700))
    with server.paused():
        backlog = [begin_photo(server, "slow", photo, "cutout") for _ in range(20)]
        server.wait_for_queue("slow", 19)
        quick = begin_photo(server, "luma_nchw", photo, "cutout")
        server.wait_for_queue("luma_nchw", 1)

    order = order_of_answers([quick, *backlog])

    assert order.index(0) <= 2
    assert {call.finish().status for call in [quick, *backlog]} == {200}


def test_a_quick_model_does_not_wait_for_the_pool(serve, tmp_path):
    server = serve(write_mask_model(tmp_path / "busy"), MODELS / "luma_nchw", "--threads", 1)
    large = encoded(Image.new("RGB", (2000, 2000)))
    backlog = [begin_photo(server, "busy", large) for _ in range(16)]
    server.catch_up()

    assert begin_photo(server, "luma_nchw", encoded(noise(8, 8))).finish().status == 200

    assert successes(server, "busy") < 8
    assert {call.finish().status for call in backlog} == {200}


def many_large_photos():
    files = np.array([encoded(Image.new("L", (6000, 6000))).body] * 1024, object)
    request = inference({"image": files}, binary=True)
    return Request(gzip.compress(request.body, 1), request.headers | {"Content-Encoding": "gzip"})


@pytest.fixture
def gallery(tmp_path):
    graph = "(float[n,3,8,8] image) => (float[n,3,8,8] seen) { seen = Identity(image) }"
    return write_folder(tmp_path / "gallery", graph)


def test_decoding_stops_between_photos_when_the_client_leaves(serve, gallery):
    server = serve(gallery)
    call = server.begin_infer("gallery", many_large_photos())
    wait_for(lambda: charged(server, "image-memory") > 0, "the decoding")
    time.sleep(0.3)  # A client that closes at once may only have finished sending.

    call.close()

    wait_until_nothing_is_charged(server)
    assert server.stats("gallery")["execution_count"] == 0
    # All of them would take minutes.
    assert sum(psutil.Process(server.pid).cpu_times()[:2]) < 15


def test_the_exit_does_not_wait_for_every_photo(serve, gallery):
    server = serve(gallery, "--drain-timeout", 0)
    call = server.begin_infer("gallery", many_large_photos())
    wait_for(lambda: charged(server, "image-memory") > 0, "the decoding")

    assert server.stop() == 0

    call.finish().error(503, "shutting down")


def test_a_header_that_fills_its_file_is_not_read_on_the_loop(serve):
    server = serve(MODELS / "luma_nchw")
    jpeg = encoded(noise(8, 8), "JPEG").body
    padded = jpeg[:2] + b"\xff\xfe\x00\x02" * (24 << 20) + jpeg[2:]
    photo = Request(gzip.compress(padded, 1), {"Content-Encoding": "gzip"})

    def cpu_by_thread():
        return {t.id: t.user_time for t in psutil.Process(server.pid).threads()}

    before = cpu_by_thread()
    begin_photo(server, "luma_nchw", photo).finish()
    spent = {thread: time - before.get(thread, 0) for thread, time in cpu_by_thread().items()}

    assert spent[server.pid] < sum(spent.values()) / 10


def test_an_urgent_request_goes_between_the_parts_of_a_large_one(serve, tmp_path):
    model = write_folder(tmp_path / "slow", SLOW_ROWS, {"batching": "on"})
    server = serve(model, "--max-batch", 16, "--instances", 1)
    with server.paused():
        large = server.begin_infer("slow", rows(range(256)))
        server.catch_up()
        urgent = server.begin_infer("slow", rows([3]), parameters={"priority": 1})
        server.wait_for_queue("slow", 1)

    assert order_of_answers([large, urgent]) == [1, 0]

    assert urgent.finish().output().tolist() == [512 * 9]
    assert large.finish().output().tolist() == [512 * x * x for x in range(256)]
    stats = server.stats("slow")
    assert (stats["inference_count"], stats["inference_stats"]["queue"]["count"]) == (257, 2)
    assert stats["execution_count"] > 2
    wait_for(lambda: server.metrics().total("inferd_arena_bytes") == 0, "empty arenas")


@pytest.mark.parametrize("binary", [True, False])
def test_parts_give_the_rows_of_every_input_and_output_in_order(serve, tmp_path, binary):
    graph = """(string[n] word, int8[n,3] small, double[n] wide)
            => (string[n] words, int8[n,3] smalls, double[n] wides) {
        words = Identity(word)
        smalls = Identity(small)
        wides = Neg(wide)
    }"""
    server = serve(write_folder(tmp_path / "mixed", graph, {"batching": "on", "max_batch": 3}))
    inputs = {
        "word": np.array([b"w" * (n % 7) + b"%d" % n for n in range(9001)], object),
        "small": (np.arange(3 * 9001) % 100).astype(np.int8).reshape(-1, 3),
        "wide": np.arange(9001, dtype=np.float64),
    }

    outputs = server.infer("mixed", inputs, binary=binary).outputs()

    assert server.stats("mixed")["execution_count"] > 1
    assert outputs["words"].tolist() == inputs["word"].tolist()
    np.testing.assert_array_equal(outputs["smalls"], inputs["small"])
    np.testing.assert_array_equal(outputs["wides"], -inputs["wide"])


def test_a_request_whose_outputs_are_not_rows_runs_whole(serve, tmp_path):
    graph = """(float[n] x) => (float[m] y) <float zero = {0}> {
        wanted = Greater(x, zero)
        y = Compress(x, wanted)
    }"""
    model = write_folder(tmp_path / "filter", graph, {"batching": "on", "max_batch": 4})
    for values in ([1, -1] * 10, [1] * 10 + [-1] * 10):
        answer = serve(model).infer("filter", {"x": fp32(values)}).output()
        assert answer.tolist() == [1] * 10


def test_a_large_request_that_is_quick_is_soon_left_whole(serve, tmp_path):
    server = serve(write_folder(tmp_path / "add", adder(1), {"batching": "on", "max_batch": 4}))

    def runs_whole():
        before = server.stats("add")["execution_count"]
        assert server.infer("add", {"input0": fp32(range(64))}).output().sum() == 2080
        return server.stats("add")["execution_count"] == before + 1

    wait_for(runs_whole, "a single run")


def test_a_client_that_leaves_takes_its_parts_along(serve, tmp_path):
    model = write_folder(tmp_path / "slow", SLOW_ROWS, {"batching": "on"})
    server = serve(model, "--max-batch", 4)
    large = server.begin_infer("slow", rows(np.ones(20_000)))
    wait_for(lambda: server.stats("slow")["execution_count"] > 2, "some parts")
    time.sleep(0.3)

    large.close()

    wait_until_nothing_is_charged(server)
    assert server.stats("slow")["inference_count"] < 20_000
    assert server.infer("slow", rows([2])).output().tolist() == [2048]


@pytest.fixture
def one_at_a_time(serve, tmp_path):
    def start(*options, graph=SLOW_ONE):
        # Only one thread reads requests in the order in which they were sent.
        in_order = "--instances", 1, "--io-threads", 1
        return serve(write_folder(tmp_path / "slow", graph), *in_order, *options)

    return start


def test_once_clients_give_up_the_newest_goes_first(one_at_a_time):
    server = one_at_a_time(graph=SLOWER_ONE)
    with server.paused():
        _, *calls = server.fill_queue("slow", [rows([1])] * 16)
        time.sleep(0.5)
        for call in calls[:10]:
            call.close()
        server.wait_for_queue("slow", 5)
        assert is_overloaded(server)

    assert order_of_answers(calls[10:]) == [4, 3, 2, 1, 0]
    assert not is_overloaded(server)


def test_in_overload_the_urgent_still_go_first(one_at_a_time):
    server = one_at_a_time(graph=SLOWER_ONE)
    urgent = inference(rows([1]), parameters={"priority": 1})
    with server.paused():
        _, *calls = server.fill_queue("slow", [rows([1])] * 11 + [urgent] + [rows([1])] * 2)
        time.sleep(0.5)
        for call in calls[:10]:
            call.close()
        server.wait_for_queue("slow", 3)

    assert order_of_answers(calls[10:]) == [0, 2, 1]


def test_in_lasting_overload_a_full_queue_refuses_the_oldest(one_at_a_time):
    server = one_at_a_time("--queue-limit", 3)
    with server.paused():
        _, oldest, *others = server.fill_queue("slow", [rows([1])] * 4)
        server.infer("slow", rows([1])).error(503, "--queue-limit")
        time.sleep(1)
        while not is_overloaded(server):
            server.infer("slow", rows([1])).error(503, "--queue-limit")

        newest = server.begin_infer("slow", rows([2]))
        oldest.finish().error(503, "--queue-limit")

    assert [call.finish().output().item() for call in [*others, newest]] == [512, 512, 2048]


def test_a_burst_is_answered_whole_and_in_order(one_at_a_time):
    server = one_at_a_time()
    with server.paused():
        calls = [server.begin_infer("slow", rows([x])) for x in range(250)]
        server.wait_for_queue("slow", 249)
        time.sleep(1.2)
        calls.pop(100).close()  # One who leaves is no overload.
        server.wait_for_queue("slow", 248)
        assert not is_overloaded(server)

    replies = [call.finish() for call in calls]

    assert [r.output().item() for r in replies] == [512 * x * x for x in range(250) if x != 100]
    assert queue_time(replies[1]) < queue_time(replies[-1])
