"""What the end-to-end tests share: the daemon's process, an HTTP client and the NumPy oracle."""

import pytest

pytest.register_assert_rewrite(
    "harness.client", "harness.daemon", "harness.kernels", "harness.oracle"
)
