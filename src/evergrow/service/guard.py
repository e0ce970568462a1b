"""Who may call the service, and what its failures may say."""

import ipaddress
import secrets
import traceback
from collections.abc import Callable, Mapping
from functools import lru_cache
from urllib.parse import urlsplit

from starlette.exceptions import HTTPException
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from evergrow.errors import EvergrowError
from evergrow.service.metrics import Metrics

PUBLIC = {"/health", "/docs", "/openapi.json"}  # these say nothing about the model
RETRY = {"Retry-After": "1"}


def is_loopback(host: str) -> bool:
    """Without asking DNS, whose answer can change.

    >>> is_loopback("localhost"), is_loopback("::1"), is_loopback("127.0.0.1.example")
    (True, True, False)
    """
    try:
        return host == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


@lru_cache(maxsize=16)
def _names_loopback(header: bytes) -> bool:
    try:
        address = urlsplit(f"//{header.decode()}")
    except ValueError:
        return False
    whole = address.netloc.encode() == header and address.username is None
    return whole and is_loopback(address.hostname or "")


def without_values(error: BaseException) -> list[str]:
    """Lines for the log about a bug. Its message is left out, as it may quote a cell."""
    frames = traceback.extract_tb(error.__traceback__)
    return [type(error).__name__, *(f"  {f.filename}:{f.lineno} in {f.name}" for f in frames)]


class Guard:
    """Asks for the token if there is one, and otherwise for a loopback name in `Host`.

    Without that check, a web page could reach the service by pointing its own name at loopback.
    Whatever the app raises becomes a reply here, so that the server never logs it.
    """

    def __init__(
        self, app: ASGIApp, token: str | None, metrics: Metrics, tell: Callable[[str], None]
    ) -> None:
        self.app, self.metrics, self.tell = app, metrics, tell
        self.token = None if token is None else token.encode()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if (refusal := self._refusal(scope)) is None:
            try:
                return await self.app(scope, receive, send)
            except HTTPException as error:
                refusal = failure(error.status_code, error.detail, self.metrics, error.headers)
            except EvergrowError as error:
                refusal = failure(422, str(error), self.metrics)
            except OSError as error:
                self.tell(f"Error: {error}")
                message = f"the service cannot use its files: {error.strerror}"
                refusal = failure(503, message, self.metrics, RETRY)
            except Exception as error:
                for line in without_values(error):
                    self.tell(line)
                refusal = failure(500, "the service failed; its log says where", self.metrics)
        return await refusal(scope, receive, send)

    def _refusal(self, scope: Scope) -> JSONResponse | None:
        headers = dict(scope["headers"])
        if self.token is None:
            if _names_loopback(headers.get(b"host", b"")):
                return None
            return failure(400, "without a token, Host must be a loopback name", self.metrics)
        scheme, _, given = headers.get(b"authorization", b"").partition(b" ")
        allowed = scheme.lower() == b"bearer" and secrets.compare_digest(given.strip(), self.token)
        if allowed or scope["path"] in PUBLIC:
            return None
        message, asked = "send the token as Authorization: Bearer", {"WWW-Authenticate": "Bearer"}
        return failure(401, message, self.metrics, asked)


def failure(
    status: int, message: str, metrics: Metrics, headers: Mapping[str, str] | None = None
) -> JSONResponse:
    metrics.failures.labels(status).inc()
    return JSONResponse({"error": message}, status, headers)
