"""Assemble bundle/ from a finished build/. `./dev bundle` runs this.

The bundle mirrors the repository's layout, so the tests find the daemon and the docs as usual.
"""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
BUNDLE = ROOT / "bundle"
LIBRARIES = BUNDLE / "lib"
COPIED = [
    "LICENSE",
    "README.md",
    "docs",
    "clients/examples",
    "clients/python",
    "tests/bench",
    "tests/e2e",
    "tests/python",
]
# The daemon starts these, and they are built only with the CUDA Toolkit.
CHILD_PROGRAMS = ["gpujobd-compiler", "gpujobd-runner"]
MIB = 1 << 20
SIZE_LIMIT_BYTES = 55 * MIB

# The C runtime has to match the host's loader, and CUDA its driver. OpenBLAS with its Fortran
# runtime takes 38 MiB, which the size limit has no room for.
# libcurl comes with the host's curl.
LEFT_TO_THE_HOST = re.compile(
    r"(ld-linux.*|lib(c|dl|m|mvec|pthread|resolv|rt|anl|gcc_s|stdc\+\+|openblas|curl"
    r"|cuda|cudart|cublas|cublasLt|nvrtc|nvidia-ml))\.so"
)


def output_of(*command: str | Path) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def unit_test_programs() -> set[Path]:
    """Ask CTest, since build/ may still hold the programs of tests that were deleted."""
    listing = json.loads(output_of("ctest", "--test-dir", ROOT / "build", "--show-only=json-v1"))
    programs = {Path(test["command"][0]).resolve() for test in listing["tests"]}
    return {program for program in programs if program.is_relative_to(ROOT / "build")}


def libraries_to_carry(program: Path) -> dict[str, Path]:
    """Map soname to file for all that `program` loads, except through a library of the host's."""
    locations = dict(re.findall(r"(\S+) => (/.*) \(0x", output_of("ldd", program)))
    libraries: dict[str, Path] = {}
    unread = [program]
    while unread:
        for soname in output_of("patchelf", "--print-needed", unread.pop()).split():
            if soname in libraries or LEFT_TO_THE_HOST.match(soname):
                continue
            if soname not in locations:
                sys.exit(f"{program} needs {soname}, which the loader does not find")
            libraries[soname] = Path(locations[soname])
            unread.append(libraries[soname])
    return libraries


def add_program(program: Path, *, serves_dependencies: bool = True) -> None:
    copy = BUNDLE / program.relative_to(ROOT)
    copy.parent.mkdir(parents=True, exist_ok=True)
    output_of("strip", "-o", copy, program)
    # Replacing a path overwrites its text, whose end a symbol may share: "...-pthread" and "read".
    output_of("patchelf", "--remove-rpath", copy)
    # DT_RPATH, unlike DT_RUNPATH, also serves the libraries' own dependencies and dlopen calls;
    # and unlike LD_LIBRARY_PATH it does not reach the host's Python or curl.
    # `run` fills lib/host with links to the host's CUDA libraries.
    folder = "$ORIGIN/" + os.path.relpath(LIBRARIES, copy.parent)
    kind = ["--force-rpath"] if serves_dependencies else []
    output_of("patchelf", *kind, "--set-rpath", f"{folder}:{folder}/host", copy)
    for soname, library in libraries_to_carry(program).items():
        if not (LIBRARIES / soname).exists():
            shutil.copyfile(library, LIBRARIES / soname)


def add_source(name: str) -> None:
    if (ROOT / name).is_dir():
        caches = shutil.ignore_patterns("__pycache__", ".*_cache")
        shutil.copytree(ROOT / name, BUNDLE / name, ignore=caches)
    else:
        shutil.copy(ROOT / name, BUNDLE / name)


def check_size() -> None:
    sizes = {path: path.lstat().st_blocks * 512 for path in BUNDLE.rglob("*")}
    total = sum(sizes.values())
    if total >= SIZE_LIMIT_BYTES:
        for path in sorted(sizes, key=sizes.__getitem__, reverse=True)[:10]:
            print(f"{sizes[path] / MIB:6.1f} MiB  {path.relative_to(ROOT)}", file=sys.stderr)
        sys.exit(f"bundle/ takes {total / MIB:.1f} MiB; the limit is {SIZE_LIMIT_BYTES // MIB}")
    print(f"bundle/ takes {total / MIB:.1f} MiB. Copy it to the GPU host and run bundle/run there.")


def main() -> None:
    if BUNDLE.exists():
        shutil.rmtree(BUNDLE)
    LIBRARIES.mkdir(parents=True)
    for program in [ROOT / "build/gpujobd", ROOT / "build/tests/bench/load", *unit_test_programs()]:
        add_program(program)
    # The host's libcurl must load the host's TLS libraries, and not the daemon's.
    add_program(ROOT / "build/gpujob", serves_dependencies=False)
    for name in CHILD_PROGRAMS:
        if (ROOT / "build" / name).exists():
            add_program(ROOT / "build" / name)
            # A unit test looks for them beside itself.
            (BUNDLE / "build/tests/unit" / name).symlink_to(f"../../{name}")
    for name in COPIED:
        add_source(name)
    shutil.copy(ROOT / "scripts/run_bundle.py", BUNDLE / "run")
    check_size()


if __name__ == "__main__":
    main()
