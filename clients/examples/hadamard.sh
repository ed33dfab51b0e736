#!/usr/bin/env bash
# An elementwise product on a 2-D grid, with rows end to end and with padded rows.
# shellcheck source-path=SCRIPTDIR
source "$(dirname "$0")/common.sh"

register hadamard
job '{"op": "random", "shape": [3000, 4001], "dtype": "float32", "seed": 1, "out": "A"}' >/dev/null
job '{"op": "random", "shape": [3000, 4001], "dtype": "float32", "seed": 2, "out": "B"}' >/dev/null

# A shape is rows first, and a launch is columns first.
plain=$(job '{
  "op": "launch", "kernel": "hadamard", "entry": "plain", "threads": [4001, 3000], "block": [32, 8],
  "args": ["A", "B", {"out": "C", "like": "A"}, 3000, 4001],
  "expect": {"C": "A * B"}, "repeat": 10
}')
pitched=$(job '{
  "op": "launch", "kernel": "hadamard", "entry": "pitched",
  "threads": [4001, 3000], "block": [32, 8],
  "args": [{"in": "A", "pitched": true}, {"in": "B", "pitched": true},
           {"out": "C", "like": "A", "pitched": true}, {"pitch": "A"}, 3000, 4001],
  "expect": {"C": "A * B"}, "repeat": 10
}')
for reply in "$plain" "$pitched"; do
    check "$reply" '.verify.ok'
    show "$reply" '"\(.launch.entry): \(.timings.kernel_ms | rounded) ms"'
done
