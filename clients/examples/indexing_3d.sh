#!/usr/bin/env bash
# A 3-D grid over an array of shape [z, y, x]. The blocks overhang it on every side.
# shellcheck source-path=SCRIPTDIR
source "$(dirname "$0")/common.sh"

register indexing_3d
reply=$(job '{
  "op": "launch", "kernel": "indexing_3d", "threads": [7, 5, 3], "block": [4, 2, 2],
  "args": [{"out": "cells", "shape": [3, 5, 7]}, [7, 5, 3]]
}')
check "$reply" '.outputs.cells.data ==
    [range(0; 300; 100) | [range(.; . + 50; 10) | [range(.; . + 7)]]]'
show "$reply" '(.outputs.cells.data[] | tojson),
    "grid \(.launch.grid), block \(.launch.block): \(.timings.kernel_ms | rounded) ms"'
