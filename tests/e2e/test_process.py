"""The daemon as a process: flags, environment, choice of backend, and shutdown."""

import os
import re
import resource
import signal
import subprocess

import pytest
from harness.client import ENDLESS
from harness.daemon import BINARY, REPOSITORY, eventually

NO_GPU = {"CUDA_VISIBLE_DEVICES": ""}
FLAGS = [
    *["listen", "backend", "device", "memory-limit", "queue-limit", "threads", "cache-dir"],
    *["no-auth", "help", "version"],
]


def complaint(daemon, *statuses):
    """The log of a daemon that would not start."""
    assert daemon.wait_for_exit() in statuses, daemon.log
    assert "listening on http" not in daemon.log
    return daemon.log


def test_help_names_every_flag(launcher):
    daemon = launcher.spawn(help=True)
    assert daemon.wait_for_exit() == 0
    assert [flag for flag in FLAGS if f"--{flag}" not in daemon.output] == []


def test_the_manual_names_only_flags_that_exist(launcher):
    daemon = launcher.spawn(help=True)
    assert daemon.wait_for_exit() == 0
    pages = ["api", "journal", "operations", "security", "storage"]
    manual = "".join((REPOSITORY / f"docs/{page}.md").read_text() for page in pages)
    told = set(re.findall(r"`(--[\w-]+)", manual))
    assert len(told) > 20
    assert told <= set(re.findall(r"^  (--[\w-]+)", daemon.output, re.MULTILINE))


@pytest.mark.parametrize(
    ("flag", "value", "expected"),
    [
        ("max-runners", 65, "an integer, from 1 to 64"),
        ("disk-reserve", "", "an integer, from 0 to 100"),
        ("drain-seconds", "nan", "a number, from 0 to 1e+10"),
        ("memory-limit", "31M", "at least 32M"),
    ],
)
def test_a_value_out_of_range_is_told_the_range(launcher, flag, value, expected):
    assert expected in complaint(launcher.spawn(**{flag: value}), 2)


def test_version(launcher, client):
    daemon = launcher.spawn(version=True)
    assert daemon.wait_for_exit() == 0
    assert client.get("/status")["version"] in daemon.output.split()


@pytest.mark.parametrize(
    ("flag", "value"),
    [
        ("frobnicate", True),
        ("backend", "abacus"),
        ("listen", "127.0.0.1:65536"),
        ("listen", "127.0.0.1:port"),
        ("memory-limit", "12X"),
        ("memory-limit", "-1G"),
        ("memory-limit", "99999999999999999G"),
        ("queue-limit", "0"),
        ("queue-limit", True),
        ("threads", "many"),
    ],
)
def test_a_bad_flag_is_named(launcher, flag, value):
    assert flag in complaint(launcher.spawn(**{flag: value}), 2)


def test_a_bad_variable_is_named(launcher):
    assert "GPUJOBD_QUEUE_LIMIT" in complaint(launcher.spawn({"GPUJOBD_QUEUE_LIMIT": "many"}), 2)


def test_the_environment_sets_flags_and_the_command_line_wins(launcher):
    environment = {
        "GPUJOBD_LISTEN": "127.0.0.1:0",
        "GPUJOBD_BACKEND": "cpu",
        "GPUJOBD_MEMORY_LIMIT": "2G",
        "GPUJOBD_THREADS": "3",
        "GPUJOBD_QUEUE_LIMIT": "5",
    }
    daemon = launcher.start(environment, listen=None, backend=None, queue_limit=7)
    assert daemon.port != 8642
    client = launcher.connect(daemon)
    status = client.get("/status")
    assert (status["backend"], status["backend_reason"]) == ("cpu", None)
    assert (status["memory"]["limit_bytes"], status["queue"]["limit"]) == (2**31, 7)
    assert client.get("/v1/device")["cpu_threads"] == 3


def test_a_port_is_not_shared(launcher, daemon):
    assert "in use" in complaint(launcher.spawn(listen=daemon.address), 1)


def test_listening_beyond_loopback_needs_consent(launcher):
    assert "--no-auth" in complaint(launcher.spawn(listen="0.0.0.0:0"), 1, 2)


def test_no_auth_lifts_the_host_check_and_keeps_the_origin_check(launcher):
    client = launcher.connect(launcher.start(no_auth=True))
    client.request("GET", "/status", None, {"Host": "gpu.invalid"}).ok()
    client.request("GET", "/status", None, {"Origin": "http://site.invalid"}).error("forbidden")


def test_a_unix_socket_serves_and_can_be_used_again(launcher, tmp_path_factory):
    address = f"unix:{tmp_path_factory.mktemp('unix') / 'socket'}"
    instances = set()
    for _ in range(2):
        daemon = launcher.start(listen=address)
        assert daemon.address == address
        client = launcher.connect(daemon)
        assert client.inline("add", a=1, b=2) == 3
        instances.add(client.get("/status")["instance_id"])
        daemon.stop()
    assert len(instances) == 2


def test_a_restart_can_take_the_same_port(launcher):
    first = launcher.start(backend="cpu")
    launcher.connect(first).get("/status")
    first.stop()
    second = launcher.start(backend="cpu", listen=first.address)
    assert launcher.connect(second).inline("add", a=1, b=2) == 3


def test_auto_says_why_it_chose_the_cpu_and_cuda_exits_for_that_reason(launcher):
    daemon = launcher.start(NO_GPU, backend=None)
    client = launcher.connect(daemon)
    reason = client.get("/status")["backend_reason"]
    assert reason and reason in daemon.log
    assert client.run("add", a=1, b=2)["backend"] == "cpu"
    assert reason in complaint(launcher.spawn(NO_GPU, backend="cuda"), 1)


def driver_that_answers(status, folder):
    """The environment for a stand-in driver, which has nothing but cuInit."""
    command = ["cc", "-shared", "-fPIC", "-o", folder / "libcuda.so.1", "-x", "c", "-"]
    subprocess.run(command, input=f"int cuInit() {{ return {status}; }}", text=True, check=True)
    return {"LD_LIBRARY_PATH": f"{folder}:{os.environ.get('LD_LIBRARY_PATH', folder)}"}


@pytest.mark.parametrize("status", [0, 803], ids=["working", "mismatched"])
def test_auto_does_not_pass_over_a_gpu_that_it_cannot_use(launcher, tmp_path, status):
    environment = driver_that_answers(status, tmp_path)
    log = complaint(launcher.spawn(environment, backend=None), 1)
    assert re.search("GPU cannot be used: .*(CUDA|driver).*--backend cpu", log), log
    assert launcher.connect(launcher.start(environment, backend="cpu")).inline("add", a=1, b=2) == 3


@pytest.mark.parametrize("status", [100, 34], ids=["no device", "stub library"])
def test_auto_takes_the_cpu_where_the_driver_has_no_gpu(launcher, tmp_path, status):
    daemon = launcher.start(driver_that_answers(status, tmp_path), backend=None)
    assert launcher.connect(daemon).get("/status")["backend"] == "cpu"


@pytest.mark.parametrize("device", [0, "MIG-a65afc88-50b5-5ccf-b0a8-f93b3247ae9e"])
def test_auto_never_takes_the_cpu_in_place_of_a_named_device(launcher, device):
    log = complaint(launcher.spawn(NO_GPU, backend=None, device=device), 1)
    assert re.search("CUDA|driver", log), log


@pytest.mark.gpu
def test_auto_takes_a_gpu_by_index_or_uuid(launcher, client):
    last = client.get("/v1/device")["devices"][-1]
    for device in (last["index"], last["uuid"]):
        status = launcher.connect(launcher.start(backend="auto", device=device)).get("/status")
        assert (status["backend"], status["backend_reason"]) == ("cuda", None)
        assert status["device"]["uuid"] == last["uuid"]


@pytest.mark.gpu
def test_a_device_that_is_not_there(launcher):
    assert "999" in complaint(launcher.spawn(device=999), 1)


@pytest.mark.parametrize("how", [signal.SIGTERM, signal.SIGINT], ids=lambda how: how.name)
def test_shutdown_answers_waiters_and_waits_for_no_client(launcher, how):
    daemon = launcher.start()
    idle, running, queued, uploader = (launcher.connect(daemon, "shared") for _ in range(4))
    uploader.send("PUT", "/v1/arrays/y", b"[1, 2", {"Content-Length": "100"})
    running.send_job({**ENDLESS, "out": "x"})
    eventually(lambda: idle.jobs("running"), "the first job to start")
    queued.send_job({"op": "add", "a": 1, "b": 2})
    eventually(lambda: idle.jobs("queued"), "the second job to be accepted")
    daemon.stop(how)
    for waiter in (running, queued):
        waiter.receive().error("unavailable")


@pytest.mark.parametrize("name", ["SIGSEGV", "SIGABRT", "SIGBUS", "SIGFPE", "SIGILL"])
def test_a_crash_logs_its_stack_and_dies_of_the_same_signal(launcher, name):
    daemon = launcher.start()
    resource.prlimit(daemon.pid, resource.RLIMIT_CORE, (0, 0))
    daemon.send_signal(signal.Signals[name])
    status = daemon.wait_for_exit()
    if re.search(rb"__[at]san_init", BINARY.read_bytes()):
        assert status != 0 and "crashed with" not in daemon.log
        assert name == "SIGABRT" or name == "SIGILL" or "Sanitizer" in daemon.log
        return
    assert status == -signal.Signals[name]
    _, heading, stack = daemon.log.partition(f"crashed with {name} in the thread gpujobd:\n")
    assert heading and "(main+0x" in stack, daemon.log
