"""What the real git is sent, by a server with as many pull requests as a large registry has."""

import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from orchestrator.envs.cache import Cache
from orchestrator.envs.git import Extent, Repository, Tree
from orchestrator.support.task import Task
from tests.support.julia_world import commit

PULL_REQUESTS = 20_000


@pytest.fixture
def origin(tmp_path):
    """Serves `folder` at `url`, and counts the bytes `sent`."""
    folder = tmp_path / "origin"
    sha = commit(folder, {"file": "first"}, "Begin", "2020-01-01")
    refs = "".join(f"{sha} refs/pull/{number:06}/head\n" for number in range(PULL_REQUESTS))
    (folder / ".git" / "packed-refs").write_text(refs)

    class Handler(BaseHTTPRequestHandler):
        def answer(self, kind, *options, request=b""):
            protocol = self.headers.get("Git-Protocol", "")
            upload = [
                "env",
                f"GIT_PROTOCOL={protocol}",
                "git",
                "upload-pack",
                "--stateless-rpc",
                *options,
                folder,
            ]
            body = subprocess.run(upload, input=request, capture_output=True).stdout
            if options and "version=2" not in protocol:
                body = b"001e# service=git-upload-pack\n0000" + body
            server.sent += len(body)
            self.send_response(200)
            self.send_header("Content-Type", f"application/x-git-upload-pack-{kind}")
            self.end_headers()
            self.wfile.write(body)

        def do_GET(self):
            self.answer("advertisement", "--advertise-refs")

        def do_POST(self):
            self.answer("result", request=self.rfile.read(int(self.headers["Content-Length"])))

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.folder, server.url, server.sent = (
            folder,
            f"http://127.0.0.1:{server.server_port}/origin.git",
            0,
        )
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.mark.parametrize("extent", Extent)
def test_cloning_and_updating_receive_no_pull_requests(origin, tmp_path, extent):
    for text in ("second", "third"):
        commit(origin.folder, {"file": text}, "Change", "2020-01-02")
        repository = Repository(origin.url, Cache(tmp_path / "home"), extent)
        repository.update(Task())
        assert Tree(repository, "HEAD", Task()).files(["file"], Task()) == {"file": text}
    assert origin.sent < PULL_REQUESTS  # each would take some 60 bytes
