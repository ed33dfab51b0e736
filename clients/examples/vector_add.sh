#!/usr/bin/env bash
# One kernel on one thread, on one block, and on a thread for each element.
# shellcheck source-path=SCRIPTDIR
source "$(dirname "$0")/common.sh"

register vector_add
job '{"op": "random", "shape": [1048576], "dtype": "float32", "seed": 1, "out": "a"}' >/dev/null
job '{"op": "random", "shape": [1048576], "dtype": "float32", "seed": 2, "out": "b"}' >/dev/null

reply=$(job '{
  "op": "launch", "kernel": "vector_add", "grid": 1, "block": 256,
  "args": ["a", "b", {"out": "c", "like": "a"}, 1048576],
  "sweep": [{"block": 1}, {"block": 256}, {"grid": 4096}],
  "expect": {"c": "a + b"}, "repeat": 3
}')
check "$reply" 'all(.sweep[]; .verify.ok)'
# shellcheck disable=SC2016 # $serial is jq's.
show "$reply" '.sweep[0].kernel_ms as $serial | .sweep[] |
    "<<<\(.launch.grid[0]), \(.launch.block[0])>>>: \(.kernel_ms | rounded) ms, " +
    "speed-up \($serial / .kernel_ms | round)"'
