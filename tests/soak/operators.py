"""What is done to the server from its own machine."""

import signal
import time
from contextlib import suppress

import psutil

from harness.client import model_path
from harness.process import Server
from harness.waiting import wait_for

from .actor import Actor
from .repository import CHANGING

INDEX = "/v2/repository/index"


def runners_by_size(server: Server) -> list[psutil.Process]:
    """The last is the one that most models share. Decoders are left out."""
    threads = {}
    for child in server.runners():
        with suppress(psutil.NoSuchProcess):
            if child.name() == "inferd-runner":
                threads[child] = child.num_threads()
    return sorted(threads, key=threads.__getitem__)


def kill_runner(actor: Actor) -> None:
    runners = runners_by_size(actor.server)
    if victims := runners[:-1] if actor.stage.sparing else runners:
        with suppress(psutil.NoSuchProcess):
            actor.one_of(*victims).kill()


def reload(actor: Actor) -> None:
    """Now and then a broken version comes first, and must change nothing."""
    server, repository = actor.server, actor.stage.repository
    old = repository.version
    if actor.number(1, 4) == 1:
        repository.publish(whole=False)
        wait_for(lambda: b"ends early" in server.post(INDEX).body, "the refusal")
    repository.publish()
    path = model_path(CHANGING)
    wait_for(lambda: str(repository.version) in server.get(path).json()["versions"], "the update")
    for version in range(old, repository.version):
        repository.withdraw(version)
    server.send_signal(signal.SIGHUP)


def unmount(actor: Actor) -> None:
    """For longer than a model that has been removed is kept."""
    with actor.stage.repository.unmounted():
        time.sleep(3)
