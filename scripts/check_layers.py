#!/usr/bin/env python3
"""Checks that every #include of the product points downwards. See docs/architecture.md."""

import re
import sys
from pathlib import Path

# Each folder is a layer, and rests on those beside it here. A subfolder that is not listed belongs
# to its parent.
LAYERS: dict[str, list[str]] = {
    "server/http": ["server"],
    "server": ["server/functions", "server/access"],
    "server/functions": ["server/dispatch"],
    "server/dispatch": ["server/journal", "server/monitoring", "server/uploads"],
    "server/access": ["gpu/array"],
    "server/journal": ["server/jobs", "server/storage"],
    "server/monitoring": ["server/jobs"],
    "server/uploads": ["server/storage"],
    "server/jobs": ["server/workspace"],
    "server/storage": ["server/workspace"],
    "server/workspace": ["api"],
    "clients/cli": ["api/formats"],
    "api": ["api/formats", "gpu/ops"],
    "api/formats": ["gpu/array"],
    "gpu/ops": ["gpu/plan"],
    "gpu/plan": ["gpu/expr", "gpu/passes", "gpu/exec"],
    "gpu/exec": ["gpu/cpu", "gpu/cuda", "gpu/runner"],
    "gpu/programs/compiler": ["gpu/runner"],
    "gpu/programs/runner": ["gpu/exec"],
    "gpu/expr": ["gpu/ir"],
    "gpu/passes": ["gpu/ir"],
    "gpu/cpu": ["gpu/ir"],
    "gpu/cuda": ["gpu/ir"],
    "gpu/runner": ["gpu/ir"],
    "gpu/ir": ["gpu/device"],
    "gpu/device": ["gpu/array"],
    "gpu/array": ["gpu/base"],
    "gpu/base": [],
}

# Headers, and the only files that may include them.
PRIVATE = {
    r"api/formats/codec\.h": r"api/formats/",
    r"gpu/cpu/(?!cpu\.h)": r"gpu/cpu/",
    r"gpu/cuda/(?!cuda\.h)": r"gpu/cuda/",
    r"gpu/ops/launch/binding\.h": r"gpu/ops/launch/",
    r"server/storage/(batch|file|item|parts)\.h": r"server/storage/",
    # The CUDA Toolkit's.
    r"<(cub|cuda|cufft|cupti|curand|cusolver|cusparse|nv|thrust)": r"gpu/(cuda|programs)/",
}


def layer_of(path: str) -> str | None:
    return next((str(folder) for folder in Path(path).parents if str(folder) in LAYERS), None)


def rests_on(upper: str, lower: str) -> bool:
    return upper == lower or any(rests_on(below, lower) for below in LAYERS[upper])


def fault(path: str, header: str) -> str | None:
    """What is wrong with an include, if anything. A system header keeps its brackets.

    >>> fault("server/http/jobs.c", "gpu/base/error.h"), fault("gpu/cuda/cuda.c", "<cuda.h>")
    (None, None)
    >>> fault("gpu/device/array.c", "gpu/ir/task.h")
    'the layer gpu/device does not rest on gpu/ir'
    >>> fault("gpu/runner/launch_task.c", "gpu/cuda/cuda.h")
    'the layer gpu/runner does not rest on gpu/cuda'
    >>> fault("gpu/exec/device.c", "<cuda_runtime_api.h>")
    'it is only for gpu/(cuda|programs)/'
    >>> fault("gpu/exec/device.c", "gpu/cuda/context.h")
    'it is only for gpu/cuda/'
    >>> fault("gpu/device/array.c", "../expr/task.h")
    'one of the two is in no layer; give paths from the root'
    """
    for headers, owners in PRIVATE.items():
        if re.match(headers, header) and not re.match(owners, path):
            return f"it is only for {owners}"
    if header.startswith("<"):
        return None
    upper, lower = layer_of(path), layer_of(header)
    if not upper or not lower or ".." in header:
        return "one of the two is in no layer; give paths from the root"
    if rests_on(upper, lower) or (path == "server/main.c" and lower == "server/http"):
        return None
    return f"the layer {upper} does not rest on {lower}"


def main(paths: list[str]) -> int:
    status = 0
    for path in paths:
        for number, line in enumerate(Path(path).read_text().splitlines(), 1):
            include = re.match(r'\s*#\s*include\s*(<.*?>|".*?")', line)
            if include and (reason := fault(path, include[1].strip('"'))):
                print(f"{path}:{number}: may not include {include[1]}: {reason}")
                status = 1
    return status


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
