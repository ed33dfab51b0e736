"""HTTP to one daemon, with retries. Any thread may call."""

import os
import random
import secrets
import ssl
import time
from collections.abc import Mapping
from typing import Any
from urllib.parse import urlencode

import urllib3

from gpujob import _direct as direct
from gpujob import _replies as replies
from gpujob import errors
from gpujob._pools import open_direct, open_pool

Json = dict[str, Any]

FIRST_PAUSE_S = 0.1
LONGEST_PAUSE_S = 5.0
PART_BYTES = 16 << 20
# Beyond those of one transfer, for the threads that poll jobs and delete temporaries.
SPARE_CONNECTIONS = 8
# A proxy's words for "not now", and among them those for "not so fast".
PASSING_STATUSES = (429, 502, 503, 504)
THROTTLING_STATUSES = (429, 503)

# Asking for the id of the process at each request would take a system call.
forks: list[None] = []
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=lambda: forks.append(None))


class Transport:
    def __init__(
        self,
        url: str,
        headers: Mapping[str, str],
        ca_file: str | None,
        connections: int,
        retries: int,
        timeout_s: float,
    ) -> None:
        self.url = url
        self.connections = connections
        self.upload_bytes = PART_BYTES  # in one request; lowered when a proxy refuses that many
        self._pool, self._prefix = open_pool(url, connections + SPARE_CONNECTIONS, ca_file)
        self._direct = open_direct(url, ca_file)
        self._headers = headers
        self._retries = retries
        self._timeout_s = timeout_s
        self._forks = len(forks)
        self.is_closed = False
        self._last_success = 0.0

    @property
    def is_inherited(self) -> bool:
        return len(forks) != self._forks

    def close(self) -> None:
        self.is_closed = True
        self._pool.close()
        self._direct.close()

    def request(
        self,
        method: str,
        path: str,
        body: bytes | memoryview | None = None,
        *,
        query: Mapping[str, object] | None = None,
        headers: Mapping[str, str] | None = None,
        expect: str | memoryview = replies.NOTHING,
        patience_s: float | None = None,
        wait_s: float = 0,
        meanwhile: direct.Meanwhile = None,
    ) -> Any:
        """`expect` is a key that the daemon's reply has, or a buffer to fill with its bytes.

        With `patience_s`, a try lasts that long, and is repeated only if a proxy throttles it.
        `wait_s` is how long the daemon may take on purpose.
        """
        if self.is_inherited:
            raise RuntimeError("a client does not survive a fork: connect again in the child")
        headers = {**self._headers, **(headers or {})}
        # The caller gives a key only for a job whose path it has written itself. A proxy may need
        # headers of its own, which are the pool's business.
        is_direct = "Idempotency-Key" in headers and not self._pool.proxy
        if method == "POST" and "Idempotency-Key" not in headers:
            headers["Idempotency-Key"] = secrets.token_hex(16)
        target = self._prefix + (f"{path}?{urlencode(query, safe=',')}" if query else path)
        wait_s = float(str(query.get("wait", 0))) if query else wait_s
        timeout_s = patience_s or self._timeout_s + wait_s
        failures, may_have_run = 0, False
        while True:
            try:
                reply = self._try(
                    method, target, body, headers, expect, timeout_s, is_direct, meanwhile
                )
                self._last_success = time.monotonic()
                return reply
            except errors.NotFoundError:
                if method == "DELETE" and may_have_run:
                    return None
                raise
            except errors.Error as error:
                is_throttled = error._foreign_status in THROTTLING_STATUSES
                may_repeat = is_passing(error)
                if patience_s:
                    may_repeat = is_throttled and error._retry_after_s <= patience_s
                if failures == self._retries or not may_repeat:
                    raise
                may_have_run |= isinstance(error, errors.UnreachableError)
                pause_s = min(FIRST_PAUSE_S * 2 ** min(failures, 32), LONGEST_PAUSE_S)
                pause_s = max(pause_s, error._retry_after_s)
            failed_at = time.monotonic()
            time.sleep(pause_s * random.uniform(1, 1.25))
            # Under a limit on the rate, losing the turn to another of our requests is no failure.
            failures += not (is_throttled and self._last_success > failed_at)

    def _try(
        self,
        method: str,
        target: str,
        body: bytes | memoryview | None,
        headers: Mapping[str, str],
        expect: str | memoryview,
        timeout_s: float,
        is_direct: bool,
        meanwhile: direct.Meanwhile,
    ) -> Any:
        if self.is_closed:
            raise RuntimeError("the client is closed")
        try:
            if is_direct:
                reply = self._direct.post(target, bytes(body or b""), headers, timeout_s, meanwhile)
                return direct.read(reply, expect, self.url)
            if meanwhile:
                meanwhile()
            response = self._pool.urlopen(
                method,
                target,
                body,  # type: ignore[arg-type]
                headers,
                retries=False,
                redirect=False,
                assert_same_host=False,
                timeout=timeout_s,
                preload_content=False,
            )
            try:
                return replies.read(response, expect, self.url)
            except BaseException:
                response.close()
                raise
            finally:
                response.release_conn()
        except urllib3.exceptions.HTTPError as error:
            raise errors.UnreachableError(f"no reply from {self.url}: {error}") from error


def is_passing(error: errors.Error) -> bool:
    """Whether another try could fare better."""
    if error._foreign_status is not None:
        return error._foreign_status in PASSING_STATUSES
    cause = error.__cause__
    if isinstance(cause, urllib3.exceptions.SSLError):
        return not any(isinstance(reason, ssl.SSLCertVerificationError) for reason in cause.args)
    return isinstance(
        error, errors.UnreachableError | errors.UnavailableError | errors.QueueFullError
    )
