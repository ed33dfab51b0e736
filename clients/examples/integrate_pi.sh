#!/usr/bin/env bash
# Pi from a grid-stride loop and atomicAdd. An output starts zeroed in every pass.
# shellcheck source-path=SCRIPTDIR
source "$(dirname "$0")/common.sh"

register integrate_pi
reply=$(job '{
  "op": "launch", "kernel": "integrate_pi", "grid": 1024, "block": 256,
  "args": [{"out": "total", "shape": []}, 1e9],
  "expect": {"total": "pi"}, "verify": {"rtol": 1e-10, "atol": 0}, "repeat": 3
}')
check "$reply" '.verify.ok'
show "$reply" '"\(.outputs.total.data) in \(.timings.kernel_ms | rounded) ms"'
