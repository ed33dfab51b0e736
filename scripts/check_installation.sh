#!/usr/bin/env bash
# Checks the gpujobd on PATH: it runs a job and, if it was built with CUDA, finds its libraries and
# compiles a kernel that needs each family of the toolkit's headers. With a GPU it launches that too.
# Flags go to the daemon.
set -euo pipefail

folder=$(mktemp --directory)
daemon=

clean_up() {
    [[ ! $daemon ]] || { kill "$daemon" && wait "$daemon"; } || true
    rm --recursive --force "$folder"
}
trap clean_up EXIT

request() {
    curl --silent --show-error --noproxy '*' --max-time 120 --unix-socket "$folder/socket" \
        "http://localhost$1" "${@:2}"
}

# fail WHAT DETAIL...
fail() {
    printf '%s\n' "FAILED: $1" "${@:2}" >&2
    exit 1
}

# expect WHAT TEXT PATH [CURL_ARGUMENT...]
expect() {
    local reply
    reply=$(request "${@:3}" 2>&1) || true
    [[ $reply == *"$2"* ]] || fail "$1" "$reply" "$(<"$folder/log")"
    echo "ok: $1"
}

gpujobd --listen "unix:$folder/socket" --no-data-dir --cache-dir '' --max-compile-ms 100000 \
    "$@" 2>"$folder/log" &
daemon=$!
while kill -0 "$daemon" 2>/dev/null && ((SECONDS < 120)) && ! request /readyz &>/dev/null; do
    sleep 0.05
done

expect "a job" '"data":[5,7,9]' /v1/jobs --data '{"op":"add","a":[1,2,3],"b":[4,5,6]}'

program=$(readlink -f "$(command -v gpujobd)")
grep --quiet --fixed-strings libnvrtc "$program" || exit 0
# Only a launch would start the runner, and that needs a GPU.
if ! libraries=$(ldd "${program%/*}/gpujobd-runner" 2>&1) || [[ $libraries == *"not found"* ]]; then
    fail "the runner's libraries" "$libraries"
fi
echo "ok: the runner's libraries"

# Only a job on a GPU would load these. A preload looks in the same places, but only warns of a miss.
for library in libcufft libcusolver; do
    file=$(grep --text --only-matching --max-count=1 "$library\.so\.[0-9]\+" "$program")
    if ! errors=$(LD_BIND_NOW=1 LD_PRELOAD=$file "$program" --version 2>&1 >/dev/null) ||
        [[ $errors == *"$file"* ]]; then
        fail "loading $library" "$errors"
    fi
    echo "ok: loading $library"
done

expect "compiling a kernel" '"name":"squares"' /v1/kernels/check --upload-file - <<'END'
#include <cuda/std/limits>
#include <cuda_fp16.h>
#include <curand_kernel.h>
#include <mma.h>

__global__ void squares(int *y)
{
    __half x = __int2half_rn(threadIdx.x);
    y[threadIdx.x] = __half2int_rn(x * x);
}
END

[[ $(request /status) == *'"backend":"cuda"'* ]] || exit 0
expect "launching it" '[0,1,4,9]' /v1/jobs \
    --data '{"op":"launch","kernel":"check","grid":1,"block":4,"args":[{"out":"y","shape":[4]}]}'
