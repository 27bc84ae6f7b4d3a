"""Triton's system shared memory extension."""

import csv
import os
import select
import signal
import threading
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pytest
import tritonclient.http as triton
import tritonclient.utils.shared_memory as shm
from PIL import Image

from harness.ensembles import write_chain
from harness.ledger import MIB, wait_until_nothing_is_charged
from harness.models import adder, write_folder
from harness.pictures import encoded
from harness.places import MODELS
from harness.process import Serve, Server, serving
from harness.protocol import DTYPES, Json, Reply, Request, describe, fp32, framed, pack
from harness.regions import SYSTEM, Shared, bearer, fresh_name, shared_object
from harness.rpc import GRPC, Channel, Code, grpc_address, pb, refused
from harness.rpc import triton as triton_grpc
from harness.tools import once, output_of
from harness.waiting import wait_for

ECHO = "identity_fp32"
FOUR = fp32([1, 2, 3, 4])
TWINS = """(float[n] input0) => (float[n] output0, float[n] output1) {
    output0 = Identity(input0)
    output1 = Neg(input0)
}"""
USED = [ECHO, "luma_nchw", *(f"identity_{name.lower()}" for name in DTYPES if name != "FP32")]


@pytest.fixture(scope="module")
def sharing(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Server]:
    folder = tmp_path_factory.mktemp("sharing")
    write_folder(folder / "adder", adder(1))
    write_folder(folder / "twins", TWINS)
    write_chain(folder / "chain", "adder", "adder")
    models = [folder, *(MODELS / name for name in USED)]
    with serving(*models, *GRPC, "--allow-client-shm=true") as server:
        yield server
        assert server.post(f"{SYSTEM}/unregister").status == 200
        assert server.metrics().values("inferd_shared_memory_regions") == [0]
        wait_until_nothing_is_charged(server)


@pytest.fixture
def shared() -> Iterator[Shared]:
    with shared_object() as made:
        yield made


@pytest.fixture(params=[4 * MIB, 65 * MIB], ids=["mapped", "unmapped"])
def region(sharing: Server, request: pytest.FixtureRequest) -> Iterator[Shared]:
    with shared_object(request.param) as made:
        assert made.register(sharing).status == 200
        maps = Path(f"/proc/{sharing.pid}/maps")
        assert (made.name in maps.read_text()) == (made.size <= 64 * MIB)
        yield made
        assert unregister(sharing, made.name).status == 200
        assert made.name not in maps.read_text()


def asking(inputs: Json, *outputs: Json, api_key: str = "") -> Request:
    return Request(framed({"inputs": [inputs], "outputs": list(outputs)}).body, bearer(api_key))


def unregister(server: Server, name: str) -> Reply:
    return server.post(f"{SYSTEM}/region/{name}/unregister")


@pytest.mark.parametrize("datatype", DTYPES)
def test_tritonclient_passes_each_type_both_ways(sharing: Server, datatype: str) -> None:
    words = np.array([b"", b"\0\xff", b"three"], object)
    sent = words if datatype == "BYTES" else np.array([1, 0, 100]).astype(DTYPES[datatype])
    size, name = len(pack(sent)), fresh_name()
    handle = shm.create_shared_memory_region(name, f"/{name}", 200)
    try:
        with triton.InferenceServerClient(sharing.address) as client:
            client.unregister_cuda_shared_memory()
            client.register_system_shared_memory(name, f"/{name}", 197, offset=3)
            stored = np.array(pack(sent), object) if datatype == "BYTES" else sent
            shm.set_shared_memory_region(handle, [stored], offset=4)
            given = triton.InferInput("input0", [3], datatype)
            given.set_shared_memory(name, size, offset=1)
            wanted = triton.InferRequestedOutput("output0")
            wanted.set_shared_memory(name, 100, offset=97)

            result = client.infer(f"identity_{datatype.lower()}", [given], outputs=[wanted])

            assert client.get_system_shared_memory_status(name) == [
                {"name": name, "key": f"/{name}", "offset": 3, "byte_size": 197}
            ]
            client.unregister_system_shared_memory(name)
        assert result.get_output("output0") == {
            "name": "output0",
            "datatype": datatype,
            "shape": [3],
        }
        assert shm.get_contents_as_numpy(handle, sent.dtype, [3], 100).tolist() == sent.tolist()
    finally:
        shm.destroy_shared_memory_region(handle)


def test_grpc_has_the_same_regions(sharing: Server, shared: Shared) -> None:
    shared.input(FOUR, at=8)
    given = triton_grpc.InferInput("input0", [4], "FP32")
    given.set_shared_memory(shared.name, 16)
    wanted = [triton_grpc.InferRequestedOutput(f"output{n}") for n in range(2)]
    wanted[0].set_shared_memory(shared.name, 100, offset=16)
    with triton_grpc.InferenceServerClient(grpc_address(sharing)) as client:
        client.unregister_cuda_shared_memory()
        client.register_system_shared_memory(shared.name, shared.name, 200, offset=8)
        result = client.infer("twins", [given], outputs=wanted)
        assert shared.read(16, at=24) == pack(FOUR)
        assert list(result.get_response().raw_output_contents) == [b"", pack(-FOUR)]

        shared.register(sharing).error(400, "already")
        region = client.get_system_shared_memory_status().regions[shared.name]
        assert (region.key, region.offset, region.byte_size) == (shared.name, 8, 200)
        order = pb.SystemSharedMemoryRegisterRequest(name=shared.name, key="other", byte_size=1)
        with Channel(sharing) as channel, refused(Code.ALREADY_EXISTS):
            channel.SystemSharedMemoryRegister(order)

        client.unregister_system_shared_memory(shared.name)
        with pytest.raises(triton_grpc.InferenceServerException, match="NOT_FOUND"):
            client.infer("twins", [given])


@once
@pytest.mark.parametrize("protocol", ["http", "grpc"])
def test_perf_analyzer(sharing: Server, tmp_path: Path, protocol: str) -> None:
    report = tmp_path / "report.csv"
    address = sharing.address if protocol == "http" else grpc_address(sharing)
    options = f"-i {protocol} --shared-memory system -m adder --shape input0:1000"
    brief = "--measurement-interval 100 --stability-percentage 999"
    output_of("perf_analyzer", "-u", address, "-f", report, *f"{options} {brief}".split())
    [row] = csv.DictReader(report.read_text().splitlines())
    assert float(row["Inferences/Second"]) > 0
    assert sharing.stats("adder")["inference_stats"]["fail"]["count"] == 0


def test_it_is_off_unless_asked_for(server: Server, sharing: Server, shared: Shared) -> None:
    for reply in (
        shared.register(server),
        server.get(f"{SYSTEM}/status"),
        server.post(f"{SYSTEM}/unregister"),
        server.infer(ECHO, asking(shared.input(FOUR))),
        server.infer(ECHO, asking(describe("input0", FOUR), shared.output(16))),
    ):
        reply.error(400, "--allow-client-shm")
    assert "system_shared_memory" not in server.get("/v2").json()["extensions"]
    assert "system_shared_memory" in sharing.get("/v2").json()["extensions"]


def test_the_status_is_as_described(sharing: Server, region: Shared) -> None:
    described = sharing.get("/openapi.json").json()["components"]["schemas"]["Region"]
    [entry] = sharing.get(f"{SYSTEM}/region/{region.name}/status").json()
    assert list(entry) == described["required"]
    assert entry in sharing.get(f"{SYSTEM}/status").json()


def test_only_the_tensors_bytes_are_written(sharing: Server, region: Shared) -> None:
    os.pwrite(region.fd, b"\xee" * 2000, 0)
    request = asking(region.input(FOUR, at=101), region.output(1000, at=101))
    assert sharing.infer("chain", request).status == 200
    assert region.read(2000) == (b"\xee" * 101 + pack(FOUR + 2)).ljust(2000, b"\xee")


def test_shared_and_other_tensors_mix(sharing: Server, region: Shared) -> None:
    envelope = {
        "inputs": [describe("input0", FOUR, binary=True)],
        "outputs": [region.output(16), {"name": "output1"}],
        "parameters": {"binary_data_output": True},
    }
    reply = sharing.infer("twins", framed(envelope, pack(FOUR)))
    assert ["parameters" in output for output in reply.json()["outputs"]] == [False, True]
    assert reply.body.endswith(b"}" + pack(-FOUR))
    assert region.read(16) == pack(FOUR)


def test_a_shared_input_may_be_classified(sharing: Server, region: Shared) -> None:
    top = {"name": "output0", "parameters": {"classification": 1}}
    reply = sharing.infer(ECHO, asking(region.input(FOUR), top))
    assert reply.output().ravel().tolist() == [b"4.000000:3"]


def test_it_may_hold_a_photo(sharing: Server, region: Shared) -> None:
    files = np.array([encoded(Image.new("RGB", (20, 20), "orange")).body], object)
    name = sharing.get("/v2/models/luma_nchw").json()["inputs"][0]["name"]
    direct = sharing.infer("luma_nchw", {name: files}, binary=True).output()
    reply = sharing.infer("luma_nchw", asking(region.input(files, name=name)))
    assert np.array_equal(reply.output(), direct)


@pytest.mark.parametrize("count", [0, 17 * MIB // 4])
def test_empty_tensors_and_those_of_several_steps(sharing: Server, count: int) -> None:
    sent = np.arange(count, dtype=np.float32)
    with shared_object(sent.nbytes + 1) as large:
        assert large.register(sharing).status == 200
        request = asking(large.input(sent), large.output(sent.nbytes, at=1))
        assert sharing.infer("adder", request).json()["outputs"][0]["shape"] == [count]
        assert np.array_equal(np.frombuffer(large.read(sent.nbytes, at=1), np.float32), sent + 1)
        unregister(sharing, large.name)


@pytest.mark.parametrize(
    ("fields", "mention"),
    [
        ({"byte_size": 4097}, "do not fit"),
        ({"offset": 1}, "do not fit"),
        ({"offset": 2**64 - 1, "byte_size": 2}, "do not fit"),
        ({"offset": 8, "byte_size": 2**64 - 1}, "do not fit"),
        ({"offset": -1}, "negative"),
        ({"byte_size": 0}, "at least 1"),
        ({"byte_size": "10"}, "whole number"),
        ({"key": None}, "'key'"),
        ({"key": "/"}, "'key'"),
        ({"key": "//twice"}, "no slash"),
        ({"key": "/some/folder"}, "no slash"),
        ({"key": "a\0b"}, "'key'"),
        ({"key": "k" * 256}, "255 bytes"),
        ({"key": "inferd-test-absent"}, "/dev/shm"),
        ({"name": "n" * 256}, "255 bytes"),
        ({"name": "%ff"}, "UTF-8"),
        ({"name": "a%00b"}, "UTF-8"),
    ],
    ids=lambda value: str(value)[:40],
)
def test_a_wrong_registration(sharing: Server, shared: Shared, fields: Json, mention: str) -> None:
    shared.register(sharing, **fields).error(400, mention)
    sharing.get(f"{SYSTEM}/region/{shared.name}/status").error(404, shared.name)


@pytest.mark.parametrize("kind", ["link", "pipe", "folder"])
def test_only_a_plain_object_is_opened(
    sharing: Server, shared: Shared, tmp_path: Path, kind: str
) -> None:
    (tmp_path / "file").write_bytes(bytes(shared.size))
    shared.path.unlink()
    makers = {"link": lambda p: p.symlink_to(tmp_path / "file"), "pipe": os.mkfifo}
    makers.get(kind, os.mkdir)(shared.path)
    try:
        shared.register(sharing).error(400, shared.name)
    finally:
        (os.rmdir if kind == "folder" else os.unlink)(shared.path)


def test_a_name_is_taken_until_it_is_unregistered(sharing: Server, region: Shared) -> None:
    region.register(sharing).error(400, "already in manager")
    assert [unregister(sharing, region.name).status for _ in range(2)] == [200, 200]
    sharing.infer(ECHO, asking(region.input(FOUR))).error(404, "input 'input0'", region.name)
    assert region.register(sharing).status == 200


def test_an_unknown_region_counts_as_a_failure(sharing: Server, shared: Shared) -> None:
    def counts() -> list[float]:
        metrics = sharing.metrics()
        return [
            metrics.total("inferd_request_errors_total", reason="not_found"),
            metrics.total("nv_inference_request_failure_total", reason="OTHER"),
        ]

    before = counts()
    sharing.infer(ECHO, asking(shared.input(FOUR))).error(404, shared.name)
    assert counts() == [count + 1 for count in before]


@pytest.mark.parametrize("side", ["input", "output"])
@pytest.mark.parametrize(
    ("change", "mention"),
    [
        ({"shared_memory_offset": 49}, "do not fit"),
        ({"shared_memory_offset": 2**64 - 8}, "do not fit"),
        ({"shared_memory_offset": 2**63 - 1}, "do not fit"),
        ({"shared_memory_offset": -16}, "negative"),
        ({"shared_memory_byte_size": 15}, "16 bytes"),
        ({"shared_memory_byte_size": 2**64 - 1}, "18446744073709551615"),
        ({"shared_memory_byte_size": None}, "needs 'shared_memory_byte_size'"),
        ({"shared_memory_region": ""}, "name of a region"),
        ({"shared_memory_region": "n" * 256}, "name of a region"),
        ({"shared_memory_region": 7}, "string"),
    ],
    ids=lambda value: str(value)[:50],
)
def test_no_tensor_leaves_its_region(
    sharing: Server, shared: Shared, side: str, change: Json, mention: str
) -> None:
    assert shared.register(sharing, offset=64, byte_size=64).status == 200
    entries = {"input": shared.input(FOUR), "output": shared.output(16)}
    entries[side]["parameters"] |= change
    os.pwrite(shared.fd, os.urandom(shared.size), 0)
    before = shared.read()
    sharing.infer(ECHO, asking(*entries.values())).error(400, mention)
    assert shared.read() == before


def test_what_cannot_go_with_shared_memory(sharing: Server, region: Shared) -> None:
    given = region.input(FOUR)
    sharing.infer(ECHO, asking(given | {"data": [1, 2, 3, 4]})).error(400, "both")
    sharing.infer(ECHO, framed({"inputs": [given, given]})).error(400, "twice")
    for name, value in {"classification": 2, "binary_data": True}.items():
        wanted = region.output(100)
        wanted["parameters"][name] = value
        sharing.infer(ECHO, asking(given, wanted)).error(400, "output0", name)
    sharing.post("/v2/cudasharedmemory/region/a/register").error(400, "not supported")


def test_no_output_is_written_unless_all_can_be(sharing: Server, region: Shared) -> None:
    given, first = describe("input0", FOUR), region.output(100)
    for size, at, mention in [(15, 100, "at least 16"), (16, 15, "overwrite output 'output0'")]:
        request = asking(given, first, region.output(size, at, "output1"))
        sharing.infer("twins", request).error(400, "output 'output1'", mention)
        assert region.read(200) == bytes(200)
    assert sharing.infer("twins", asking(given, first, region.output(16, 16, "output1"))).json()
    assert region.read(32) == pack(FOUR) + pack(-FOUR)


def test_strings_and_bools_are_checked(sharing: Server, region: Shared) -> None:
    word = region.input(np.array([b"word"], object))
    os.pwrite(region.fd, b"\xff\xff\xff\x7f", 0)
    sharing.infer("identity_bytes", asking(word)).error(400, "input 'input0'", "not 1 string")
    truth = region.input(np.array([2], np.uint8)) | {"datatype": "BOOL"}
    sharing.infer("identity_bool", asking(truth)).error(400, "0 or 1")


@pytest.mark.parametrize("size", [110, 0])
def test_an_object_that_has_shrunk_is_refused(sharing: Server, region: Shared, size: int) -> None:
    given, wanted = region.input(FOUR, at=100), region.output(16, at=100)
    os.ftruncate(region.fd, size)
    for request in [asking(given), asking(describe("input0", FOUR), wanted)] * 2:
        sharing.infer(ECHO, request).error(400, region.name, "shrunk")
    assert region.path.stat().st_size == size


@pytest.mark.parametrize("size", [MIB // 2, 2 * MIB], ids=["on the loop", "in the pool"])
def test_one_that_keeps_shrinking_does_no_harm(sharing: Server, region: Shared, size: int) -> None:
    request = asking(region.input(np.zeros(size // 4, np.float32)), region.output(size, at=size))
    done = threading.Event()

    def resize() -> None:
        while not done.is_set():
            os.ftruncate(region.fd, 0)
            os.ftruncate(region.fd, region.size)

    resizer = threading.Thread(target=resize)
    resizer.start()
    try:
        statuses = {sharing.infer(ECHO, request).status for _ in range(20)}
    finally:
        done.set()
        resizer.join()
    assert statuses <= {200, 400}
    assert sharing.infer(ECHO, request).status == 200


def test_a_region_does_not_follow_its_key_to_another_object(
    sharing: Server, region: Shared
) -> None:
    region.path.unlink()
    region.path.write_bytes(b"another's" * 100)
    assert sharing.infer(ECHO, asking(region.input(FOUR), region.output(16, 16))).status == 200
    assert region.read(32) == pack(FOUR) * 2
    assert region.path.read_bytes() == b"another's" * 100


def test_unregistering_waits_for_a_request_that_will_write(sharing: Server, region: Shared) -> None:
    with sharing.paused():
        call = sharing.begin_infer("twins", asking(describe("input0", FOUR), region.output(16)))
        wait_for(lambda: sharing.metrics().total("inferd_arena_bytes", arena="inputs"), "its input")
        removal = sharing.send("POST", f"{SYSTEM}/region/{region.name}/unregister")
        status = f"{SYSTEM}/region/{region.name}/status"
        wait_for(lambda: sharing.get(status).status == 404, "the name to be free")
        assert select.select([removal.sock], [], [], 0)[0] == []
    assert removal.finish().status == 200
    assert region.read(16) == pack(FOUR)
    assert call.finish().status == 200


def test_a_region_may_begin_within_a_page(sharing: Server) -> None:
    with shared_object(20_000) as wide:
        assert wide.register(sharing, offset=8190, byte_size=32).status == 200
        given = wide.input(FOUR, at=8190) | {"parameters": wide.place(16)}
        assert sharing.infer(ECHO, asking(given, wide.output(16, at=16))).status == 200
        assert wide.read(32, at=8190) == pack(FOUR) * 2


def test_the_ledger_refuses_what_no_memory_would_hold(sharing: Server) -> None:
    with shared_object(2**44) as sparse:
        assert sparse.register(sharing).status == 200
        entry = {"name": "input0", "datatype": "FP32", "shape": [2**42]}
        sharing.infer(ECHO, asking(entry | {"parameters": sparse.place(2**44)})).error(413)


def test_regions_are_limited_by_descriptors(serve: Serve, shared: Shared) -> None:
    server = serve(MODELS / ECHO, "--allow-client-shm", ulimit="-n 256")
    assert {shared.register(server, name=n).status for n in range(16)} == {200}
    shared.register(server).error(400, "16 regions", "ulimit -n")
    assert unregister(server, "0").status == 200
    assert shared.register(server).status == 200


def test_each_api_key_has_regions_of_its_own(serve: Serve, shared: Shared, tmp_path: Path) -> None:
    keys = tmp_path / "keys"
    keys.write_text("red\nblue\n")
    options = [*GRPC, "--allow-client-shm", "--api-key-file", keys]
    server = serve(MODELS / ECHO, *options, settle=False, ulimit="-n 256")
    server.wait_for_log("ready: ")

    def names(api_key: str) -> list[str]:
        reply = server.send("GET", f"{SYSTEM}/status", Request(headers=bearer(api_key))).finish()
        found = [entry["name"] for entry in reply.json()]
        with Channel(server) as channel:
            status = channel.SystemSharedMemoryStatus(
                pb.SystemSharedMemoryStatusRequest(),
                metadata=[("authorization", f"Bearer {api_key}")],
            )
        assert set(status.regions) == set(found)
        return found

    shared.register(server).error(401)
    assert shared.register(server, "red").status == 200
    given = shared.input(FOUR)
    server.infer(ECHO, asking(given, api_key="blue")).error(404, shared.name)
    shared.register(server, "blue", name="other").error(403, "another API key")
    assert server.post(f"{SYSTEM}/unregister", Request(headers=bearer("blue"))).status == 200
    assert (names("red"), names("blue")) == ([shared.name], [])

    with shared_object() as own:
        assert {shared.register(server, "red", name=n).status for n in range(7)} == {200}
        shared.register(server, "red", name="ninth").error(400, "an API key may have 8")
        assert own.register(server, "blue", name=shared.name).status == 200
        seen = [server.infer(ECHO, asking(given, api_key=k)).output()[0] for k in ("red", "blue")]
        assert seen == [1, 0]

    keys.write_text("blue\n")
    server.send_signal(signal.SIGHUP)
    server.wait_for_log("read 1 API key")
    assert shared.register(server, "blue", name="inherited").status == 200
    assert names("blue") == [shared.name, "inherited"]
