"""One class for each of the daemon's error codes. A code newer than this package is an Error."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np


class Error(Exception):
    """The base of them all."""

    code: str = "unknown"
    field: str | None = None
    """The field of the request that is at fault, if one is."""
    report: Mapping[str, Any] | None = None
    """The daemon's account of the job, if the request got as far as making one."""

    _retry_after_s = 0.0
    _foreign_status: int | None = None  # of a reply that was not the daemon's

    # KeyError would put the message in quotes.
    __str__ = Exception.__str__


class InvalidJsonError(Error, ValueError):
    """The daemon could not parse the body."""

    code = "invalid_json"


class InvalidRequestError(Error, ValueError):
    """An op, key, name or value is unknown, missing or out of range."""

    code = "invalid_request"


class InvalidDataError(Error, ValueError):
    """Elements do not fit their shape, dtype or format."""

    code = "invalid_data"


class LinAlgError(InvalidDataError, np.linalg.LinAlgError):
    """A matrix cannot be factorised. It is NumPy's error of that name too."""


class OutOfRangeError(InvalidDataError, OverflowError):
    """A computed scalar does not fit the array of integers that it was assigned to."""


class InvalidExpressionError(Error, ValueError):
    """An expression has bad syntax or an unknown function, or is too long."""

    code = "invalid_expression"


class UnauthorizedError(Error):
    """The token is missing or unknown."""

    code = "unauthorized"


class ForbiddenError(Error):
    """The token's role does not allow it."""

    code = "forbidden"


class NotFoundError(Error, KeyError):
    """There is no such array, job, kernel or entry."""

    code = "not_found"


class MethodNotAllowedError(Error):
    """The route does not take this method."""

    code = "method_not_allowed"


class CancelledError(Error):
    """The job was cancelled."""

    code = "cancelled"


class ConflictError(Error):
    """The request does not fit the state of what it names."""

    code = "conflict"


class OutdatedError(Error):
    """A crash lost the array's newest version. `arrays.restore` accepts the saved one."""

    code = "outdated"


class DependencyFailedError(Error):
    """A job that this one needed did not succeed."""

    code = "dependency_failed"


class PreconditionFailedError(Error):
    """The array is not the version that was asked for."""

    code = "precondition_failed"


class TooLargeError(Error):
    """A body, a result or a count is over its limit."""

    code = "too_large"


class RangeNotSatisfiableError(Error):
    """A range starts beyond the end of the array."""

    code = "range_not_satisfiable"


class ShapeMismatchError(Error, ValueError):
    """The operands' shapes do not suit the op or each other."""

    code = "shape_mismatch"


class OutOfBoundsError(ShapeMismatchError, IndexError):
    """A computed index is outside its axis."""


class DtypeMismatchError(Error, TypeError):
    """The operands' dtypes do not suit the op or each other."""

    code = "dtype_mismatch"


class CompileError(Error):
    """A kernel's source does not compile."""

    code = "compile_error"
    diagnostics: Sequence[Mapping[str, Any]] = ()
    """Each has a `line`, a `severity` and a `message`."""


class InvalidLaunchError(Error, ValueError):
    """A launch's shape or number of arguments is wrong."""

    code = "invalid_launch"


class KernelFaultError(Error):
    """A kernel crashed."""

    code = "kernel_fault"


class NeedsGpuError(Error):
    """The daemon has no GPU to run a kernel on, or no compiler."""

    code = "needs_gpu"


class TimedOutError(Error):
    """The job passed its deadline, and was stopped."""

    code = "timed_out"


class QueueFullError(Error):
    """The daemon, or a proxy before it, was too busy, on every try."""

    code = "queue_full"


class InternalError(Error):
    """A fault in the daemon."""

    code = "internal"


class UnavailableError(Error):
    """The daemon is stopping, or has lost its GPU."""

    code = "unavailable"


class OutOfMemoryError(Error, MemoryError):
    """Device or host memory ran out."""

    code = "out_of_memory"


class QuotaExceededError(Error, MemoryError):
    """The workspace would hold more than its quota."""

    code = "quota_exceeded"


class StorageFullError(Error):
    """The daemon cannot write to its data folder."""

    code = "storage_full"


class UnreachableError(Error, ConnectionError):
    """No reply came from a daemon. The request may or may not have taken effect."""

    code = "unreachable"


class UnsupportedError(Error, TypeError):
    """NumPy has it, and this package does not."""

    code = "unsupported"


def _missing(what: str) -> UnsupportedError:
    return UnsupportedError(
        f"gpujob does not implement {what}: to use NumPy's, first download with numpy.asarray"
    )


_CLASSES = {kind.code: kind for kind in Error.__subclasses__()}


def _from_reply(reply: Mapping[str, Any]) -> Error:
    details = reply["error"]
    kind = _CLASSES.get(details["code"], Error)
    if kind is InvalidDataError and re.search("the matrix |did not converge", details["message"]):
        kind = LinAlgError
    if kind is ShapeMismatchError and " has an index outside " in details["message"]:
        kind = OutOfBoundsError
    error = kind(details["message"])
    error.code = details["code"]
    error.field = details.get("field")
    error.report = reply if "id" in reply else None
    if isinstance(error, CompileError):
        error.diagnostics = details.get("diagnostics", ())
        for item in error.diagnostics:
            place = f"line {item['line']}: " if item["line"] else ""
            error.add_note(f"{place}{item['severity']}: {item['message']}")
    return error
