"""A small client of the language server, which names places by the text that stands there."""

import json
import queue
import subprocess
import threading
from urllib.parse import unquote


def units(text):
    return len(text.encode("utf-16-le")) // 2


class Editor:
    def __init__(self, project):
        self.project, self.texts, self.versions, self.findings = project, {}, {}, {}
        self.messages, self.shown, self.requests = queue.Queue(), [], 0
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        self.process = subprocess.Popen(["sqldag", "lsp"], cwd=project.scratch, env=project.env, **pipes)
        threading.Thread(target=self.read, daemon=True).start()
        self.request("initialize", {"rootUri": project.folder.as_uri(), "capabilities": {}})
        self.send({"method": "initialized", "params": {}})

    def read(self):
        while header := self.process.stdout.readline():
            self.process.stdout.readline()
            self.messages.put(json.loads(self.process.stdout.read(int(header.split(b":")[1]))))

    def send(self, message):
        body = json.dumps({"jsonrpc": "2.0", **message}).encode()
        self.process.stdin.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))
        self.process.stdin.flush()

    def receive(self):
        message = self.messages.get(timeout=60)
        if message.get("method") == "textDocument/publishDiagnostics":
            self.findings[self.path(message["params"]["uri"])] = message["params"]["diagnostics"]
        elif message.get("method") == "window/showMessage":
            self.shown.append(message["params"]["message"])
        return message

    def request(self, method, parameters):
        """Gives the result, or the text of the refusal."""
        self.requests += 1
        self.send({"id": self.requests, "method": method, "params": parameters})
        while (message := self.receive()).get("id") != self.requests:
            pass
        return message["error"]["message"] if "error" in message else message["result"]

    def close(self):
        self.request("shutdown", None)
        self.send({"method": "exit"})
        assert self.process.wait(timeout=60) == 0

    def path(self, uri):
        return unquote(uri).removeprefix(f"file://{self.project.folder}/")

    def document(self, path):
        return {"uri": (self.project.folder / path).as_uri()}

    def text(self, path):
        if path in self.texts:
            return self.texts[path]
        return (self.project.folder / path).read_bytes().decode(self.project.encoding)

    def type(self, path, text):
        self.versions[path] = self.versions.get(path, 0) + 1
        document = self.document(path) | {"version": self.versions[path]}
        if path in self.texts:
            parameters = {"textDocument": document, "contentChanges": [{"text": text}]}
            self.send({"method": "textDocument/didChange", "params": parameters})
        else:
            self.send({"method": "textDocument/didOpen", "params": {"textDocument": document | {"text": text}}})
        self.texts[path] = text

    def replace(self, path, old, new):
        assert old in self.text(path)
        self.type(path, self.text(path).replace(old, new))

    def ask(self, method, path, marked, **more):
        """`marked` is a part of the file's text, with `|` where the cursor stands."""
        text = self.text(path)
        lines = text[: text.index(marked.replace("|", "")) + marked.index("|")].split("\n")
        position = {"line": len(lines) - 1, "character": units(lines[-1])}
        parameters = {"textDocument": self.document(path), "position": position}
        return self.request(
            f"textDocument/{method}", parameters | {"range": {"start": position, "end": position}} | more
        )

    def offset(self, path, position):
        lines = self.text(path).split("\n")
        before = lines[position["line"]].encode("utf-16-le")[: 2 * position["character"]].decode("utf-16-le")
        return sum(len(line) + 1 for line in lines[: position["line"]]) + len(before)

    def quoted(self, path, span):
        return self.text(path)[self.offset(path, span["start"]) : self.offset(path, span["end"])]

    def places(self, locations):
        """Each as `path:line text`."""
        found = [(self.path(location["uri"]), location["range"]) for location in locations]
        return [f"{path}:{span['start']['line'] + 1} {self.quoted(path, span)}" for path, span in found]

    def apply(self, edit):
        for uri, edits in edit["changes"].items():
            path = self.path(uri)
            text = self.text(path)
            for one in reversed(edits):
                start, end = (self.offset(path, one["range"][side]) for side in ("start", "end"))
                text = text[:start] + one["newText"] + text[end:]
            self.type(path, text)

    def settle(self):
        """An answer shows that the last edit has been analysed, and a second one that its findings have been sent."""
        for method in ("hover", "unknown"):
            self.request(f"textDocument/{method}", {"textDocument": self.document("sqldag.yml")})

    def summary(self):
        """Each finding as `path rule text`."""
        self.settle()
        found = [(path, finding) for path, findings in self.findings.items() for finding in findings]
        return sorted(f"{path} {it['code']} {self.quoted(path, it['range'])}" for path, it in found)
