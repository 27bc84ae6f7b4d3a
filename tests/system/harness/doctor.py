"""The report of `inferd doctor --json`."""

import json
from subprocess import CompletedProcess

from harness.protocol import Json, strict_json


class Report:
    def __init__(self, result: CompletedProcess[str]) -> None:
        assert result.returncode in (0, 1), result.stderr
        self.json: Json = strict_json(result.stdout)
        self.usable: bool = self.json["usable"]
        assert result.returncode == (0 if self.usable else 1)
        self.devices = {device["name"]: device for device in self.json["devices"]}

    def __repr__(self) -> str:
        return json.dumps(self.json, indent=1)

    def findings(self, provider: str, level: str) -> list[Json]:
        return [
            f for f in self.json["findings"] if (f["provider"], f["level"]) == (provider, level)
        ]

    def says(self, provider: str, level: str = "ok") -> str:
        return "\n".join(f"{f['topic']}: {f['text']}" for f in self.findings(provider, level))

    def problem(self, provider: str, *mentions: str) -> Json:
        """The first whose text holds all of `mentions`. It must come with a cure."""
        for finding in self.findings(provider, "problem"):
            if all(mention.lower() in finding["text"].lower() for mention in mentions):
                assert finding["cure"]
                return finding
        raise AssertionError(f"no problem mentions {mentions}: {self}")
