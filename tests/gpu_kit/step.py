"""One step, in a process of its own: python -m gpu_kit.step SETTINGS NAME [ARGUMENT...]"""

import json
import sys
from collections.abc import Callable

from . import Settings, checks, models, pytorch, timing

STEPS: dict[str, Callable[..., None]] = {
    "doctor": checks.doctor,
    "models": models.write_all,
    "sessions": checks.sessions,
    "recovery": checks.recovery,
    "serve": timing.served,
    "in-process": timing.in_process,
    "pytorch": pytorch.time_all,
}

STEPS[sys.argv[2]](Settings(**json.loads(sys.argv[1])), *sys.argv[3:])
