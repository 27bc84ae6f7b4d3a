"""What a sequence lives through, and what ends it: crashes, limits, updates and shutdown."""

import signal
from pathlib import Path

from harness.client import model_path
from harness.ensembles import step, write_ensemble
from harness.ledger import MIB, charged, wait_until_nothing_is_charged
from harness.models import write_model
from harness.process import Serve, Server
from harness.protocol import Reply, int64
from harness.sequences import LASTING, digit, in_sequence, tally, write_stateful, write_tally
from harness.waiting import wait_for

# Its state has as many bytes as it is asked for.
HOARD = """(int64[1] size, uint8[m] before) => (int64[1] had, uint8[k] after) <uint8 one = {1}> {
    had = Shape(before)
    after = Expand(one, size)
}"""
HOARD_STATE = 'state {input_name: "before" output_name: "after" data_type: TYPE_UINT8 dims: -1}'


def add(server: Server, sequence: int, value: int, flags: str = "", model: str = "tally") -> int:
    return int(server.infer(model, digit(sequence, value, flags)).output().item())


def ended(server: Server, reason: str) -> float:
    return server.metrics().total("inferd_sequences_ended_total", reason=reason)


def wait_until_unloaded(server: Server, instances: int = 0) -> None:
    def count() -> int:
        [runner] = server.runners()
        names = [Path(f"/proc/{runner.pid}/task/{each.id}/comm") for each in runner.threads()]
        try:
            return sum(name.read_text() == "tally\n" for name in names)
        except (FileNotFoundError, ProcessLookupError):
            return -1

    wait_for(lambda: count() == instances, "the model to be unloaded")


def test_a_runner_that_dies_in_a_step_loses_none_and_repeats_none(
    serve: Serve, tmp_path: Path
) -> None:
    server = serve(write_tally(tmp_path / "tally"))
    assert [add(server, n, n, "start") for n in (1, 2, 3)] == [1, 2, 3]
    for value, flags in (4, ""), (5, "end"):
        with server.paused():
            calls = [server.begin_infer("tally", digit(n, value, flags)) for n in (1, 2, 3)]
            server.catch_up()
            for runner in server.runners():
                runner.kill()
        totals = [call.finish().output().item() for call in calls]
    assert totals == [145, 245, 345]
    assert server.restarts() == 2
    wait_until_nothing_is_charged(server)
    wait_for(lambda: server.metrics().total("inferd_arena_bytes") == 0, "empty arenas")


def test_an_idle_sequence_expires_and_one_that_waits_does_not(serve: Serve, tmp_path: Path) -> None:
    server = serve(
        write_tally(tmp_path / "tally", "max_sequence_idle_microseconds: 1000"), "--instances", 1
    )
    with server.paused():
        calls = [server.begin_in_order("tally", r) for r in (digit(1, 1, "start"), digit(1, 2))]
        server.infer("tally", digit(2, 1, "start", timeout=20_000)).error(504)
    assert [call.finish().output().item() for call in calls] == [1, 12]
    wait_for(lambda: ended(server, "expired") == 1, "the sequence to expire")
    server.infer("tally", digit(1, 3)).error(400, "expired", "START flag")
    assert server.metrics().total("inferd_sequences") == 0


def test_sequences_are_limited_in_number_and_in_bytes(serve: Serve, tmp_path: Path) -> None:
    write_tally(tmp_path / "tally")
    write_stateful(tmp_path / "hoard", HOARD, f"{LASTING} {HOARD_STATE}")
    server = serve(tmp_path, "--max-sequences", 3, "--sequence-bytes", "2MiB")

    def hoard(sequence: int, size: int, flags: str = "") -> Reply:
        return server.infer("hoard", in_sequence({"size": int64([size])}, sequence, flags))

    assert [hoard(n, MIB, "start").output().item() for n in (1, 2)] == [1, 1]
    assert charged(server, "sequence-bytes") == 2 * MIB
    hoard(3, 1, "start").error(503, "--sequence-bytes")
    hoard(1, MIB + 1).error(503, "--sequence-bytes")
    hoard(1, 3 * MIB).error(413, "--sequence-bytes")
    assert [hoard(n, MIB).output().item() for n in (1, 2)] == [MIB, MIB]

    assert [add(server, n, n, "start") for n in (1, 2, 3)] == [1, 2, 3]
    server.infer("tally", digit(4, 4, "start")).error(503, "--max-sequences")
    assert [add(server, 1, 5, "start"), add(server, 2, 6, "end")] == [5, 26]
    assert add(server, 4, 4, "start") == 4
    assert server.metrics().total("inferd_sequences", model="tally") == 3

    assert [add(server, n, 0, "end") for n in (1, 3, 4)] == [50, 30, 40]
    assert [hoard(n, 9 * MIB, "end").output().item() for n in (1, 2)] == [MIB, MIB]
    wait_until_nothing_is_charged(server)
    assert [ended(server, why) for why in ("finished", "restarted", "failed")] == [6, 1, 1]


def test_a_503_reaches_those_who_wait_behind_it_by_way_of_an_ensemble(serve, tmp_path):
    write_tally(tmp_path / "tally")
    write_stateful(tmp_path / "hoard", HOARD, f"{LASTING} {HOARD_STATE}")
    write_ensemble(
        tmp_path / "both",
        step("hoard", {"size": "size"}, {"had": "had"}),
        step("tally", {"digit": "digit"}, {"total": "total"}),
        inputs={"size": "INT64 [1]", "digit": "INT64 [1, 1]"},
        outputs={"had": "INT64 [1]", "total": "INT64 [1, 1]"},
    )
    server = serve(tmp_path, "--sequence-bytes", "2MiB")

    def both(value, flags=""):
        return in_sequence({"size": int64([1]), "digit": int64([[value]])}, 1, flags)

    assert server.infer("hoard", in_sequence({"size": int64([MIB])}, 2, "start")).status == 200
    assert server.infer("both", both(1, "start")).status == 200
    too_much = in_sequence({"size": int64([MIB + 1])}, 1)
    with server.paused():
        refused = server.begin_in_order("hoard", too_much)
        ensemble = server.begin_in_order("both", both(2))
        direct = server.begin_in_order("tally", digit(1, 3))

    refused.finish().error(503, "--sequence-bytes")
    for call in ensemble, direct:
        call.finish().error(503, "waiting behind")
    assert server.infer("both", both(2)).status == 200
    assert add(server, 1, 3) == 123


def test_a_sequence_ends_on_the_model_that_it_began_on(serve: Serve, tmp_path: Path) -> None:
    folder = write_tally(tmp_path / "tally")
    write_ensemble(
        tmp_path / "chain",
        step("tally", {"digit": "digit"}, {"total": "total"}),
        inputs={"digit": "INT64 [1]"},
        outputs={"total": "INT64 [1]"},
        more="max_batch_size: 8",
    )
    server = serve(
        tmp_path, "--model-control-mode", "explicit", "--load-model", "*", "--instances", 1
    )

    def control(action: str) -> None:
        assert server.post(f"/v2/repository/models/tally/{action}").status == 200

    assert [add(server, n, n, "start") for n in (1, 2, 3)] == [1, 2, 3]
    # In place, and with its tensors in another order.
    swapped = "(int64[n,1] before, int64[n,1] digit) => (int64[n,1] after, int64[n,1] total)"
    write_model(folder / "1/model.onnx", swapped + tally(100)[tally().index("\n") :])
    control("load")
    assert [add(server, 4, 4, "start"), add(server, 4, 4), add(server, 1, 1)] == [4, 404, 11]

    write_model(folder / "2/model.onnx", tally(1000))
    control("load")
    assert server.get(model_path("tally")).json()["versions"] == ["2"]
    reply = server.infer("tally", digit(1, 1, "end"))
    assert (reply.output().item(), reply.json()["model_version"]) == (111, "1")
    assert [add(server, 2, 2, "end", "chain"), add(server, 4, 4, "end", "chain")] == [22, 40404]
    assert [add(server, 3, 5, "start"), add(server, 3, 5)] == [5, 5005]
    wait_until_unloaded(server, instances=1)

    control("unload")
    wait_until_unloaded(server)
    control("load")
    server.infer("tally", digit(3, 1)).error(400, "START flag")

    assert add(server, 5, 5, "start") == 5
    config = folder / "config.pbtxt"
    config.write_text(config.read_text().replace('name: "total"', 'name: "after"'))
    control("load")
    server.infer("tally", digit(5, 1)).error(400, "START flag")
    wait_until_unloaded(server, instances=1)


def test_versions_that_are_served_together_share_no_sequence(serve: Serve, tmp_path: Path) -> None:
    folder = write_tally(tmp_path / "tally", more="version_policy { all {} }")
    write_model(folder / "2/model.onnx", tally(100))
    server, first = serve(folder), "/v2/models/tally/versions/1/infer"
    assert server.post(first, digit(1, 1, "start")).output().item() == 1
    server.infer("tally", digit(1, 2)).error(400, "START flag")
    assert [add(server, 1, 2, "start"), add(server, 1, 2, "end")] == [2, 202]
    assert server.post(first, digit(1, 1, "end")).output().item() == 11


def test_a_server_that_stops_lets_sequences_end_and_starts_none(
    serve: Serve, tmp_path: Path
) -> None:
    server = serve(write_tally(tmp_path / "tally"))
    assert add(server, 1, 1, "start") == 1
    server.send_signal(signal.SIGTERM)

    def refuses_a_start() -> bool:
        assert server.infer("tally", digit(1, 10)).status == 400  # which keeps it alive
        return server.infer("tally", digit(2, 2, "start end")).status == 503

    wait_for(refuses_a_start, "the server to drain")
    assert not server.is_ready()
    assert [add(server, 1, 2), add(server, 1, 3, "end")] == [12, 123]
    assert server.wait() == 0
    assert "--drain-timeout" not in server.log
