"""Clients whose requests depend on those before, while runners die and their model is updated."""

import time

from harness.sequences import digit

from .actor import Actor
from .repository import FORGETFUL, TALLY, TALLYING


def new_id(actor: Actor) -> int | str:
    return actor.one_of(actor.number(1, 2**62), actor.random.bytes(8).hex())


def long_sequence(actor: Actor) -> None:
    """Each answer shows every step so far. Some steps fail, and some go through an ensemble."""
    sequence, total, last = new_id(actor), 0, actor.number(0, 15)
    for n in range(last + 1):
        model, value = actor.one_of(TALLY, TALLYING), actor.number(0, 9)
        if n > 0 and actor.number(1, 10) == 1:
            actor.post(model, "infer", digit(sequence, 10)).error(400, "bounds")
        total = 10 * total + value
        flags = "start " * (n == 0) + "end" * (n == last)
        assert actor.post(model, "infer", digit(sequence, value, flags)).output().item() == total
        time.sleep(actor.random.uniform(0, 0.04))


def forgotten_sequence(actor: Actor) -> None:
    """It is left to expire, perhaps in the middle of its first step."""
    call = actor.server.begin_infer(FORGETFUL, digit(new_id(actor), 7, "start"))
    if actor.either():
        assert call.reply().output().item() == 7
    call.close()
