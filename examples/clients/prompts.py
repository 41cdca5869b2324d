"""Request bodies from a promptscope workspace."""

from __future__ import annotations

import json
import subprocess
import threading
from typing import Any


class Prompts:
    def __init__(self, workspace: str, api: str = "openai") -> None:
        command = ["promptscope", "render", "-w", workspace, "--input", "-"]
        self._process = subprocess.Popen(
            [*command, "--format", api, "--with-trace"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        )
        self._lock = threading.Lock()

    def render(self, **scenario: Any) -> dict[str, Any]:
        """Gives `request`, to send, and `trace`, to log."""
        assert self._process.stdin and self._process.stdout
        with self._lock:
            self._process.stdin.write(json.dumps(scenario).encode() + b"\n")
            self._process.stdin.flush()
            line = self._process.stdout.readline()
        if not line:
            raise BrokenPipeError("promptscope has ended")
        answer: dict[str, Any] = json.loads(line)
        if "error" in answer:
            raise ValueError(answer["error"])
        return answer

    def close(self) -> None:
        self._process.communicate()
