"""The rows' random inputs, in the daemon and in the reference library, and the check of answers."""

import zlib
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

from loopback import Client, Json
from references import Library
from results import WrongAnswerError, expect_within, relative_error

FIRST_STAGING_BYTES = 2**20


@dataclass(frozen=True)
class Input:
    """A resident array, uniformly random in [low, high). Rows that name the same one share it."""

    name: str
    dtype: str
    shape: tuple[int, ...]
    low: int = -1
    high: int = 1


class Arrays:
    def __init__(self, client: Client, library: Library) -> None:
        self._client = client
        self._library = library
        self._resident: dict[Input, Json] = {}
        self._downloaded: dict[Input, Any] = {}
        self._staging = library.staging(FIRST_STAGING_BYTES)

    def create(self, array: Input) -> Json:
        if array not in self._resident:
            self._drop([other for other in self._resident if other.name == array.name])
            job = {
                "op": "random",
                "distribution": "integers" if "int" in array.dtype else "uniform",
                "dtype": array.dtype,
                "shape": array.shape,
                "low": array.low,
                "high": array.high,
                "seed": zlib.crc32(array.name.encode()),
                "out": array.name,
            }
            self._resident[array] = self._client.run(job)["result"]
        return self._resident[array]

    def fetch(self, description: Json) -> Any:
        if self._staging.size < description["bytes"]:
            self._staging = self._library.staging(1 << (description["bytes"] - 1).bit_length())
        data = self._staging[: description["bytes"]]
        self._client.download_in_parts(description["name"], data)
        return self._library.load(data, description["dtype"], description["shape"])

    def values(self, array: Input) -> Any:
        if array not in self._downloaded:
            values = self.fetch(self.create(array))
            # Constant data would hide indexing mistakes, and can run faster than real data.
            if tuple(values.shape) != array.shape or not values.min() < values.max():
                raise WrongAnswerError(f"{array.name} is not random data of shape {array.shape}")
            self._downloaded[array] = values
        return self._downloaded[array]

    def relative_error(self, values: Any, expected: Any) -> float:
        values, expected = (self._library.cast(array, "float64") for array in (values, expected))
        return relative_error(values, expected)

    def rival_error(self, answer: Any, expected: Any) -> float:
        if tuple(answer.shape) != tuple(expected.shape):
            raise WrongAnswerError(f"its result has the shape {tuple(answer.shape)}")
        return self.relative_error(answer.ravel(), expected.ravel())

    def check(self, answer: Json, expected: Any, dtype: str, tolerance: float) -> float:
        """Return the answer's relative error, or raise WrongAnswerError."""
        form, expected_form = (answer["dtype"], answer["shape"]), (dtype, list(expected.shape))
        if form != expected_form:
            raise WrongAnswerError(f"the result is {form}, not {expected_form}")
        return expect_within(self.relative_error(self.fetch(answer), expected), tolerance)

    def keep_only(self, wanted: Collection[Input]) -> None:
        self._drop(self._resident.keys() - wanted)
        self._library.release()

    def _drop(self, arrays: Collection[Input]) -> None:
        for array in arrays:
            del self._resident[array]
            self._downloaded.pop(array, None)
            self._client.request("DELETE", f"/v1/arrays/{array.name}")
