"""Loopback stand-ins for GitLab, GitHub, Slack and the chat bots, which keep to the limits that those services document."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit

TOKEN = "glpat-not-a-real-secret"


class Server:
    """Keeps what it accepts. `refusals` are the next replies to give in place of its own."""

    def __init__(self, tls=None):
        self.received, self.refusals, self.queries = [], [], []
        outer = self

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                raw = self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()
                body = raw and (json.loads(raw) if "json" in self.headers["Content-Type"] else parse_qs(raw))
                url = urlsplit(self.path)
                self.route, self.query = url.path, {key: own[0] for key, own in parse_qs(url.query).items()}
                status, reply, headers = outer.refusals.pop(0) if outer.refusals else outer.answer(self, body)
                text = (reply if isinstance(reply, str) else json.dumps(reply)).encode()
                self.send_response(status)
                for name, value in (headers | {"Content-Length": len(text)}).items():
                    self.send_header(name, value)
                self.end_headers()
                self.wfile.write(text)

            do_POST = do_PUT = do_PATCH = do_GET

            def log_message(self, *_):
                pass

        server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        server.socket = tls.wrap_socket(server.socket, server_side=True) if tls else server.socket
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, daemon=True).start()

    def answer(self, request, body):
        self.received.append(body)
        self.queries.append(request.query)
        return 200, {"errcode": 0}, {}


class Slack(Server):
    def answer(self, request, body):
        texts = [block["text"]["text"] for block in body.get("blocks", [])]
        fits = len(texts) <= 50 and all(0 < len(text) <= 3000 for text in texts) and sum(map(len, texts)) < 13_000
        error = None if fits and 0 < len(body["text"]) <= 4000 else "invalid_blocks"
        is_bot = request.route == "/chat.postMessage"
        if is_bot and request.headers["Authorization"] != f"Bearer {TOKEN}":
            error = "invalid_auth"
        if not error:
            self.received.append(body)
        return (200, {"ok": not error, "error": error}, {}) if is_bot else (400 if error else 200, error or "ok", {})


class GitLab(Server):
    """`received` holds the notes of merge request 7 in project 42."""

    def answer(self, request, body):
        notes = "/api/v4/projects/42/merge_requests/7/notes"
        if request.headers["PRIVATE-TOKEN"] != TOKEN:
            return 401, {"message": f"401 Unauthorized: {request.headers['PRIVATE-TOKEN']}"}, {}
        if request.route == "/api/v4/user":
            return 200, {"id": 1}, {}
        if not request.route.startswith(notes):
            return 404, {"message": "404 Not found"}, {}
        if request.command == "GET":
            page, size = int(request.query.get("page", 1)), min(100, int(request.query.get("per_page", 20)))
            following = page + 1 if page * size < len(self.received) else ""
            return 200, self.received[(page - 1) * size : page * size], {"X-Next-Page": following}
        if len(body["body"]) > 1_000_000:
            return 400, {"message": "Note is too long"}, {}
        if request.command == "POST":
            self.received.append({"id": len(self.received), "body": body["body"], "author": {"id": 1}})
            return 201, self.received[-1], {}
        note = self.received[int(request.route.rsplit("/", 1)[1])]
        if note["author"]["id"] != 1:
            return 403, {"message": "403 Forbidden"}, {}
        note["body"] = body["body"]
        return 200, note, {}

    def variables(self):
        merge_request = {"CI_MERGE_REQUEST_PROJECT_ID": "42", "CI_MERGE_REQUEST_IID": "7"}
        return {"CI_API_V4_URL": f"{self.url}/api/v4", "GITLAB_TOKEN": TOKEN, **merge_request}


class GitHub(Server):
    """`received` holds the comments of pull request 7 in acme/shop. The token is a workflow's own."""

    may_write = True

    def answer(self, request, body):
        issues = "/repos/acme/shop/issues"
        if request.headers["Authorization"] != f"Bearer {TOKEN}":
            return 401, {"message": f"Bad credentials: {request.headers['Authorization']}"}, {}
        if request.route == "/user" or request.command != "GET" and not self.may_write:
            return 403, {"message": "Resource not accessible by integration"}, {}
        if request.command == "GET" and request.route == f"{issues}/7/comments":
            page, size = int(request.query.get("page", 1)), min(100, int(request.query.get("per_page", 30)))
            link = (
                f'<{self.url}{request.route}?page={page + 1}>; rel="next"' if page * size < len(self.received) else ""
            )
            return 200, self.received[(page - 1) * size : page * size], {"Link": link}
        if len(body["body"]) > 65_536:
            return 422, {"message": "Body is too long"}, {}
        if request.command == "POST" and request.route == f"{issues}/7/comments":
            author = {"login": "github-actions[bot]", "type": "Bot"}
            self.received.append({"id": len(self.received), "body": body["body"], "user": author})
            return 201, self.received[-1], {}
        if request.command == "PATCH" and request.route.startswith(f"{issues}/comments/"):
            comment = self.received[int(request.route.rsplit("/", 1)[1])]
            comment["body"] = body["body"]
            return 200, comment, {}
        return 404, {"message": "Not Found"}, {}

    def variables(self):
        pull_request = {"GITHUB_REPOSITORY": "acme/shop", "GITHUB_REF": "refs/pull/7/merge"}
        return {"GITHUB_API_URL": self.url, "GITHUB_TOKEN": TOKEN, **pull_request}
