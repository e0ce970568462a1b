import re
import subprocess
from contextlib import ExitStack
from http.client import HTTPConnection

import httpx
import pytest
from prometheus_client.parser import text_string_to_metric_families

from tests.cli.conftest import shell, trained, trained_folder  # noqa: F401


class Server:
    """A real process, on a free loopback port."""

    def __init__(self, process):
        self.process, self.log = process, ""
        while not (found := re.search(r"Serving at (http://127.0.0.1:(\d+))\n", self.log)):
            line = process.stderr.readline()
            assert line, self.log
            self.log += line
        self.port = int(found[2])
        self.http = httpx.Client(base_url=found[1], timeout=120, trust_env=False)

    def post(self, path, rows, **questions):
        reply = self.http.post(path, json={"rows": rows, **questions})
        assert reply.status_code == 200, reply.text
        return reply.json()["answers"]

    def connection(self):
        return HTTPConnection("127.0.0.1", self.port, timeout=120)

    def metrics(self):
        families = text_string_to_metric_families(self.http.get("/metrics").text)
        samples = (sample for family in families for sample in family.samples)
        return {"/".join([s.name, *s.labels.values()]): s.value for s in samples}

    def stop(self, how=subprocess.Popen.terminate):
        """The exit status."""
        if self.process.returncode is None:
            how(self.process)
            self.log += "".join(self.process.communicate())
        return self.process.returncode

    def kill(self):
        self.stop(subprocess.Popen.kill)


@pytest.fixture
def serve(shell, monkeypatch):  # noqa: F811
    monkeypatch.delenv("EVERGROW_TOKEN", raising=False)
    with ExitStack() as stack:

        def start(line="m.evg", prelude=""):
            process = stack.enter_context(shell.start(f"serve {line} --port 0", prelude))
            stack.callback(process.kill)
            server = Server(process)
            stack.callback(server.http.close)
            return server

        yield start
