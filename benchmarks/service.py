"""`evergrow serve` under real HTTP clients on loopback: python -m benchmarks.service [--brief]

The rows have 20 number columns and 5 classes. Each server is a process of its own, on a free port,
and each client is a thread that keeps one connection open. It needs Linux.
"""

import json
import re
import shutil
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import cache
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import psutil

from benchmarks import harness, sets
from benchmarks.harness import EVERGROW, duration, header, row, targets, verdict
from evergrow.model import Batch, Model, load, save

CLIENTS = 4
LABELS_A_SECOND, ANSWERS_A_SECOND = 1_000, 200
PEERS = {"LightGBM": "lightgbm", "River's Mondrian forest": "mondrian"}
REQUEST = (
    b"POST %s HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\n"
    b"Content-Length: %d\r\n\r\n%s"
)
FOLDER = TemporaryDirectory()


def sized(options, full, brief):
    return brief if options.brief or options.quick else full


def training_rows(options):
    return sized(options, 5_000, 1_000)


def rows_of(n_rows, seed, first_id=None):
    """Rows, with ids from `first_id` on, and their labels."""
    X, y = sets.clouds(n_rows, seed=seed)
    rows = sets.as_dicts(X.round(5))
    if first_id is not None:
        rows = [{"id": first_id + n} | cells for n, cells in enumerate(rows)]
    return rows, y.tolist()


def by_id(rows, labels):
    return [{"id": x["id"], "label": label} for x, label in zip(rows, labels, strict=True)]


def bodies(rows, size):
    return [json.dumps({"rows": rows[at : at + size]}).encode() for at in range(0, len(rows), size)]


@cache
def trained(n_rows):
    model, path = Model.create(), Path(FOLDER.name, f"{n_rows}.evg")
    model.target = "label"
    model.fit([Batch.from_data(*rows_of(n_rows, seed=0))])
    save(model, path)
    return path


@contextmanager
def fresh_model(options):
    with TemporaryDirectory() as folder:
        yield shutil.copy(trained(training_rows(options)), Path(folder, "model.evg"))


@contextmanager
def started(*words):
    """A server's process, and its port."""
    with subprocess.Popen(list(map(str, words)), stderr=subprocess.PIPE, text=True) as process:
        try:
            found = (re.search(r"Serving at .*:(\d+)$", line) for line in process.stderr)
            yield psutil.Process(process.pid), int(next(filter(None, found))[1])
        finally:
            process.terminate()
            process.communicate()


def serving(path, *options):
    return started(*EVERGROW, "serve", path, "--port", 0, *options)


class Client:
    """Plain HTTP/1.1. With `http.client`, a row costs the client more than it does the server."""

    def __init__(self, port):
        self.socket = socket.create_connection(("127.0.0.1", port))
        self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)

    def post(self, path, body):
        self.socket.sendall(REQUEST % (path.encode(), len(body), body))
        reply = self._more()
        while (end := reply.find(b"\r\n\r\n") + 4) < 4:
            reply += self._more()
        end += int(re.search(rb"content-length: (\d+)", reply)[1])
        while len(reply) < end:
            reply += self._more()
        assert reply.startswith(b"HTTP/1.1 200") and b'"error"' not in reply, reply[:400]

    def _more(self):
        if data := self.socket.recv(2**16):
            return data
        raise ConnectionResetError


def flat_out(server, port, requests, seconds):
    """Requests a second from all the clients, and the server's processor time for each."""

    def send(_):
        client, sent = Client(port), 0
        while time.perf_counter() < end:
            client.post("/predict", requests[sent % len(requests)])
            sent += 1
        return sent

    Client(port).post("/predict", requests[0])
    used, start = sum(server.cpu_times()[:2]), time.perf_counter()
    end = start + seconds
    with ThreadPoolExecutor(CLIENTS) as pool:
        sent = sum(pool.map(send, range(CLIENTS)))
    return sent / (time.perf_counter() - start), (sum(server.cpu_times()[:2]) - used) / sent


def requests(options):
    """Requests a second, beside a plain FastAPI endpoint around each peer; the best of three."""
    header("Server", "Rows a request", "Requests a second", "Processor time for each")
    seconds, rates = sized(options, 1.5, 0.25), {}

    def measure(name, server, first_id=None):
        for size in 1, 100:
            sent = bodies(rows_of(5_000, 1, first_id)[0], size)
            rates[name, size], used = max(flat_out(*server, sent, seconds) for _ in range(3))
            row(name, size, f"{rates[name, size]:,.0f}", duration(used))

    with fresh_model(options) as path, serving(path) as server:
        measure("evergrow", server)
        measure("evergrow, rows with ids", server, first_id=0)
    for name, peer in PEERS.items():
        words = sys.executable, "-m", "benchmarks.plain_service", peer, training_rows(options)
        with started(*words) as server:
            measure(name, server)
    header("Target", "Over the faster peer", "Result")
    for target, size, factor in ("100 rows: twice the requests", 100, 2), ("1 row: as many", 1, 1):
        ratio = rates["evergrow", size] / max(rates[name, size] for name in PEERS)
        row(target, f"{ratio:.1f}x", verdict(ratio >= factor))


def paced(port, path, requests, gap, start):
    """Each request's wait from when it was due, so that a stall counts against all it held up."""
    client, waits = Client(port), []
    for n, body in enumerate(requests):
        due = start + n * gap
        time.sleep(max(due - time.perf_counter(), 0))
        client.post(path, body)
        waits.append(time.perf_counter() - due)
    return waits


def latency(options):
    """200 single-row answers a second, while 1,000 labels a second arrive by id."""
    names = "Labels a request", "Answers", "Labels learned a second", "Median", "99%", "Slowest"
    header(*names, "99% under 20 ms")
    seconds = sized(options, 20, 2)
    rows, labels = rows_of(LABELS_A_SECOND * seconds, seed=1, first_id=0)
    for size, first_id in (100, None), (100, len(rows)), (1, len(rows)):
        asked = bodies(rows_of(ANSWERS_A_SECOND * seconds, 2, first_id)[0], 1)
        taught, gap = bodies(by_id(rows, labels), size), size / LABELS_A_SECOND
        with fresh_model(options) as path, serving(path, "--checkpoint-seconds", 10) as (_, port):
            for body in bodies(rows, 1_000):
                Client(port).post("/predict", body)
            start = time.perf_counter()
            with ThreadPoolExecutor(CLIENTS + 1) as pool:
                answers = pool.submit(paced, port, "/predict", asked, 1 / ANSWERS_A_SECOND, start)
                shares = [
                    (taught[n::CLIENTS], CLIENTS * gap, start + n * gap) for n in range(CLIENTS)
                ]
                list(pool.map(lambda share: paced(port, "/learn", *share), shares))
                rate = len(rows) / (time.perf_counter() - start)
        waits = np.quantile(answers.result(), [0.5, 0.99, 1])
        kind = "without ids" if first_id is None else "with ids"
        row(size, kind, f"{rate:,.0f}", *map(duration, waits), verdict(waits[1] < 0.02))


def memory(options):
    """Memory while rows are answered and four in five labelled by id, with `--max-memory 16MB`."""
    header("Rows", "The process, MB", "The model's file, MB", "The store, MB")
    n_blocks, block, used = sized(options, 1_000, 20), 1_000, []
    with TemporaryDirectory() as folder:
        path = Path(folder, "model.evg")
        limits = "--max-memory", "16MB", "--max-waiting", 50_000, "--checkpoint-rows", 50_000
        with serving(path, "--target", "label", *limits) as (server, port):
            client = Client(port)
            for n in range(n_blocks):
                rows, labels = rows_of(block, seed=n, first_id=n * block)
                client.post("/predict", *bodies(rows, block))
                client.post("/learn", *bodies(by_id(rows, labels)[: block * 4 // 5], block))
                used.append(server.memory_info().rss / 1e6)
                if (n + 1) % (n_blocks // 5) == 0:
                    store = sum(file.stat().st_size for file in Path(folder).glob("*.sqlite*"))
                    sizes = (
                        np.median(used[-n_blocks // 5 :]),
                        path.stat().st_size / 1e6,
                        store / 1e6,
                    )
                    row(f"{(n + 1) * block:,}", *(f"{size:,.0f}" for size in sizes))
    fifths = np.median(np.split(np.array(used), 5), axis=1)
    growth = fifths[-1] / fifths[1] - 1
    targets(("The last fifth within 5% of the second", f"{growth:+.1%}", None, growth < 0.05))


def kills(options):
    """`kill -9` at random moments, while clients have rows answered and then label them by id."""
    rng, n_kills, size = np.random.default_rng(0), sized(options, 20, 2), 10
    (rows, labels), ids = rows_of(1_000, seed=1), count(step=size)
    unanswered = [[] for _ in range(CLIENTS)]  # each client's requests, until they are acknowledged

    def work(port, queue, more):
        """The labels acknowledged. A request that got no reply is sent again."""
        done = 0
        with suppress(OSError):
            client = Client(port)
            while queue or more:
                if not queue:
                    at = (first := next(ids)) % len(rows)
                    asked = [x | {"id": first + n} for n, x in enumerate(rows[at : at + size])]
                    taught = by_id(asked, labels[at : at + size])
                    queue += [("/predict", *bodies(asked, size)), ("/learn", *bodies(taught, size))]
                client.post(*queue[0])
                done += size * (queue.pop(0)[0] == "/learn")
        return done

    with fresh_model(options) as path, ThreadPoolExecutor(CLIENTS) as pool:
        before, acknowledged = load(path).rows_learned, 0
        for more in [True] * n_kills + [False]:
            with serving(path, "--checkpoint-seconds", 0.3) as (server, port):
                clients = [pool.submit(work, port, queue, more) for queue in unanswered]
                if more:
                    time.sleep(rng.uniform(0.1, 1.5))
                    server.kill()
                acknowledged += sum(client.result() for client in clients)
        learned = load(path).rows_learned - before
    header("Kills", "Labels acknowledged", "Labels in the model", "None lost or doubled")
    row(n_kills, f"{acknowledged:,}", f"{learned:,}", verdict(learned == acknowledged > 0))


if __name__ == "__main__":
    harness.run(
        __doc__,
        [requests, latency, memory, kills],
        brief={"action": "store_true", "help": "under a minute, for rough figures"},
    )
