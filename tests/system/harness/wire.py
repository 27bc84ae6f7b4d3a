"""Clients that write their own bytes, and certificates for their servers."""

import http.client
import socket
import subprocess
from pathlib import Path

from harness.client import HOST, Client
from harness.places import program
from harness.protocol import Reply

LIVE = "/v2/health/live"


def dial(server: Client) -> socket.socket:
    """Connected, and if the server speaks TLS past the handshake."""
    connection = server.connect()
    connection.connect()
    peer: socket.socket = connection.sock
    return peer


def head(method: str, path: str, *headers: str) -> bytes:
    return "\r\n".join([f"{method} {path} HTTP/1.1", f"Host: {HOST}", *headers, "", ""]).encode()


def read_reply(peer: socket.socket) -> Reply:
    with http.client.HTTPResponse(peer) as response:
        response.begin()
        return Reply(response.status, response.headers, response.read())


def ask(peer: socket.socket, request: bytes) -> Reply:
    peer.sendall(request)
    return read_reply(peer)


def read_to_end(peer: socket.socket) -> bytes:
    with peer.makefile("rb") as rest:
        return rest.read()


def make_certificate(folder: Path) -> list[object]:
    """Writes a fresh cert.pem and key.pem, and returns the options that name them."""
    cert, key = folder / "cert.pem", folder / "key.pem"
    how = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test -days 2"
    name = ["-addext", f"subjectAltName=IP:{HOST}"]
    command = [program("openssl"), *how.split(), *name, "-out", str(cert), "-keyout", str(key)]
    subprocess.run(command, check=True, capture_output=True)
    return ["--tls-cert", cert, "--tls-key", key]
