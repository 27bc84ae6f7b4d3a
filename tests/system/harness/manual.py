"""The manual's pages, and a reader who types in their code."""

import os
import re
import signal
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from harness.client import HOST
from harness.places import BUILD, ROOT
from harness.process import check_for_sanitizer_report, environment
from harness.tools import free_port
from harness.waiting import PATIENCE, wait_for

PAGES = [ROOT / "README.md", ROOT / "examples/README.md", *sorted(ROOT.glob("docs/*.md"))]
FENCED = re.compile(r"^```(\w*)\n(.*?)^```", re.MULTILINE | re.DOTALL)
LISTENING = re.compile(r"listening on (https?)://[\d.]+:(\d+)")


def blocks(page: Path) -> list[tuple[str, str]]:
    """Each with its language."""
    return FENCED.findall(page.read_text())


def prose(page: Path) -> str:
    return FENCED.sub("", page.read_text())


def commands(script: str) -> Iterator[str]:
    for line in script.replace("\\\n", "").splitlines():
        if command := re.sub(r"(^|\s+)# .*", "", line):
            yield command


@dataclass
class Program:
    process: subprocess.Popen[bytes]
    log: Path

    def output(self) -> str:
        return self.log.read_text(errors="replace")

    def succeeds(self) -> str:
        status = self.process.wait(PATIENCE)
        check_for_sanitizer_report(self.output())
        assert status == 0, f"{self.process.args!r} ended with {status}:\n{self.output()}"
        return self.output()


class Reader:
    """Leaves a server running until the next one starts. Each takes a free port on loopback, which
    then stands for the manual's 8000; and likewise for gRPC's 8001."""

    def __init__(self, folder: Path, env: Mapping[str, str]) -> None:
        self.folder = folder
        self.port = self.grpc_port = "0"
        self.server: Program | None = None
        (folder / ".curlrc").write_text("fail-with-body\nsilent\nshow-error\n")
        self.env = {
            **environment(env),
            "PATH": f"{BUILD}:{os.environ['PATH']}",
            "INFERD_PORT": "0",
            "CURL_HOME": str(folder),
        }

    def start(self, *args: str | Path) -> Program:
        descriptor, log = tempfile.mkstemp(prefix=".log", dir=self.folder)
        with os.fdopen(descriptor) as out:
            process = subprocess.Popen(
                args,
                cwd=self.folder,
                env=self.env,
                stdin=subprocess.DEVNULL,
                stdout=out,
                stderr=out,
            )
        return Program(process, Path(log))

    def localise(self, text: str) -> str:
        text = re.sub(r"0\.0\.0\.0|\bHOST\b", HOST, text)
        text = text.replace("grpc-port 8001", "grpc-port 0").replace(":8001", f":{self.grpc_port}")
        return text.replace(":8000", f":{self.port}").replace("=8002", f"={free_port()}")

    def type_command(self, command: str) -> None:
        program = self.start("bash", "-c", f"exec {self.localise(command)}")
        wait_for(
            lambda: program.process.poll() is not None or LISTENING.search(program.output()),
            f"'{command}'",
            patience=8 * PATIENCE,
        )
        if address := LISTENING.search(program.output()):
            self.stop_server()
            self.server, self.port = program, address[2]
            url = f"{address[1]}://{HOST}:{self.port}/v2/health/ready"
            wait_for(lambda: self.start("curl", "-k", url).process.wait() == 0, "the models")
            if grpc := re.search(r"gRPC is on [\d.]+:(\d+)", program.output()):
                self.grpc_port = grpc[1]
        else:
            program.succeeds()

    def type_python(self, code: str, python: str | Path = sys.executable) -> None:
        """A comment after a print() is what it must print."""
        program = self.start(python, "-c", self.localise(code))
        program.process.wait(8 * PATIENCE)
        printed = program.succeeds().splitlines()
        for promised in re.findall(r"^print\(.*\)  # (.*)", code, re.MULTILINE):
            assert promised in printed

    def stop_server(self) -> None:
        if server := self.server:
            self.server = None
            server.process.send_signal(signal.SIGTERM)
            server.succeeds()
