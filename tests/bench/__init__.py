"""Compares inferd with other inference servers, on the same models, requests and machine.

To add a model, add a row to workloads.WORKLOADS; to add a server, one to peers.PEERS.
"""


class BenchError(Exception):
    """Something happened that makes the figures worthless."""
