"""The lint step's check that includes run one way."""

import subprocess

import pytest

from harness.places import ROOT

ONE_WAY = {"a/x.c": ["a/x.h", "b/y.h"], "a/x.h": [], "b/y.c": ["b/y.h", "b/z.h"], "b/z.h": []}


@pytest.mark.parametrize(
    ("more", "complaint"),
    [
        ({}, None),
        ({"b/z.c": ["b/y.h"]}, "modules"),
        ({"b/z.c": ["b/w.h"], "b/w.c": ["b/y.h"]}, "modules"),
        ({"b/other.c": ["a/x.h"]}, "folders"),
        ({"a/up.c": ["a/child/c.h"], "a/child/d.c": ["a/x.h"]}, "folders"),
    ],
)
def test_a_cycle_fails(tmp_path, more, complaint):
    for name, headers in (ONE_WAY | more).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text("".join(f'#include "{header}"\n' for header in headers))
    subprocess.run("git init --quiet && git add .", shell=True, cwd=tmp_path, check=True)

    done = subprocess.run(ROOT / "scripts/include-cycles", cwd=tmp_path, capture_output=True)

    assert done.returncode == bool(complaint)
    assert not complaint or f"These {complaint} include".encode() in done.stderr
