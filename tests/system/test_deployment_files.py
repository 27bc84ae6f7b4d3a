"""The Dockerfile, Compose files, workflow and systemd unit, each read by its own checker."""

import json
import re
from pathlib import Path

from harness.places import INFERD, ROOT
from harness.process import run
from harness.tools import DOCKER, once, output_of

pytestmark = once

UNIT = DOCKER / "systemd/inferd.service"


def test_hadolint() -> None:
    assert output_of("hadolint", DOCKER / "Dockerfile") == ""


def test_actionlint() -> None:
    assert output_of("actionlint", *(ROOT / ".github/workflows").iterdir()) == ""


def test_compose_finds_its_files_and_targets() -> None:
    files = "-f", DOCKER / "compose.yaml", "-f", DOCKER / "compose.cuda.yaml"
    services = json.loads(output_of("docker-compose", *files, "config", "--format=json"))[
        "services"
    ]
    mounts = [v for service in services.values() for v in service["volumes"] if v["type"] == "bind"]
    assert mounts
    assert [mount for mount in mounts if not Path(mount["source"]).exists()] == []
    build = services["inferd"]["build"]
    assert f" AS {build['target']}\n" in Path(build["context"], build["dockerfile"]).read_text()


def test_every_variable_is_an_option() -> None:
    files = DOCKER / "Dockerfile", UNIT, ROOT / "packaging/debian/default"
    used = set(re.findall(r"INFERD_\w+", "".join(file.read_text() for file in files)))
    assert set() < used <= set(re.findall(r"INFERD_\w+", run("--help=markdown").stdout))


def test_systemd_accepts_the_unit_and_finds_it_confined(tmp_path: Path) -> None:
    unit = tmp_path / UNIT.name
    unit.write_text(UNIT.read_text().replace("ExecStart=inferd", f"ExecStart={INFERD}"))
    output_of("systemd-analyze", "verify", "--man=no", "--recursive-errors=no", unit)
    report = output_of("systemd-analyze", "security", "--offline=yes", unit)
    [exposure] = re.findall(r"exposure level for inferd.service: ([\d.]+)", report)
    assert float(exposure) <= 2
