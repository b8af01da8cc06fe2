"""Types into a script through `sqldag lsp`, and measures how long the findings take."""

from __future__ import annotations

import json
import re
import statistics
import subprocess
import time
from pathlib import Path
from typing import Any, NamedTuple

KEYSTROKES = 300
# A quick typist, who now and then stops to think.
PAUSES = [0.08] * 9 + [0.5]


class Latencies(NamedTuple):
    """Seconds at the 95th percentile, and the server's memory at the end."""

    own_file: float
    other_files: float
    megabytes: int


class Client:
    def __init__(self, sqldag: str, folder: Path, env: dict[str, str]) -> None:
        self.folder, self.versions = folder, dict[str, int]()
        self.process = subprocess.Popen([sqldag, "lsp"], cwd=folder, env=env, stdin=-1, stdout=-1)
        self.send({"id": 1, "method": "initialize", "params": {"rootUri": folder.as_uri(), "capabilities": {}}})
        self.receive()
        self.send({"method": "initialized", "params": {}})

    def send(self, message: dict[str, Any]) -> None:
        assert self.process.stdin
        body = json.dumps({"jsonrpc": "2.0", **message}).encode()
        self.process.stdin.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))
        self.process.stdin.flush()

    def receive(self) -> Any:
        assert self.process.stdout
        length = int(self.process.stdout.readline().split(b":")[1])
        self.process.stdout.readline()
        return json.loads(self.process.stdout.read(length))

    def type(self, path: str, text: str, awaited: str) -> float:
        """Gives the seconds until the findings of the file `awaited` come, for its newest text."""
        self.versions[path] = self.versions.get(path, 0) + 1
        document = {"uri": (self.folder / path).as_uri(), "version": self.versions[path]}
        start = time.perf_counter()
        if self.versions[path] == 1:
            self.send({"method": "textDocument/didOpen", "params": {"textDocument": document | {"text": text}}})
        else:
            changes = {"textDocument": document, "contentChanges": [{"text": text}]}
            self.send({"method": "textDocument/didChange", "params": changes})
        while True:
            told = self.receive().get("params", {})
            if told.get("uri") == (self.folder / awaited).as_uri() and told.get("version") == self.versions.get(
                awaited
            ):
                return time.perf_counter() - start


def percentile_95(seconds: list[float]) -> float:
    return statistics.quantiles(seconds, n=20)[-1]


def measure(sqldag: str, folder: Path, env: dict[str, str]) -> Latencies:
    """`folder` holds a generated warehouse."""
    client, path = Client(sqldag, folder, env), "daily/dwd/t1.sql"
    text = (folder / path).read_text()
    client.type(path, text, path)
    own = []
    for typed in range(len(text) - KEYSTROKES, len(text)):
        own.append(client.type(path, text[: typed + 1], path))
        time.sleep(PAUSES[typed % len(PAUSES)])
    reader = "daily/ads/reader.sql"
    client.type(reader, "INSERT OVERWRITE TABLE ads.reader SELECT segment FROM dwd.t1", reader)
    others = [
        client.type(path, text.replace("  segment S", f"  segment{'s' * (turn % 2)} S"), reader)
        for turn in range(1, 41)
    ]
    memory = re.findall(r"VmRSS:\s*(\d+)", Path(f"/proc/{client.process.pid}/status").read_text())[0]
    client.process.kill()
    return Latencies(percentile_95(own), percentile_95(others), int(memory) // 1024)
