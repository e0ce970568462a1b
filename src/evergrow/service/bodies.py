"""The JSON of requests and replies, and its limits."""

from dataclasses import replace
from itertools import chain
from typing import Annotated, Any

from fastapi import HTTPException, Request
from pydantic import BaseModel, ConfigDict, Field, ValidationError
from pydantic_core import from_json

from evergrow.answering import Questions
from evergrow.answering.rows import NESTED
from evergrow.model.cells import shown

MAX_BYTES = 8_000_000
MAX_ROWS = 10_000
MAX_DEPTH = 32  # levels of lists and objects inside a row
MAX_NESTED = 100_000  # values at those levels, in a whole request


class Rows(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)

    rows: list[dict[str, Any]] = Field(max_length=MAX_ROWS)


class Labelled(Rows):
    """Whole rows with their labels, or the ids of answered rows with theirs."""

    model_config = ConfigDict(
        json_schema_extra={"examples": [{"rows": [{"id": 7, "state": "ok"}]}]}
    )


class Asked(Rows):
    """Rows to answer. The other keys replace the command's options of the same names."""

    # `similar` shows training rows, so only whoever starts the service can ask for it.

    model_config = ConfigDict(json_schema_extra={"examples": [{"rows": [{"id": 7, "heat": 21}]}]})

    probabilities: bool = False
    coverage: Annotated[float, Field(gt=0, lt=1)] | None = None
    novelty: bool = False
    worth_labelling: bool = False
    explain: bool = False
    abstain: Annotated[float, Field(gt=0, le=1)] | None = None
    threshold: Annotated[float, Field(ge=0, le=1)] | None = None
    positive: str | int | bool | None = None


class Answers(BaseModel):
    """One for each row, in order: its id, and `prediction` or else `error` and `line`."""

    answers: list[dict[str, Any]]


async def read_bytes(request: Request) -> bytes:
    headers = dict(request.scope["headers"])
    # A web page can post forms and plain text to any address, but JSON only with consent.
    if headers.get(b"content-type", b"").partition(b";")[0].strip().lower() != b"application/json":
        raise HTTPException(415, "the body must be JSON, with Content-Type: application/json")
    chunks, size, declared = [], 0, int(headers.get(b"content-length", 0))
    while max(size, declared) <= MAX_BYTES:
        if (message := await request.receive())["type"] == "http.disconnect":
            raise HTTPException(400, "the client went away")
        chunks.append(message["body"])
        if (size := size + len(chunks[-1])) <= MAX_BYTES and not message.get("more_body"):
            return b"".join(chunks)
    raise HTTPException(413, f"the body is over {MAX_BYTES:,} bytes")


def read_body(data: bytes, form: type[Rows], questions: Questions) -> tuple[list[Any], Questions]:
    """The rows, each of which may still be bad, and the questions with the body's changes."""
    try:
        body = from_json(data.removeprefix(b"\xef\xbb\xbf"), cache_strings="keys")
    except ValueError as error:
        deep = "recursion limit" in str(error)
        raise (_too_deep() if deep else HTTPException(422, f"not JSON: {error}")) from None
    if type(body) is not dict or type(rows := body.pop("rows", None)) is not list:
        raise HTTPException(422, 'the body must be an object such as {"rows": [{"width": 1.5}]}')
    if len(rows) > MAX_ROWS:
        raise HTTPException(413, f"there are over {MAX_ROWS:,} rows")
    # The body, its list and each row open one bracket. Without any more, nothing is nested.
    if data.count(b"{") + data.count(b"[") > 2 + list(map(type, rows)).count(dict):
        _check_nesting(rows)
    if body:
        try:
            checked = form.model_validate(body | {"rows": []})
        except ValidationError as error:
            first = error.errors()[0]
            raise HTTPException(422, f"{shown(first['loc'][0])}: {first['msg']}") from None
        questions = replace(questions, **{name: getattr(checked, name) for name in body})
    return rows, questions


def _check_nesting(rows: list[Any]) -> None:
    level, count = _inside(rows), 0
    for _ in range(MAX_DEPTH):
        level = _inside(level)
        if (count := count + len(level)) > MAX_NESTED:
            raise HTTPException(413, f"the rows hold over {MAX_NESTED:,} nested values")
    if not NESTED.isdisjoint(map(type, level)):
        raise _too_deep()


def _inside(values: list[Any]) -> list[Any]:
    nested = (v.values() if type(v) is dict else v for v in values if type(v) in NESTED)
    return list(chain.from_iterable(nested))


def _too_deep() -> HTTPException:
    return HTTPException(422, f"a row is nested over {MAX_DEPTH} levels deep")
