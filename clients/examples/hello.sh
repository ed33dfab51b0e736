#!/usr/bin/env bash
# Eight threads say hello. What a kernel prints comes back in the reply.
# shellcheck source-path=SCRIPTDIR
source "$(dirname "$0")/common.sh"

register hello
reply=$(job '{"op": "launch", "kernel": "hello", "grid": 2, "block": 4}')
check "$reply" '[.stdout | scan("Hello from thread . of block .")] | unique | length == 8'
show "$reply" '"\(.stdout)\(.timings.kernel_ms | rounded) ms"'
