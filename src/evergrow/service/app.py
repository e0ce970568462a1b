"""The endpoints."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from importlib.metadata import version
from typing import Any

from fastapi import FastAPI, Request, Response
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Receive, Scope, Send

from evergrow.answering import Questions
from evergrow.answering.rows import encode
from evergrow.answering.session import Reply
from evergrow.model import Model
from evergrow.service.bodies import Answers, Asked, Labelled, read_body, read_bytes
from evergrow.service.guard import RETRY, Guard, failure
from evergrow.service.metrics import LEARN, PREDICT
from evergrow.service.workers import Teacher, Worker

SMALL_BYTES = 2**16  # a larger body is handled in a thread, so that it holds up no other request
MAX_QUEUED_BYTES = 64_000_000  # of the bodies that wait to be learned


class Endpoints:
    def __init__(self, worker: Worker, describe: Callable[[Model], dict[str, Any]]) -> None:
        self.worker, self.metrics, self._describe = worker, worker.metrics, describe
        self._storing = ThreadPoolExecutor(1)  # its own, so as not to queue behind large requests
        self._queued_bytes = 0

    async def predict(self, request: Request) -> Response:
        """Answer rows. Those with an id then wait for their labels."""
        start, worker = time.perf_counter(), self.worker
        data = await read_bytes(request)
        small = len(data) <= SMALL_BYTES
        rows, questions = await _call(small, read_body, data, Asked, worker.questions)
        quick = small and _are_quick(questions)
        session = worker.session_for(questions, private=not quick)
        replies, waiting = await _call(quick, worker.answer, session, rows)
        if waiting and worker.store:
            await asyncio.wrap_future(self._storing.submit(worker.store.write, waiting))
        return await _call(quick, self._respond, PREDICT, replies, start)

    async def learn(self, request: Request) -> Response:
        """Learn labelled rows, or labels by id. What this acknowledges survives a kill."""
        start, worker = time.perf_counter(), self.worker
        if not isinstance(worker, Teacher):
            raise HTTPException(403, "the service was started with --no-learn")
        data = await read_bytes(request)
        if self._queued_bytes > MAX_QUEUED_BYTES:
            raise HTTPException(503, "too many rows are waiting to be learned", RETRY)
        self._queued_bytes += len(data)
        try:
            small = len(data) <= SMALL_BYTES
            rows, _ = await _call(small, read_body, data, Labelled, worker.questions)
            replies = await asyncio.wrap_future(worker.teach(rows))
        finally:
            self._queued_bytes -= len(data)
        return await _call(small, self._respond, LEARN, replies, start)

    def model(self) -> Response:
        """The model that answers now, as `evergrow inspect --json` describes it."""
        session, n_bytes = self.worker.published
        return _json(self._describe(session.model) | {"memory": n_bytes})

    async def health(self) -> dict[str, str]:
        return {"status": "ok"}

    def prometheus(self) -> Response:
        """Rows, latency and the recent score, in Prometheus' text format."""
        return Response(generate_latest(self.metrics.registry), media_type=CONTENT_TYPE_LATEST)

    async def no_route(self, _: Request, error: Any) -> Response:
        return failure(error.status_code, error.detail, self.metrics, error.headers)

    def _respond(self, endpoint: str, replies: list[Reply], start: float) -> Response:
        response = _json({"answers": replies})
        self.metrics.count(endpoint, replies)
        self.metrics.seconds[endpoint].observe(time.perf_counter() - start)
        return response


def create_app(
    worker: Worker, describe: Callable[[Model], dict[str, Any]], token: str | None
) -> ASGIApp:
    endpoints = Endpoints(worker, describe)
    api = FastAPI(title="evergrow", version=version("evergrow"), redoc_url=None)
    secured: dict[str, Any] = {"security": [{"token": []}]} if token else {}
    direct: dict[str, Callable[[Request], Awaitable[Response]]] = {}
    for name, form in (PREDICT, Asked), (LEARN, Labelled):
        content = {"application/json": {"schema": form.model_json_schema()}}
        extra = {"requestBody": {"required": True, "content": content}} | secured
        direct[f"/{name}"] = endpoint = getattr(endpoints, name)
        api.post(f"/{name}", response_model=Answers, openapi_extra=extra)(endpoint)
    api.get("/model", openapi_extra=secured)(endpoints.model)
    api.get("/metrics", openapi_extra=secured, response_class=Response)(endpoints.prometheus)
    api.get("/health")(endpoints.health)
    api.add_exception_handler(HTTPException, endpoints.no_route)
    if token:
        scheme = {"token": {"type": "http", "scheme": "bearer"}}
        api.openapi()["components"]["securitySchemes"] = scheme

    async def app(scope: Scope, receive: Receive, send: Send) -> None:
        # FastAPI describes these two, but its routing would cost as much as answering a row.
        if scope["method"] == "POST" and (handle := direct.get(scope["path"])):
            response = await handle(Request(scope, receive))
            return await response(scope, receive, send)
        return await api(scope, receive, send)

    return Guard(app, token, worker.metrics, worker.tell)


def _are_quick(questions: Questions) -> bool:
    slow = questions.explain, questions.novelty, questions.worth_labelling, questions.similar
    return not any(slow)


async def _call[T](inline: bool, function: Callable[..., T], *arguments: Any) -> T:
    return function(*arguments) if inline else await asyncio.to_thread(function, *arguments)


def _json(content: Any) -> Response:
    return Response(encode(content), media_type="application/json")
