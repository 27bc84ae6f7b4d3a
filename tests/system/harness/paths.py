"""What a server says of the paths that a model's runs take."""

from harness.client import Client


def runs(server: Client, model: str) -> dict[str, float]:
    metrics = server.metrics()
    return {
        path: metrics.total("inferd_model_runs_total", model=model, version="1", path=path)
        for path in ("captured", "bound", "plain")
    }


def path_of(server: Client, model: str) -> tuple[str, str]:
    """On its only device, with the reason."""
    [device] = server.devices(model).values()
    return device["path"], device["path_reason"]
