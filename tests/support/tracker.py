"""A repository's issues on loopback, served as GitHub's documentation says."""

import hashlib
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlencode, urlsplit

REPOSITORY = "owner/shelf"
ISSUES = f"/repos/{REPOSITORY}/issues"


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        tracker, (_, _, path, query, _) = self.server, urlsplit(self.path)
        if refusal := tracker.refusal(path):
            return self._answer(*refusal)
        asked = dict(parse_qsl(query))
        items = tracker.items(path, asked)
        if items is None:
            return self._answer(404, {}, {"message": "Not Found"})
        size, page = min(int(asked.get("per_page", 30)), 100), int(asked.get("page", 1))
        body = items[(page - 1) * size : page * size]
        headers = {"ETag": f'W/"{hashlib.sha256(json.dumps(body).encode()).hexdigest()}"'}
        if self.headers["If-None-Match"] == headers["ETag"]:
            return self._answer(304, headers, None)
        if page * size < len(items):
            following = f"{tracker.url}{path}?{urlencode(asked | {'page': page + 1})}"
            headers["Link"] = f'<{following}>; rel="next"'
        return self._answer(200, headers, body)

    def _refuse_a_write(self):
        self._answer(405, {}, {"message": "Not allowed"})

    do_POST = do_PATCH = do_PUT = do_DELETE = _refuse_a_write

    def _answer(self, status, headers, body):
        self.server.seen.append((self.command, urlsplit(self.path).path, status))
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(b"" if body is None else json.dumps(body).encode())

    def log_message(self, *_):
        pass


class Tracker(ThreadingHTTPServer):
    """`refusal` is given each path, and may return (status, headers, body) to answer with."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.issues, self.comments, self.seen = {}, {}, []
        self.refusal = lambda path: None
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.env = {"GITHUB_API_URL": self.url, "GH_TOKEN": "test-token"}
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def open(self, number, title, body, day="2024-02-10", labels=(), **more):
        self.comments.setdefault(number, [])
        self.issues[number] = {
            "number": number,
            "title": title,
            "body": body,
            "state": "open",
            "html_url": f"https://github.com/{REPOSITORY}/issues/{number}",
            "comments_url": f"{self.url}{ISSUES}/{number}/comments",
            "labels": [{"name": name} for name in labels],
            "created_at": f"{day}T10:00:00Z",
            "updated_at": f"{day}T10:00:00Z",
            **more,
        }

    def comment(self, number, body, day="2024-02-11"):
        posted = {"id": len(self.comments[number]), "body": body, "created_at": f"{day}T10:00:00Z"}
        self.comments[number].append(posted)
        self.issues[number]["updated_at"] = posted["created_at"]

    def items(self, path, asked):
        number, _, rest = path.removeprefix(f"{ISSUES}/").partition("/")
        if rest == "comments":
            return self.comments.get(int(number))
        if path != ISSUES:
            return None
        labels = set(filter(None, asked.get("labels", "").split(",")))
        return [
            issue | {"comments": len(self.comments[number])}
            for number, issue in sorted(self.issues.items(), reverse=True)
            if issue["state"] == asked.get("state", "open")
            and labels <= {each["name"] for each in issue["labels"]}
            and issue["updated_at"] >= asked.get("since", "")
        ]

    def close(self):
        self.shutdown()
        self.server_close()
