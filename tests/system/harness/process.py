"""Real inferd processes. Whatever a test does with one, it must leave no sanitizer report."""

import os
import re
import signal
import subprocess
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Protocol

import psutil

from harness.client import Client, Connection
from harness.places import INFERD
from harness.protocol import Reply, Request, Tensors
from harness.waiting import PATIENCE, wait_for

Environment = Mapping[str, str]

# Variables of the caller's that would change what the tests see.
UNSHARED = ("INFERD_", "CUDA_VISIBLE_DEVICES", "NOTIFY_SOCKET", "OTEL_")
# Not by the cores, so that every machine runs the same tests; but a caller may ask for more.
IO_THREADS = {"INFERD_IO_THREADS": os.environ.get("INFERD_IO_THREADS", "1")}
# Most tests count on one runner, even on a machine with GPUs.
ON_THE_CPU = {"INFERD_DEVICE": "cpu"}

HERE = Path(__file__).parent
SANITIZER_REPORT = re.compile(r"^.*(Sanitizer(:| has| CHECK)|: runtime error: )", re.MULTILINE)
# Some models raise SIGFPE, and must then end their runner as they would with no sanitizer.
SANITIZER_OPTIONS = {
    "ASAN_OPTIONS": "handle_sigfpe=0",
    "LSAN_OPTIONS": f"suppressions='{HERE}/lsan.supp':print_suppressions=0",
    "TSAN_OPTIONS": f"suppressions='{HERE}/tsan.supp':handle_sigfpe=0:atexit_sleep_ms=0",
    "UBSAN_OPTIONS": "print_stacktrace=1",
}


def environment(extra: Environment | None) -> Environment:
    inherited = {name: text for name, text in os.environ.items() if not name.startswith(UNSHARED)}
    return {**inherited, **SANITIZER_OPTIONS, **ON_THE_CPU, **IO_THREADS, **(extra or {})}


def check_for_sanitizer_report(log: str) -> None:
    if report := SANITIZER_REPORT.search(log):
        raise AssertionError(log[report.start() :][:10_000])


def run(
    *args: object, env: Environment | None = None, inferd: Path = INFERD
) -> subprocess.CompletedProcess[str]:
    """Runs a command that ends by itself."""
    result = subprocess.run(
        [inferd, *map(str, args)],
        env=environment(env),
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=4 * PATIENCE,
    )
    check_for_sanitizer_report(result.stderr)
    return result


def has_exited(process: psutil.Process) -> bool:
    """An orphan stays a zombie where nothing reaps it, as in many containers."""
    try:
        return bool(process.status() == psutil.STATUS_ZOMBIE and process.num_threads() <= 1)
    except psutil.NoSuchProcess:
        return True


class Server(Client):
    """`inferd serve` on a free port. Use serving(), which also waits for it and closes it."""

    def __init__(
        self, inferd: Path, args: Sequence[object], env: Environment | None, ulimit: str
    ) -> None:
        limiter = ["sh", "-c", f'ulimit {ulimit} && exec "$@"', "sh"] if ulimit else []
        self._log = tempfile.TemporaryFile("a+b")  # noqa: SIM115
        self._process = subprocess.Popen(
            [*limiter, inferd, "serve", "--port", "0", *map(str, args)],
            env=environment(env),
            stdin=subprocess.DEVNULL,
            stderr=self._log,
            start_new_session=True,
        )
        self._awaited = False
        self.pid = self._process.pid

    @property
    def log(self) -> str:
        descriptor = self._log.fileno()
        return os.pread(descriptor, os.fstat(descriptor).st_size, 0).decode(errors="replace")

    def wait_for_log(self, pattern: str) -> re.Match[str]:
        def search() -> re.Match[str] | None:
            alive = self._process.poll() is None
            match = re.search(pattern, self.log)
            assert match or alive, f"inferd exited with {self._process.returncode}"
            return match

        return wait_for(search, f"'{pattern}' in the log")

    def wait_until_listening(self) -> None:
        found = self.wait_for_log(r"listening on (https?)://127\.0\.0\.1:(\d+)")
        self.scheme, self.port = found[1], int(found[2])

    def wait_until_settled(self) -> None:
        """Until every model is ready or has failed."""
        wait_for(lambda: b"choosing" not in self.get("/v2/health/ready").body, "the devices")
        wait_for(
            lambda: b'"LOADING"' not in self.post("/v2/repository/index").body,
            "the models to load",
            patience=4 * PATIENCE,
        )

    def runners(self) -> list[psutil.Process]:
        return [child for child in psutil.Process(self.pid).children() if not has_exited(child)]

    @contextmanager
    def paused(self) -> Iterator[None]:
        """Freezes the runners, so that no run ends and requests pile up in the front."""
        runners = self.runners()
        for runner in runners:
            runner.suspend()
        try:
            wait_for(lambda: all(r.status() == psutil.STATUS_STOPPED for r in runners), "a pause")
            yield
        finally:
            for runner in runners:
                with suppress(psutil.NoSuchProcess):
                    runner.resume()

    def fill_queue(self, model: str, requests: Sequence[Tensors | Request]) -> list[Connection]:
        """Occupies the model's only worker with the first request, and queues the others."""
        calls = [self.begin_in_order(model, requests[0])]
        calls += [self.begin_infer(model, inputs) for inputs in requests[1:]]
        self.wait_for_queue(model, len(requests) - 1)
        return calls

    def infer_together(self, model: str, requests: Sequence[Tensors]) -> list[Reply]:
        """Has all the requests wait at once, so they are merged if the server ever would."""
        with self.paused():
            blocker, *calls = self.fill_queue(model, [requests[0], *requests])
        blocker.finish()
        return [call.finish() for call in calls]

    def send_signal(self, number: signal.Signals) -> None:
        self._process.send_signal(number)

    def wait(self) -> int:
        """The exit status, which is then the caller's to judge."""
        status = self._process.wait(PATIENCE)
        self._awaited = True
        return status

    def stop(self, number: signal.Signals = signal.SIGTERM) -> int:
        self.send_signal(number)
        return self.wait()

    def close(self) -> None:
        try:
            status = 0 if self._awaited else self.stop()
        finally:
            if self._process.poll() is None:
                os.killpg(self.pid, signal.SIGKILL)
                self._process.wait()
            log = self.log
            self._log.close()
            print(log[-20_000:])  # pytest shows it if the test fails
        check_for_sanitizer_report(log)
        assert status == 0, f"SIGTERM ended inferd with {status}"


@contextmanager
def serving(
    *args: object,
    env: Environment | None = None,
    ulimit: str = "",
    settle: bool = True,
    inferd: Path = INFERD,
) -> Iterator[Server]:
    """A server for the length of a block. Unless the block awaits its exit, it must exit with 0."""
    server = Server(inferd, args, env, ulimit)
    try:
        server.wait_until_listening()
        if settle:
            server.wait_until_settled()
        yield server
    finally:
        server.close()


class Serve(Protocol):
    """The `serve` fixture: serving(), for the length of a test."""

    def __call__(
        self,
        *args: object,
        env: Environment | None = None,
        ulimit: str = "",
        settle: bool = True,
        inferd: Path = INFERD,
    ) -> Server: ...
