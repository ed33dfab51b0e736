"""What every row is measured with.

Two processes on one card take turns, which would slow both. So every step of a row waits for its
own work, and the daemon and the references are never busy at once.
"""

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from functools import cached_property
from itertools import takewhile
from pathlib import Path
from typing import Protocol

from arrays import Arrays
from loopback import Client, DaemonError, running_daemon, running_peer, temporary_folder
from references import DeviceLibrary, HostLibrary, Library
from results import Baseline, Result, Target, WrongAnswerError, describe, limited


class Row(Protocol):
    """Neighbouring rows that have `inputs` share those arrays, which stay resident between them."""

    @property
    def name(self) -> str: ...

    def measure(self, bench: "Bench") -> Result:
        """Check the answer, then time it. Raises WrongAnswerError."""


class Bench:
    def __init__(self, client: Client, binary: Path, backend: str, ratio_targets: bool) -> None:
        self.client = client
        self.binary = binary
        self.backend = backend
        self.ratio_targets = ratio_targets
        self.ceiling_gb_per_s: float | None = None
        self._arrays: Arrays | None = None
        self._stack = ExitStack()

    def close(self) -> None:
        self._stack.close()

    def measure(self, row: Row, later_rows: Sequence[Row]) -> Result:
        try:
            return row.measure(self)
        except WrongAnswerError as error:
            return Result(row.name, "WRONG", problem=str(error))
        except Exception as error:  # One broken row must not cost the others their figures.
            return Result(row.name, "ERROR", problem=describe(error))
        finally:
            # A row of another sort may write to any name.
            sharers = takewhile(lambda later: hasattr(later, "inputs"), later_rows)
            wanted = {array for later in sharers for array in getattr(later, "inputs", ())}
            # A daemon or a device that has gone is reported by the next row.
            with suppress(OSError, DaemonError, RuntimeError):
                if self._arrays:
                    self._arrays.keep_only(wanted)

    def new_daemon(self, *flags: str) -> AbstractContextManager[Client]:
        return running_daemon(self.binary, self.backend, *flags)

    @contextmanager
    def daemon_with_data(self, *flags: str) -> Iterator[Client]:
        with temporary_folder() as data, self.new_daemon("--data-dir", data, *flags) as client:
            yield client

    @cached_property
    def peer(self) -> Client:
        return self._stack.enter_context(running_peer())

    @cached_property
    def library(self) -> Library:
        if self.backend == "cpu":
            return HostLibrary()
        library = DeviceLibrary()
        self.ceiling_gb_per_s = library.ceiling_gb_per_s()
        return library

    @property
    def arrays(self) -> Arrays:
        self._arrays = self._arrays or Arrays(self.client, self.library)
        return self._arrays

    def limited(self, name: str, ms: float, limit_ms: float) -> Result:
        """A row whose limit holds only at the full sizes on a GPU."""
        return limited(name, ms, limit_ms) if self.ratio_targets else Result(name, ms=ms)

    def judge(self, result: Result, target: Target | None, moved_bytes: int | None) -> Result:
        """Complete a row that has its times. A rate is worked out unless `moved_bytes` is None."""
        assert result.ms is not None
        if moved_bytes is not None:
            result.gb_per_s = moved_bytes / result.ms / 1e6
        if target and self.ratio_targets:
            if target.baseline is Baseline.CEILING and result.gb_per_s and self.ceiling_gb_per_s:
                result.ratio = result.gb_per_s / self.ceiling_gb_per_s
            result.hold_to(target.ratio, target.baseline.value)
        return result
