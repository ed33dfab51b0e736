#!/usr/bin/env bash
# A naive matrix product, a tiled one at three tile sizes, and the built-in one.
# shellcheck source-path=SCRIPTDIR
source "$(dirname "$0")/common.sh"

register matmul
job '{"op": "random", "shape": [2000, 2000], "dtype": "float32", "seed": 1, "out": "A"}' >/dev/null
job '{"op": "random", "shape": [2000, 2000], "dtype": "float32", "seed": 2, "out": "B"}' >/dev/null

launch='"op": "launch", "kernel": "matmul", "threads": [2000, 2000], "block": [16, 16],
  "args": ["A", "B", {"out": "C", "like": "A"}, 2000],
  "expect": {"C": "A @ B"}, "verify": {"rtol": 1e-4}, "repeat": 5'

naive=$(job '{'"$launch"', "entry": "naive"}')
check "$naive" '.verify.ok'
show "$naive" '"naive: \(.timings.kernel_ms | rounded) ms"'

tiled=$(job '{'"$launch"', "entry": "tiled", "sweep": [
  {"defines": {"TILE": 8}, "block": [8, 8]},
  {"defines": {"TILE": 16}, "block": [16, 16]},
  {"defines": {"TILE": 32}, "block": [32, 32]}
]}')
check "$tiled" 'all(.sweep[]; .verify.ok)'
show "$tiled" '(.sweep[] | "tiles of \(.defines.TILE): \(.kernel_ms | rounded) ms"),
    "the best tile is \(.sweep[.best].defines.TILE)"'

built_in=$(job '{"op": "matmul", "a": "A", "b": "B", "out": "C", "repeat": 5}')
show "$built_in" '"built-in: \(.timings.kernel_ms | rounded) ms"'
show "[$naive, $tiled, $built_in]" '"speed-up over naive: " +
    "tiled \(.[0].timings.kernel_ms / (.[1] | .sweep[.best].kernel_ms) | rounded), " +
    "built-in \(.[0].timings.kernel_ms / .[2].timings.kernel_ms | rounded)"'
