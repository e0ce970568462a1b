import json
import sys
from pathlib import Path

import pytest

from evergrow.service import Address, bodies

JSON = {"content-type": "application/json"}
ROW = {"height": 0, "width": 0}


def nested(levels):
    return {"height": 0, "deep": json.loads("[" * levels + "1" + "]" * levels)}


def test_bad_requests_are_refused_and_teach_nothing(trained, serve):
    server, before = serve(), trained.files()
    secret = {"height": "secret", "secret key": "a secret note", "kind": "secret"}
    for path in "/predict", "/learn":
        for body, status, cause in [
            (b'{"rows": [{"height": secret', 422, "not JSON"),
            (b"\xff\xfe", 422, "not JSON"),
            (b"", 422, "not JSON"),
            (b"[" * 100_000, 422, "nested"),
            ([ROW], 422, "such as"),
            ({"rows": ROW}, 422, "such as"),
            ({"rows": [secret], "similar": 1}, 422, "similar"),
            ({"rows": [secret], "coverage": 1}, 422, "coverage"),
            ({"rows": [secret], "positive": "oak", "threshold": 0.5}, 422, "positive"),
            ({"rows": [ROW] * (bodies.MAX_ROWS + 1)}, 413, "rows"),
            ({"rows": [nested(bodies.MAX_DEPTH + 1)]}, 422, "nested"),
            ({"rows": [{"long": [0] * (bodies.MAX_NESTED + 1)}]}, 413, "nested values"),
        ]:
            content = body if isinstance(body, bytes) else json.dumps(body)
            reply = server.http.post(f"{path}?secret", content=content, headers=JSON)
            assert (reply.status_code, cause in reply.json()["error"]) == (status, True)
        for kind in {}, {"content-type": "text/plain"}:
            assert server.http.post(path, content='{"rows": []}', headers=kind).status_code == 415
        assert "secret" in server.post(path, [secret])[0]["error"]
    assert server.post("/predict", [nested(bodies.MAX_DEPTH)]) == [{"prediction": "ash"}]
    assert len(server.post("/predict", [ROW] * bodies.MAX_ROWS)) == bodies.MAX_ROWS

    announced = server.connection()  # refused before any of the body is sent
    announced.request("POST", "/learn", headers=JSON | {"content-length": bodies.MAX_BYTES + 1})
    assert announced.getresponse().status == 413
    announced.close()
    chunks = (b" " * 10**6 for _ in range(bodies.MAX_BYTES // 10**6 + 1))
    assert server.http.post("/learn", content=chunks, headers=JSON).status_code == 413

    hosts = {"localhost:1": 200, "[::1]": 200, "other.example": 400, "localhost.example": 400}
    for host, status in (hosts | {"x@localhost": 400, "": 400}).items():
        assert server.http.get("/model", headers={"host": host}).status_code == status
    assert server.http.get("/predict").json() == {"error": "Method Not Allowed"}
    assert server.metrics()["evergrow_failed_requests_total/415"] == 4
    assert server.http.get("/model").json()["rows"] == 40
    assert server.stop() == 0
    assert "secret" not in server.log
    assert trained.files().keys() - before.keys() == {"m.evg.sqlite"}


def test_with_a_token_all_but_the_public_pages_need_it(trained, serve):
    Path("token").write_text("open sesame\n")
    server = serve("m.evg --token-file token")
    for method, path in (
        ("POST", "/predict"),
        ("POST", "/learn"),
        ("GET", "/model"),
        ("GET", "/metrics"),
    ):
        for given, status in ("", 401), ("Bearer open", 401), ("Bearer open sesame", 200):
            headers = {"authorization": given, "host": "behind.a.proxy.example"}
            reply = server.http.request(method, path, json={"rows": []}, headers=headers)
            assert reply.status_code == status
    assert server.http.get("/health").status_code == server.http.get("/docs").status_code == 200
    described = server.http.get("/openapi.json").json()
    assert described["paths"].keys() == {"/predict", "/learn", "/model", "/metrics", "/health"}
    body = described["paths"]["/predict"]["post"]["requestBody"]["content"]["application/json"]
    assert {"rows", "coverage"} <= body["schema"]["properties"].keys()
    assert "token" in described["components"]["securitySchemes"]


@pytest.mark.parametrize(
    ("token", "options", "cause"),
    [(None, "--host 0.0.0.0", "needs a token"), (" ", "", "EVERGROW_TOKEN must hold")],
)
def test_it_does_not_listen_without_a_needed_token(trained, monkeypatch, token, options, cause):
    monkeypatch.setattr(Address, "listen", lambda _: pytest.fail("it went on to listen"))
    monkeypatch.delenv("EVERGROW_TOKEN", raising=False)
    if token:
        monkeypatch.setenv("EVERGROW_TOKEN", token)
    assert cause in trained.refused(f"serve m.evg --port 0 {options}")


def test_without_the_extra_it_says_what_to_install(trained, monkeypatch):
    for name in [name for name in sys.modules if name.startswith("evergrow.service")]:
        monkeypatch.delitem(sys.modules, name)
    monkeypatch.setitem(sys.modules, "uvicorn", None)
    assert "'.[serve]'" in trained.refused("serve m.evg --port 0")
