"""What a server holds that could leak."""

import time
from pathlib import Path

import psutil

from harness.process import Server
from harness.waiting import wait_for


def holdings(server: Server) -> dict[str, float]:
    """Of an idle server. Its children include zombies."""
    front, metrics = psutil.Process(server.pid), server.metrics()
    children = front.children(recursive=True)
    return {
        "arena bytes": metrics.total("inferd_arena_bytes"),
        "bytes charged": metrics.total("inferd_budget_used_bytes"),
        "arenas": Path(f"/proc/{server.pid}/maps").read_text().count("memfd:"),
        "descriptors": front.num_fds(),
        "descriptors of runners": sum(child.num_fds() for child in children),
        "instances": metrics.total("inferd_model_instances"),
        "processes": len(children),
    }


def settled_holdings(server: Server, instances: int) -> dict[str, float]:
    """Once spare instances have gone, and two looks agree."""
    looks: list[dict[str, float]] = [{}]

    def settled() -> bool:
        time.sleep(0.1)
        looks.append(holdings(server))
        return looks[-1] == looks[-2] and looks[-1]["instances"] == instances

    wait_for(settled, "the server to settle")
    return looks[-1]
