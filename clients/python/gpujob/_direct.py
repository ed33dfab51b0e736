"""A short way for a job's request, where there is no forward proxy.

The layers of urllib3, and the parsing of headers, take longer than most jobs do. So this has
urllib3 only connect, sends a request in one piece, and knows the daemon's usual reply by sight.
"""

import http.client
import io
import json
import re
import ssl
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any, Self

import urllib3
from urllib3.connection import HTTPConnection

from gpujob import _replies as replies

AGENT = f"python-urllib3/{urllib3.__version__}"  # type: ignore[attr-defined]
BUFFER_BYTES = 1 << 16
HUNG_UP = suppress(ConnectionError, ssl.SSLEOFError)
USUAL_HEAD = re.compile(
    rb"HTTP/1\.1 200 OK\r\n(?:(?:Date|Server-Timing|X-Request-Id): .*\r\n"
    rb"|(?P<json>Content-Type: application/json\r\n))+Content-Length: (?P<length>\d{1,12})\r\n\r\n"
)

# The JSON of a usual reply, or any other reply.
Reply = bytes | urllib3.HTTPResponse
# Work to do while the daemon does its own. It is called at each try.
Meanwhile = Callable[[], None] | None


class Writer(http.client.HTTPConnection):
    """Has http.client write and check a request's head, which is then sent with the body."""

    def send(self, data: Any) -> None:
        self.head: bytes = data


class Line(io.BufferedReader):
    """An open connection. To http.client it is both a socket and the file made of that."""

    def __init__(self, connection: HTTPConnection) -> None:
        connection.connect()
        self.socket: Any = connection.sock
        super().__init__(self.socket.makefile("rb", 0), BUFFER_BYTES)

    def makefile(self, mode: str) -> Self:
        return self

    def close(self) -> None:
        """A reply has ended, but the connection stays."""

    def hang_up(self) -> None:
        self.raw.close()
        self.socket.close()

    def ask(self, request: bytes, timeout_s: float, meanwhile: Meanwhile) -> bytes:
        """Returns the start of the reply, which is empty if the other side has hung up."""
        if self.socket.gettimeout() != timeout_s:
            self.socket.settimeout(timeout_s)
        # A server that refuses the body may hang up before it has all of it, and still reply.
        with HUNG_UP:
            self.socket.sendall(request)
        if meanwhile:
            meanwhile()
        with HUNG_UP:
            return self.peek()
        return b""

    def reply(self, start: bytes) -> tuple[Reply, bool]:
        """Also says whether the connection can take another request."""
        if (head := USUAL_HEAD.match(start)) and head["json"]:
            length = head.end() + int(head["length"])
            if len(whole := self.read(length)) < length:
                raise http.client.IncompleteRead(whole)
            return whole[head.end() :], True
        response = http.client.HTTPResponse(self)  # type: ignore[arg-type]
        response.begin()
        is_open = response.version == 11 and response.getheader("Connection") != "close"
        return as_response(response.read(), response.getheaders(), response.status), is_open


class Direct:
    """Any thread may call."""

    def __init__(self, connection: Callable[[], HTTPConnection], host: str) -> None:
        self._connection = connection
        self._common = {"Host": host, "User-Agent": AGENT}
        self._idle: list[Line] = []

    def post(
        self,
        target: str,
        body: bytes,
        headers: Mapping[str, str],
        timeout_s: float,
        meanwhile: Meanwhile = None,
    ) -> Reply:
        """If a connection has been closed while idle, the request is sent again on another."""
        writer = Writer("", 0)
        writer.putrequest("POST", target, skip_host=True, skip_accept_encoding=True)
        for header in {**self._common, **headers, "Content-Length": str(len(body))}.items():
            writer.putheader(*header)
        writer.endheaders()
        request = writer.head + body
        line, is_open = None, False
        try:
            while line := self._take():
                if start := line.ask(request, timeout_s, meanwhile):
                    break
                line.hang_up()
            else:
                connection = self._connection()
                connection.timeout = timeout_s
                start = (line := Line(connection)).ask(request, timeout_s, meanwhile)
            reply, is_open = line.reply(start)
            return reply
        except ssl.SSLError as error:
            raise urllib3.exceptions.SSLError(error) from error
        except (OSError, http.client.HTTPException) as error:
            raise urllib3.exceptions.ProtocolError("Connection broken", error) from error
        finally:
            if line and is_open:
                self._idle.append(line)
            elif line:
                line.hang_up()

    def close(self) -> None:
        while line := self._take():
            line.hang_up()

    def _take(self) -> Line | None:
        try:
            return self._idle.pop()
        except IndexError:
            return None


def as_response(content: bytes, headers: Any, status: int) -> urllib3.HTTPResponse:
    headers = urllib3.HTTPHeaderDict(headers)
    return urllib3.HTTPResponse(io.BytesIO(content), headers, status, preload_content=False)


def read(reply: Reply, key: str | memoryview, url: str) -> Any:
    """As `replies.read`, for a reply that should be an object with that key."""
    if isinstance(reply, bytes):
        with suppress(ValueError):
            if type(job := json.loads(reply.decode())) is dict and key in job:
                return job
        reply = as_response(reply, {"Content-Type": "application/json"}, 200)
    return replies.read(reply, key, url)
