"""What a server has charged its requests, and a mask model to fill its budget of pixels with."""

from pathlib import Path

from harness.client import Client, Connection, model_path
from harness.models import write_folder
from harness.protocol import Request
from harness.waiting import wait_for

MIB = 1 << 20
# The bytes of its input.
MASK_INPUT = 3 * 512 * 512 * 4
MASK = """(float[1,3,512,512] image) => (float[1,1,512,512] mask) {
    mask = ReduceMean<axes = [1]>(image)
}"""


def charged(server: Client, budget: str) -> float:
    return server.metrics().total("inferd_budget_used_bytes", budget=budget)


def wait_until_nothing_is_charged(server: Client) -> None:
    wait_for(lambda: server.metrics().total("inferd_budget_used_bytes") == 0, "empty budgets")


def write_mask_model(folder: Path) -> Path:
    return write_folder(folder, MASK, {"image": {"task": "mask"}})


def begin_photo(server: Client, model: str, photo: Request, task: str = "mask") -> Connection:
    return server.send("POST", model_path(model, task), photo)
