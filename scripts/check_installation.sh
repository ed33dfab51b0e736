#!/usr/bin/env bash
# Checks the gpujobd on PATH: it runs a job and, if it was built with CUDA, compiles a kernel that
# needs each family of the toolkit's headers. With a GPU it launches that too. Flags go to the daemon.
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

# expect WHAT TEXT PATH [CURL_ARGUMENT...]
expect() {
    local reply
    reply=$(request "${@:3}" 2>&1) || true
    if [[ $reply != *"$2"* ]]; then
        printf '%s\n' "FAILED: $1" "$reply" "$(<"$folder/log")" >&2
        exit 1
    fi
    echo "ok: $1"
}

gpujobd --listen "unix:$folder/socket" --no-data-dir --cache-dir '' --max-compile-ms 100000 \
    "$@" 2>"$folder/log" &
daemon=$!
while kill -0 "$daemon" 2>/dev/null && ((SECONDS < 120)) && ! request /readyz &>/dev/null; do
    sleep 0.05
done

expect "a job" '"data":[5,7,9]' /v1/jobs --data '{"op":"add","a":[1,2,3],"b":[4,5,6]}'

grep --quiet --fixed-strings libnvrtc "$(command -v gpujobd)" || exit 0
# Only a launch would start the runner, and that needs a GPU.
runner=$(dirname "$(readlink -f "$(command -v gpujobd)")")/gpujobd-runner
if ! libraries=$(ldd "$runner" 2>&1) || [[ $libraries == *"not found"* ]]; then
    printf '%s\n' "FAILED: the runner's libraries" "$libraries" >&2
    exit 1
fi
echo "ok: the runner's libraries"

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
