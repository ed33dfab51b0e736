"""Submitting a job, and following it to its end."""

import json
import math
import re
import threading
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, fields
from functools import cache
from typing import Any, Generic, TypedDict, TypeVar

import numpy as np

from gpujob import _progress as progress
from gpujob import errors
from gpujob._direct import Meanwhile
from gpujob._dtypes import check_unmasked
from gpujob._graph import Narrowing, Origin, caller, line_of
from gpujob._session import PATIENCE_S, Session
from gpujob._transport import Json

Result = TypeVar("Result")
# The line of Python behind each step of a job, by its number. None is for the job as a whole.
Origins = Mapping[int | None, Origin]

# Shorter than the time that proxies commonly allow a reply.
POLL_S = 25.0
BAR_POLL_S = 0.25
BAR_STEPS = 1000
# Long enough for a thread to send a job, which it could not do soon against a busy interpreter.
HEAD_START_S = 0.001


class Options(TypedDict, total=False):
    label: str
    timeout_ms: float
    repeat: int
    verify: bool | Mapping[str, float]


@dataclass(frozen=True, kw_only=True)
class Timings:
    """Where the daemon spent its time. A phase that has not ended, or does not apply, is None."""

    queue_ms: float | None
    compile_ms: float | None
    h2d_ms: float | None
    kernel_ms: float | None
    d2h_ms: float | None
    total_ms: float | None


def timings_of(report: Mapping[str, Any]) -> Timings:
    given = report.get("timings", {})
    return Timings(**{field.name: given.get(field.name) for field in fields(Timings)})


def located(error: errors.Error, origins: Origins) -> errors.Error:
    """Adds the line that recorded the operation, which a late error's traceback does not show."""
    step = re.match(r"steps\[(\d+)\]", error.field or "")
    origin = origins.get(int(step[1]) if step else None) or origins.get(None)
    if type(origin) is Narrowing and type(error) is errors.OutOfBoundsError:
        details = {"field": error.field, "report": error.report}
        error = errors.OutOfRangeError("a scalar is out of bounds for the array's dtype")
        vars(error).update(details)
    if origin and (error.report or error.field or isinstance(error, MemoryError)):
        error.args = (f"{error} (recorded at {line_of(origin)})",)
    return error


def echo(report: Mapping[str, Any]) -> None:
    """Prints what the job's kernels printed."""
    for step in report.get("steps", [report]):
        if step.get("stdout"):
            print(step["stdout"], end="")


def to_json(value: object) -> Any:
    """Turns NumPy's values, and floats that are not finite, into what the daemon reads."""
    if isinstance(value, Mapping):
        return {key: to_json(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [to_json(item) for item in value]
    if isinstance(value, np.ndarray):
        check_unmasked(value)
        return {"data": to_json(value.tolist()), "dtype": value.dtype.name, "shape": value.shape}
    if isinstance(value, np.generic):
        return to_json(value.item())
    if isinstance(value, np.dtype | type):
        return np.dtype(value).name
    if isinstance(value, complex):
        return f"{value.real}{value.imag:+}j"
    if isinstance(value, float) and not math.isfinite(value):
        return json.dumps(value)
    return value


ENCODER = json.JSONEncoder(default=to_json, allow_nan=False, separators=(",", ":"))


def encode(body: object) -> bytes:
    try:
        return ENCODER.encode(body).encode()
    except ValueError:
        return json.dumps(to_json(body)).encode()


class Job(Generic[Result]):
    """A job that the daemon has accepted. The `submit` methods make one."""

    def __init__(
        self, session: Session, report: Json, finish: Callable[[Json], Result], origins: Origins
    ) -> None:
        self._origins = origins
        self._session = session
        self._report = report
        self._finish = finish
        self._results: list[Result] = []

    def __repr__(self) -> str:
        return f"<gpujob.Job {self.id} {self._report['status']}>"

    @property
    def id(self) -> str:
        return str(self._report["id"])

    @property
    def report(self) -> Mapping[str, Any]:
        """The daemon's account as of now, with `status`, `progress`, `perf` and the rest."""
        self._poll(0)
        return self._report

    @property
    def timings(self) -> Timings:
        return timings_of(self.report)

    def done(self) -> bool:
        """Whether it has ended, in any way."""
        self._poll(0)
        return self._has_ended()

    def result(self, timeout_s: float | None = None) -> Result:
        """Waits, and raises the job's error if it has one. After TimeoutError, the job goes on."""
        deadline = time.monotonic() + (math.inf if timeout_s is None else timeout_s)
        if not self._has_ended():
            self._wait(deadline)
        if self._report["status"] != "succeeded":
            raise located(errors._from_reply(self._report), self._origins)
        if not self._results:
            self._results.append(self._finish(self._report))
            echo(self._report)
        return self._results[0]

    def cancel(self) -> None:
        """Asks the daemon to stop the job. One that has ended stays as it was."""
        self._update("POST", "/cancel")

    def _has_ended(self) -> bool:
        return self._report["status"] not in ("queued", "running")

    def _wait(self, deadline: float) -> None:
        def poll(longest_s: float) -> None:
            self._poll(min(max(deadline - time.monotonic(), 0), longest_s))
            if not self._has_ended() and time.monotonic() >= deadline:
                raise TimeoutError(f"job {self.id} is still {self._report['status']}")

        if not self._session.shows_progress:
            while not self._has_ended():
                poll(POLL_S)
        elif (age_s := self._report["timings"]["total_ms"] / 1e3) < progress.DELAY_S:
            poll(progress.DELAY_S - age_s)
        if not self._has_ended():
            with progress.job_bar(self._report.get("label") or "Computing", BAR_STEPS) as show:
                while not self._has_ended():
                    show(round(self._report["progress"] * BAR_STEPS), BAR_STEPS)
                    poll(BAR_POLL_S)

    def _poll(self, wait_s: float) -> None:
        self._update("GET", "", query={"wait": round(wait_s, 3)})

    def _update(self, method: str, action: str, **options: Any) -> None:
        if self._has_ended():
            return
        report = self._session.transport.request(
            method, f"/v1/jobs/{self.id}{action}", expect="progress", **options
        )
        # Another thread may have had later news meanwhile.
        if not self._has_ended():
            self._report = report


class AbandonedError(Exception):
    """Leaves a request without waiting for its reply."""


class Submission(Generic[Result]):
    """A job that is ready to send. `inputs` is whatever must live until the daemon has it."""

    def __init__(
        self,
        session: Session,
        job: Json | bytes,
        finish: Callable[[Json], Result],
        inputs: object = None,
        origins: Origins | None = None,
    ) -> None:
        self._session = session
        self._body = job if isinstance(job, bytes) else encode(job)
        self._headers = {"Idempotency-Key": session.lease.new_key()}
        self._finish = finish
        self._inputs = inputs
        self._origins = origins or {}

    def start(
        self, wait_s: float = 0, patience_s: float | None = None, meanwhile: Meanwhile = None
    ) -> Job[Result]:
        def send(query: str) -> Any:
            return self._session.transport.request(
                "POST",
                f"/v1/jobs?wait={wait_s}{query}",
                self._body,
                headers=self._headers,
                expect="progress",
                patience_s=patience_s,
                wait_s=wait_s,
                meanwhile=meanwhile,
            )

        try:
            report = self._session.lease.carry(send)
        except errors.Error as error:
            raise located(error, self._origins) from error.__cause__
        return Job(self._session, report, self._finish, self._origins)

    def submit(self) -> Job[Result]:
        """Starts a job whose result will be asked for at some other line."""
        self._origins = {None: caller(), **self._origins}
        return self.start()

    def run(self, meanwhile: Meanwhile = None) -> Result:
        wait_s = progress.DELAY_S if self._session.shows_progress else POLL_S
        try:
            return self.start(wait_s, None, meanwhile).result()
        except KeyboardInterrupt:
            self.cancel()
            raise

    def run_checking(self, check: Callable[[], None]) -> Result:
        """Makes the check while the daemon works. If that raises, the job is cancelled."""
        faults: list[BaseException] = []

        @cache
        def meanwhile() -> None:
            try:
                check()
            except BaseException as error:
                # The transport would take some errors for its own, and try again.
                faults.append(error)
                raise AbandonedError from None

        with suppress(AbandonedError):
            return self.run(meanwhile)
        self.cancel(PATIENCE_S if isinstance(faults[0], KeyboardInterrupt) else None)
        raise faults.pop()

    def cancel(self, patience_s: float | None = PATIENCE_S) -> None:
        # The job's id may not have come yet, but its key finds it.
        with suppress(errors.Error):
            self.start(patience_s=patience_s).cancel()


class Background:
    """Runs a job on a thread. Its error is dropped: whoever needs its values will meet it."""

    def __init__(self, submission: Submission[None]) -> None:
        self._submission: Submission[None] | None = submission
        self._has_succeeded = False
        self._thread = threading.Thread(target=self._run, name="gpujob-ahead", daemon=True)
        self._thread.start()
        self._thread.join(HEAD_START_S)

    def wait(self) -> bool:
        """Whether it succeeded."""
        try:
            self._thread.join()
        except KeyboardInterrupt:
            self.cancel()
            raise
        return self._has_succeeded

    def cancel(self) -> None:
        if submission := self._submission:
            submission.cancel()

    def _run(self) -> None:
        assert self._submission
        with suppress(errors.Error, RuntimeError):
            self._submission.run()
            self._has_succeeded = True
        self._submission = None


def job_of(steps: list[Json], options: Mapping[str, object]) -> Json:
    return {**(steps[0] if len(steps) == 1 else {"steps": steps}), **options}
