#!/usr/bin/env bash
# Each block sums one row of 256 values in shared memory.
# shellcheck source-path=SCRIPTDIR
source "$(dirname "$0")/common.sh"

register block_sum
job '{"op": "random", "distribution": "integers", "high": 1e9, "shape": [65536, 256],
      "dtype": "int32", "seed": 1, "out": "values"}' >/dev/null

reply=$(job '{
  "op": "launch", "kernel": "block_sum", "grid": 65536, "block": 256, "shared_bytes": 2048,
  "args": ["values", {"out": "sums", "shape": [65536]}, 16777216],
  "expect": {"sums": "sum(values, axis=1)"}, "repeat": 10
}')
check "$reply" '.verify.ok'
show "$reply" '"\(.timings.kernel_ms | rounded) ms, \(.perf.gb_per_s | round) GB/s"'
