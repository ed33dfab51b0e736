"""A short way for a job's request, over a connection that the pool already has open.

The layers of urllib3, and the parsing of headers, take longer than most jobs do. So this uses
http.client alone, and knows the head of the daemon's usual reply by sight.
"""

import http.client
import io
import json
import re
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import urllib3

from gpujob import _replies as replies

AGENT = f"python-urllib3/{urllib3.__version__}"  # type: ignore[attr-defined]
USUAL_HEAD = re.compile(
    rb"HTTP/1\.1 200 OK\r\n(?:(?:Date|Server-Timing|X-Request-Id): .*\r\n"
    rb"|(?P<json>Content-Type: application/json\r\n))+Content-Length: (?P<length>\d{1,12})\r\n\r\n"
)


class Response(http.client.HTTPResponse):
    is_usual = False

    def begin(self) -> None:
        if not ((head := USUAL_HEAD.match(self.fp.peek())) and head["json"]):
            return super().begin()
        self.fp.read(head.end())
        self.is_usual, self.status, self.length = True, 200, int(head["length"])
        self.chunked = self.will_close = False


def post(
    pool: urllib3.HTTPConnectionPool,
    target: str,
    body: bytes | memoryview | None,
    headers: Mapping[str, str],
    timeout_s: float,
) -> tuple[Response, bytes] | None:
    """None if no connection is open, and so nothing was sent."""
    connection: Any = pool._get_conn()
    try:
        if connection.sock is None:
            return None
        if connection.sock.gettimeout() != timeout_s:
            connection.sock.settimeout(timeout_s)
        connection.response_class = Response
        connection.putrequest("POST", target)
        for header in ("User-Agent", AGENT), ("Content-Length", len(body or b"")), *headers.items():
            http.client.HTTPConnection.putheader(connection, *header)  # type: ignore[arg-type]
        # A server that refuses the body may hang up before it has all of it, and still reply.
        with suppress(BrokenPipeError, ConnectionResetError):
            connection.endheaders(body)
        response: Any = http.client.HTTPConnection.getresponse(connection)
        with response:
            return response, response.read()
    except BaseException as error:
        connection.close()
        if isinstance(error, OSError | http.client.HTTPException):
            raise urllib3.exceptions.ProtocolError("Connection broken", error) from error
        raise
    finally:
        connection.response_class = http.client.HTTPResponse
        pool._put_conn(connection)


def read(response: Response, content: bytes, key: str | memoryview, url: str) -> Any:
    """As `replies.read`, for a reply that should be an object with that key."""
    if response.is_usual and isinstance(key, str):
        with suppress(ValueError):
            if type(reply := json.loads(content.decode())) is dict and key in reply:
                return reply
    headers = urllib3.HTTPHeaderDict(
        [("Content-Type", "application/json")] if response.is_usual else response.getheaders()
    )
    whole = urllib3.HTTPResponse(
        io.BytesIO(content), headers, response.status, preload_content=False
    )
    return replies.read(whole, key, url)
