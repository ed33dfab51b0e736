"""`cmake --install`, and what `./dev package` made, away from the checkout."""

import os
import re
import shutil
from contextlib import closing

import pytest
from harness.daemon import BINARY, REPOSITORY
from programs import HAS_CUDA, Service, attempt, run

CHECK = REPOSITORY / "scripts/check_installation.sh"
# Mounts an empty folder over the checkout, for this command alone. A toolkit in it stays.
HIDE = """
cd "$0"
mount -t tmpfs none "$0"
if [ -d build-tools ]; then
    mkdir "$0/build-tools"
    mount --no-canonicalize --bind build-tools "$0/build-tools"
fi
cd /
exec "$@"
"""
HIDING = ["unshare", "--map-root-user", "--mount", "sh", "-ec", HIDE, REPOSITORY]


def package(pattern):
    (path,) = (BINARY.parent / "packages").glob(pattern)
    return path


def install(folder):
    run("cmake", "--install", BINARY.parent, "--prefix", folder / "first")
    return (folder / "first").rename(folder / "moved away")


def unpack_tarball(folder):
    run("tar", "--extract", "--strip-components=1", "--file", package("*.tar.gz"), cwd=folder)
    return folder


def unpack_deb(folder):
    run("dpkg-deb", "--extract", package("*.deb"), folder)
    return folder / "usr"


@pytest.fixture(scope="module")
def hiding():
    if attempt(*HIDING, "test", "!", "-e", CHECK).returncode != 0:
        assert not os.environ.get("CI"), "CI must be able to make a mount namespace"
        pytest.skip("cannot make a mount namespace")
    return HIDING


@pytest.mark.parametrize("method", [install, unpack_tarball, unpack_deb])
def test_it_runs_with_the_checkout_gone(method, hiding, tmp_path):
    prefix = method(tmp_path)
    variables = {"PATH": f"{prefix}/bin:/usr/bin:/bin"}
    report = run(*hiding, shutil.copy(CHECK, tmp_path), env=variables)
    assert "ok: a job" in report and ("ok: compiling a kernel" in report) == HAS_CUDA
    assert (prefix / "libexec/gpujobd/gpujobd-runner").exists() == HAS_CUDA
    assert (prefix / "lib/systemd/system/gpujobd@.service").exists()
    for program in ["gpujobd", "gpujob"]:
        assert run(*hiding, program, "--version", env=variables).startswith(program)
        assert f".TH {program.upper()} 1" in (prefix / f"share/man/man1/{program}.1").read_text()


@pytest.mark.skipif(not HAS_CUDA, reason="built without the CUDA Toolkit")
def test_it_finds_a_toolkit_that_the_loader_does_not_know(hiding, tmp_path):
    variables = {"PATH": f"{unpack_tarball(tmp_path)}/bin:/usr/bin:/bin", "LD_LIBRARY_PATH": ""}
    no_cache = ["sh", "-ec", 'mount --bind /dev/null /etc/ld.so.cache; exec "$0"']
    report = run(*hiding, *no_cache, shutil.copy(CHECK, tmp_path), env=variables)
    assert "ok: loading libcusolver" in report and "ok: compiling a kernel" in report


def test_the_installed_daemon_runs_the_readmes_jobs(hiding, tmp_path):
    command = [*hiding, unpack_tarball(tmp_path) / "bin/gpujobd", "--listen", "127.0.0.1:0"]
    example = re.search(r"^J=.*?(?=```)", (REPOSITORY / "README.md").read_text(), re.S | re.M)[0]
    strict = "curl() { command curl --silent --fail-with-body --noproxy '*' \"$@\"; }\n"
    with closing(Service(tmp_path / "log", command, {"GPUJOBD_CACHE_DIR": ""})) as service:
        replies = run("bash", "-ec", strict + example.replace("localhost:8642", service.address))
        assert service.terminate() == 0
    assert replies.count('"status":"succeeded"') == example.count("curl $J") > 0
    assert "[[7,10],[15,22]]" in replies


@pytest.mark.skipif(not HAS_CUDA, reason="built without the CUDA Toolkit")
@pytest.mark.parametrize(
    ("program", "check"), [("compiler", "compiling a kernel"), ("runner", "the runner's libraries")]
)
def test_the_check_notices_a_missing_program(tmp_path, program, check):
    prefix = unpack_tarball(tmp_path)
    (prefix / f"libexec/gpujobd/gpujobd-{program}").unlink()
    result = attempt(CHECK, env={"PATH": f"{prefix}/bin:/usr/bin:/bin"})
    assert result.returncode == 1 and f"FAILED: {check}" in result.stderr


@pytest.mark.skipif(not HAS_CUDA, reason="built without the CUDA Toolkit")
@pytest.mark.parametrize("library", ["libcufft", "libcusolver"])
def test_the_check_notices_a_missing_library(tmp_path, library):
    prefix = unpack_tarball(tmp_path)
    daemon = prefix / "libexec/gpujobd/gpujobd"
    # The daemon now asks for a version that no host has.
    stem = f"{library}.so.".encode()
    daemon.write_bytes(daemon.read_bytes().replace(stem + b"1", stem + b"0"))
    result = attempt(CHECK, env={"PATH": f"{prefix}/bin:/usr/bin:/bin"})
    assert result.returncode == 1 and f"FAILED: loading {library}" in result.stderr


def test_the_deb_names_what_it_needs():
    needed = run("dpkg-deb", "--field", package("*.deb"), "Depends", "Recommends")
    names = ["libmicrohttpd", "libopenblas0", "libcurl"]
    names += (
        ["libseccomp2", "cuda-nvrtc-", "libcublas-", "libcufft-", "libcusolver-"]
        if HAS_CUDA
        else []
    )
    assert [name for name in names if name not in needed] == []
