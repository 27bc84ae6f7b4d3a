"""A model hub on loopback that answers as Hugging Face does, and fails when it is told to."""

import hashlib
import json
import os
import ssl
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from subprocess import CompletedProcess
from urllib.parse import quote, unquote, urlsplit

from harness.process import run
from harness.waiting import PATIENCE

COMMIT = "c0ffee" + "0" * 34
# What would make a pull differ from one machine to another. Empty counts as unset.
NEUTRAL = dict.fromkeys(
    [
        *["HF_TOKEN", "HUGGING_FACE_HUB_TOKEN", "HF_HUB_DISABLE_IMPLICIT_TOKEN"],
        *["HF_HUB_OFFLINE", "no_proxy", "NO_PROXY"],
        *["http_proxy", "https_proxy", "HTTPS_PROXY", "all_proxy", "ALL_PROXY"],
    ],
    "",
) | {"HF_TOKEN_PATH": os.devnull}


def sha256(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


@dataclass
class Seen:
    method: str
    target: str
    headers: dict[str, str]


@dataclass
class Answer:
    status: int
    headers: dict[str, str] = field(default_factory=dict)
    body: bytes = b""
    cut_at: int | None = None
    stall: threading.Event | None = None  # awaited at the cut, after which the rest is sent


class Handler(BaseHTTPRequestHandler):
    server: "Site"

    def do_GET(self) -> None:
        seen = Seen(self.command, self.path, dict(self.headers))
        self.server.seen.append(seen)
        answer = self.server.respond(seen)
        self.send_response(answer.status)
        for name, value in {"Content-Length": str(len(answer.body)), **answer.headers}.items():
            self.send_header(name, value)
        self.end_headers()
        if self.command == "HEAD":
            return
        with suppress(OSError):
            self.wfile.write(answer.body[: answer.cut_at])
            if answer.stall and answer.stall.wait(PATIENCE):
                self.wfile.write(answer.body[answer.cut_at :])

    do_HEAD = do_CONNECT = do_GET

    def log_message(self, format: str, *args: object) -> None:
        pass


class Site(ThreadingHTTPServer):
    def __init__(self, respond: Callable[[Seen], Answer], tls: ssl.SSLContext | None) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.respond = respond
        self.seen: list[Seen] = []
        self.url = f"http{'s' if tls else ''}://127.0.0.1:{self.server_port}"


@contextmanager
def site(respond: Callable[[Seen], Answer], tls: ssl.SSLContext | None = None) -> Iterator[Site]:
    with Site(respond, tls) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


# Changes the answer to one download.
Fault = Callable[[Answer], Answer]


class Hub:
    """Has every repository in `repos`. Large files lie in a store with an origin of its own."""

    front: Site
    store: Site

    def __init__(self, folder: Path) -> None:
        self.repository = folder / "repository"
        self.catalogue = folder / "catalogue.json"
        self.catalogue.write_text("{}")
        self.repos: dict[str, dict[str, bytes]] = {}
        self.blobs: dict[str, bytes] = {}
        self.revisions = {"main", COMMIT}
        self.licence: str | list[str] = "mit"
        self.card: dict[str, object] = {}  # besides the licence
        self.gate: str | None = None  # the token that opens it
        self.expired: str | None = None  # a token that is refused whatever is asked
        self.faults: list[Fault] = []
        self.honours_ranges = True

    def answer_at_front(self, seen: Seen) -> Answer:
        parts = [unquote(part) for part in urlsplit(seen.target).path.split("/")[1:]]
        if self.expired and seen.headers.get("Authorization") == f"Bearer {self.expired}":
            return Answer(401)
        if parts[0] == "cache":
            return Answer(200, body=self.blobs[parts[1]])
        is_listing = parts[:2] == ["api", "models"]
        owner, name, _, revision, *rest = parts[2:] if is_listing else parts
        files = self.repos.get(f"{owner}/{name}")
        if files is None:
            return Answer(401, {"X-Error-Code": "RepoNotFound"})
        if revision not in self.revisions:
            return Answer(404, {"X-Error-Code": "RevisionNotFound"})
        if is_listing:
            siblings = [{"rfilename": path} for path in files]
            card = {"license": self.licence} | self.card
            listing = {"sha": COMMIT, "siblings": siblings, "cardData": card}
            return Answer(200, body=json.dumps(listing).encode())
        if self.gate and seen.headers.get("Authorization") != f"Bearer {self.gate}":
            return Answer(401, {"X-Error-Code": "GatedRepo"})
        return self.redirect("/".join(rest), files["/".join(rest)])

    def redirect(self, path: str, content: bytes) -> Answer:
        url = self.add_blob(content)
        if path.endswith(".json"):
            tag = f'"{"1" * 40}"'
            return Answer(307, {"Location": f"/cache/{sha256(content)}", "X-Linked-Etag": tag})
        linked = {"X-Linked-Etag": f'"{sha256(content)}"', "X-Linked-Size": str(len(content))}
        return Answer(302, {"Location": f"{url}?name={quote(path)}", **linked}, b"Found")

    def answer_at_store(self, seen: Seen) -> Answer:
        content = self.blobs[urlsplit(seen.target).path[1:]]
        answer = Answer(200, {"ETag": f'"{"e" * 64}"'}, content)
        if self.honours_ranges and "Range" in seen.headers:
            start = int(seen.headers["Range"].removeprefix("bytes=").removesuffix("-"))
            span = f"bytes {start}-{len(content) - 1}/{len(content)}"
            answer = Answer(206, {"Content-Range": span}, content[start:])
        return self.faults.pop(0)(answer) if self.faults else answer

    def add_blob(self, content: bytes) -> str:
        self.blobs[sha256(content)] = content
        return f"{self.store.url}/{sha256(content)}"

    def add_entry(self, name: str, content: bytes, **keys: object) -> None:
        """Puts a model in the user's catalogue."""
        entry = {"source": self.add_blob(content), "size": len(content), "licence": "MIT"}
        entries = json.loads(self.catalogue.read_text())
        entries[name] = {**entry, "sha256": sha256(content), **keys}
        self.catalogue.write_text(json.dumps(entries))

    @property
    def ranges(self) -> list[str | None]:
        return [seen.headers.get("Range") for seen in self.store.seen]

    @property
    def env(self) -> dict[str, str]:
        return {
            **NEUTRAL,
            "HF_ENDPOINT": self.front.url,
            "INFERD_REPOSITORY": str(self.repository),
            "INFERD_CATALOGUE": str(self.catalogue),
        }

    def pull(self, *args: object, **env: str) -> CompletedProcess[str]:
        return run("pull", *args, env={**self.env, **env})

    def pulls(self, reference: str, **env: str) -> Path:
        """The model's folder."""
        result = self.pull(reference, **env)
        assert result.returncode == 0, result.stderr
        return Path(result.stdout.strip())

    def refuses(self, reference: str, *mentions: str, **env: str) -> str:
        """The pull must fail, and add no model."""
        before = self.models()
        result = self.pull(reference, **env)
        assert (result.returncode, result.stdout, self.models()) == (1, "", before), result.stderr
        assert [mention for mention in mentions if mention not in result.stderr] == [], (
            result.stderr
        )
        return result.stderr

    def models(self) -> list[str]:
        return sorted(path.name for path in self.repository.glob("[!.]*"))

    def partials(self) -> list[Path]:
        return list(self.repository.glob(".partial/*/*"))


@contextmanager
def running_hub(folder: Path) -> Iterator[Hub]:
    hub = Hub(folder)
    with site(hub.answer_at_front) as hub.front, site(hub.answer_at_store) as hub.store:
        yield hub


def files_in(folder: Path) -> dict[str, bytes]:
    paths = [path for path in folder.rglob("*") if path.is_file()]
    return {str(path.relative_to(folder)): path.read_bytes() for path in paths}
