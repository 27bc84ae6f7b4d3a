"""inferd's reader and writer of tensor JSON, against jansson."""

import subprocess

from .. import BUILD
from ..contest import Contest
from ..results import Section, Table


def tensor_json(_: Contest) -> Section:
    table = Table(["Task", "inferd ms", "jansson ms", "Times faster"])
    for line in subprocess.check_output([BUILD / "json_speed"], text=True).splitlines():
        task, ours, theirs = line.split("\t")
        table.rows.append([task, float(ours), float(theirs), float(theirs) / float(ours)])
    summary = "150,528 floats, which is one 224x224 image; the best of 21 runs on one core."
    return Section("Tensor JSON", summary, [table])
