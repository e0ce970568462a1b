import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import count
from pathlib import Path

import httpx

from evergrow.model import load

CLIENTS = 4

FULL_DISK = """
import errno, os
from evergrow.answering.store import Store
def write(self, *arguments, write=Store.write):
    if os.path.exists("full"):
        raise OSError(errno.ENOSPC, "No space left on device")
    write(self, *arguments)
Store.write = write
"""
BUG = """
import evergrow.model
def learn(self, batch, learn=evergrow.model.Model.learn):
    changes = learn(self, batch)
    if "secret" in batch.labels:
        raise RuntimeError(batch.labels)
    return changes
evergrow.model.Model.learn = learn
"""


def test_kills_among_clients_lose_no_label_and_double_none(trained, serve):
    trees, ids = trained.trees(count=CLIENTS), count()
    queues, acknowledged = [[] for _ in trees], []

    def work(server, queue, row, enough):
        """A request stays in the queue until it has its reply."""
        with suppress(httpx.TransportError):
            while queue or enough:
                if not queue:
                    asked, whole = row | {"id": next(ids)}, row | {"id": next(ids)}
                    label = {"id": asked["id"], "kind": row["kind"]}
                    queue += [("/predict", [asked]), ("/learn", [label, whole])]
                answers = server.post(*queue[0])
                assert not any("error" in answer for answer in answers)
                if queue.pop(0)[0] == "/learn":
                    acknowledged.extend(answers)
                    if enough:
                        enough.release()

    # Both between saves and, with a save after every request, during them.
    for options, n_requests in ("--checkpoint-rows 50", 35), ("--checkpoint-rows 1", 9), ("", 0):
        server, enough = serve(f"m.evg {options}"), threading.Semaphore(0) if n_requests else None
        with ThreadPoolExecutor(CLIENTS) as pool:
            runs = [pool.submit(work, server, *x, enough) for x in zip(queues, trees, strict=True)]
            if enough:
                arrived = all(enough.acquire(timeout=60) for _ in range(n_requests))
                server.kill()
        assert [run.result() for run in runs] == [None] * CLIENTS and arrived
    assert server.stop() == 0
    assert load("m.evg").rows_learned == 40 + len(acknowledged) == 40 + next(ids)


def test_a_full_disk_acknowledges_nothing_and_a_bug_loses_nothing(trained, serve):
    server = serve(prelude=FULL_DISK + BUG)
    rows = [{"id": n} | row for n, row in enumerate(trained.trees(count=3))]
    Path("full").touch()
    for path, row in ("/predict", rows[0]), ("/learn", rows[0]), ("/learn", rows[1]):
        assert server.http.post(path, json={"rows": [row]}).status_code == 503
    Path("full").unlink()
    assert ["duplicate" in answer for answer in server.post("/learn", rows)] == [True, False, False]
    server.post("/learn", trained.trees(count=2))  # rows without ids are in the journal too

    failed = server.http.post("/learn", json={"rows": [{"height": 1, "kind": "secret"}]})
    assert (failed.status_code, server.stop(lambda process: None)) == (500, 1)
    assert "RuntimeError" in server.log
    assert "secret" not in server.log + failed.text
    assert load("m.evg").rows_learned == 40
    assert "Recovered 5 rows" in trained.ok("stream m.evg", "").stderr
    assert load("m.evg").class_counts.tolist() == [23, 22]
