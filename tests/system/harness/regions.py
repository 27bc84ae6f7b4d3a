"""Shared memory objects of a test's own, and requests whose tensors lie in them."""

import json
import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from harness.client import Client
from harness.protocol import DATATYPES, Json, Reply, Request, pack

SYSTEM = "/v2/systemsharedmemory"


def fresh_name() -> str:
    return f"inferd-test-{uuid.uuid4().hex}"


class Shared:
    """An object in /dev/shm. A region that is registered for it has its name."""

    def __init__(self, size: int) -> None:
        self.name, self.size = fresh_name(), size
        self.path = Path("/dev/shm", self.name)
        self.fd = os.open(self.path, os.O_RDWR | os.O_CREAT | os.O_EXCL, 0o600)
        os.ftruncate(self.fd, size)

    def read(self, size: int | None = None, at: int = 0) -> bytes:
        return os.pread(self.fd, self.size if size is None else size, at)

    def register(self, server: Client, api_key: str = "", **fields: Any) -> Reply:
        name = fields.pop("name", self.name)
        body = json.dumps({"key": f"/{self.name}", "byte_size": self.size} | fields).encode()
        return server.post(f"{SYSTEM}/region/{name}/register", Request(body, bearer(api_key)))

    def place(self, size: int, at: int = 0) -> Json:
        return {
            "shared_memory_region": self.name,
            "shared_memory_byte_size": size,
            "shared_memory_offset": at,
        }

    def input(self, array: NDArray[Any], at: int = 0, name: str = "input0") -> Json:
        """Writes the array, and returns its element of "inputs"."""
        size = os.pwrite(self.fd, pack(array), at)
        entry = {"name": name, "datatype": DATATYPES[array.dtype], "shape": list(array.shape)}
        return entry | {"parameters": self.place(size, at)}

    def output(self, size: int, at: int = 0, name: str = "output0") -> Json:
        return {"name": name, "parameters": self.place(size, at)}


def bearer(api_key: str) -> dict[str, str]:
    return {"Authorization": f"Bearer {api_key}"} if api_key else {}


@contextmanager
def shared_object(size: int = 4096) -> Iterator[Shared]:
    shared = Shared(size)
    try:
        yield shared
    finally:
        os.close(shared.fd)
        shared.path.unlink(missing_ok=True)
