"""gpujob: its command line, jobs, tables, and ways to reach a daemon."""

import json
import re
import signal
import socket
import subprocess
import sys

import numpy as np
import pytest
from harness.access import issue_token, make_certificate
from harness.cli import COLUMNS, GPUJOB, Gpujob
from harness.client import ENDLESS
from harness.daemon import BINARY, REPOSITORY, eventually
from harness.kernels import needs_compiler

HOSTILE = "a\x1b]0;title\x07\x9b2J\r\n\u202eb\x7f é"
SPELLED = r"a\x1b]0;title\x07\u009b2J\x0d\n\u202eb\x7f é"
ADD = """__global__ void add(const float *a, float k, float *c, int n)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i == 0)
        printf("k is %g\\033[2J\\n", k);
    if (i < n)
        c[i] = a[i] + k * SCALE;
}
"""


def cells(table):
    return [re.split(r"  +", line.strip()) for line in table.splitlines()]


def without_own_escapes(screen):
    return re.sub(r"\x1b\[([0-9;]+m|[HJK])", "", screen)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["stats"], 'did you mean "status"'),
        (["status", "--wach"], 'did you mean "--watch"'),
        (["status", "--watch=1"], "--watch takes no value"),
        (["get"], "get needs NAME"),
        (["rm", ""], "empty"),
        (["ls", "x"], 'unexpected operand "x"'),
        (["eval", "-x"], "put -- before"),
        (["eval", "1", "--var", "k"], "is not NAME=VALUE"),
        (["eval", "1", "--var", "k=[1,"], "is not JSON"),
        (["eval", "1", "--repeat", "often"], '--repeat: "often" is not a number'),
        (["get", "x", "--connections", "17"], "from 1 to 16"),
        (["ls", "--url", "file:///x"], "URL must be"),
        (["ls", "-w", "a\r\nX-Other: b"], "control character"),
    ],
)
def test_a_wrong_command_line_is_explained(gpujob, words, message):
    done = gpujob(*words, "--json", status=2)
    error = json.loads(done.stdout)["error"]
    assert error["code"] == "usage" and message in error["message"] and message in done.stderr


def test_the_manuals_are_in_step_with_help(gpujob, tmp_path):
    folder = REPOSITORY / "docs/man"
    command = [sys.executable, folder / "generate.py", BINARY.parent, tmp_path]
    subprocess.run(command, check=True)
    for page in ("gpujob.1", "gpujobd.1"):
        fresh, kept = ((place / page).read_text() for place in (tmp_path, folder))
        assert fresh == kept, "after building, run docs/man/generate.py"
    manual = (REPOSITORY / "docs/cli.md").read_text()
    flags = re.compile(r"--[a-z][a-z-]*")
    page = (folder / "gpujob.1").read_text().replace("\\-", "-")
    assert set() < set(flags.findall(manual)) <= set(flags.findall(page))


def test_it_needs_neither_blas_nor_cuda():
    assert not re.search(rb"lib(openblas|cuda|cublas|nvrtc|gomp)\w*\.so", GPUJOB.read_bytes())


def test_an_integer_keeps_all_its_digits(gpujob):
    words = [f"--var=k=+0{10**23 + 1}", "--var=m=-007", "--var=z=-0"]
    assert gpujob("eval", "k - 10**23 + m + z", *words).stdout == "-6\n"


def test_eval_prints_the_value_alone_on_standard_output(gpujob, client):
    done = gpujob("eval", "k * sum(v)", "--var", "k=.1", "--var", "v=[1,2]", "--verify")
    assert done.stdout == f"{0.1 * 3}\n"
    assert "float64 []" in done.stderr and "verified: yes" in done.stderr
    done = gpujob("-q", "eval", "--var", "m=[[1.5,-20],[300,0.25]]", "--", "-m")
    assert (done.stdout, done.stderr) == ("[[  -1.5    20.0 ]\n [-300.0    -0.25]]\n", "")
    assert gpujob("-q", "eval", "k * z", "--var", "k=-2j", "--var", "z=1+.5j").stdout == "1-2j\n"
    assert gpujob("-q", "eval", "array([1 - 2j]) / 3").stdout == "[0.33333333-0.66666667j]\n"
    assert gpujob("eval", "v+1", "--var=v=[1,2]", "-oy").stdout == "y: int64 [2], 16 bytes\n"
    assert client.values("y") == [2, 3]


def test_integers_beyond_int64_keep_their_digits(gpujob):
    most = 2**64 - 1
    job = json.dumps({"op": "add", "a": [most, 1], "b": 0})
    assert gpujob("run", stdin=job).stdout == f"[{most} {1:20}]\n"
    assert gpujob.json("run", "--label=x", stdin=job)["result"]["data"] == [most, 1]
    assert gpujob("eval", "k", "--var", f"k={most}").stdout == f"{most}\n"


def test_a_program_runs_from_a_file_as_windows_saves_it(gpujob, tmp_path):
    program = {
        "setup": [{"op": "fill", "shape": [], "value": 1, "out": "u"}],
        "steps": [{"op": "eval", "expr": "u*2", "out": "u"}],
        "iterations": 10,
    }
    (tmp_path / "job.json").write_text(json.dumps(program) + "\r\n", encoding="utf-16")
    done = gpujob("run", "job.json", "--timeout-ms", "6e4")
    rows = cells(done.stdout)
    assert rows[2][:3] == ["steps[0]", "eval", "10"] and rows[-1] == ["1024"]
    assert "iterations 10" in done.stderr


def test_failures_have_their_exit_statuses(gpujob, client):
    assert gpujob("eval", "1 + * 2", status=1).stderr.endswith("  1 + * 2\n      ^\n")
    assert "line 2" in gpujob("run", stdin='{\n"op" 1}', status=1).stderr
    assert "standard input is empty" in gpujob("run", status=1).stderr
    assert "No such file" in gpujob("run", "absent.json", status=11).stderr
    assert gpujob.json("eval", "absent", status=5)["error"]["code"] == "not_found"
    brief = json.dumps({**ENDLESS, "timeout_ms": 1})
    assert gpujob.json("run", stdin=brief, status=7)["status"] == "timed_out"
    vast = json.dumps({"op": "fill", "shape": [1e13], "value": 0, "out": "x"})
    assert gpujob.json("run", stdin=vast, status=9)["error"]["code"] == "out_of_memory"
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        url = f"127.0.0.1:{deaf.getsockname()[1]}"
        assert f"cannot reach {url}" in gpujob("ls", "--url", url, status=3).stderr


def test_detached_jobs_are_listed_cancelled_and_awaited(gpujob):
    endless = gpujob("run", "-d", "--label", "long", stdin=json.dumps(ENDLESS)).stdout.strip()
    behind = gpujob.json("eval", "6*7", "--detach", "--idempotency-key", "once")["id"]
    assert [job["id"] for job in gpujob.json("jobs")["jobs"]] == [behind, endless]
    listed = gpujob("jobs", "-n", 1)
    assert cells(listed.stdout)[1][0:3:2] == [behind, "queued"]
    assert cells(listed.stdout)[0][-1] == "BEHIND" and cells(listed.stdout)[1][-1] == endless
    assert f"--before {behind}" in listed.stderr
    assert gpujob("cancel", endless).stdout == f"{endless}: cancelled\n"
    assert gpujob("wait", endless, "absent", behind, status=8).stdout == "42\n"
    assert gpujob.json("eval", "6*7", "--idempotency-key", "once")["id"] == behind
    assert cells(gpujob("jobs", "--status", "cancelled").stdout)[1][-2:] == ["cancelled", "long"]


def test_jobs_say_what_they_computed(gpujob, client):
    client.run("eval", expr="6 * 7", out="y")
    step = {"op": "eval", "expr": "y + 1", "out": "y"}
    client.post({"steps": [step] * 9, "iterations": 2}).ok()
    titles, loop, single = gpujob("jobs").stdout.splitlines()
    start = titles.index("COMPUTES")
    assert single[start:].startswith("y = 6 * 7  ")
    assert loop[start:].startswith("repeat 2 times: y = y + 1; y = y + 1; y = y +...  ")


def test_ctrl_c_cancels_a_job_but_not_one_that_is_only_awaited(gpujob, client, tmp_path):
    (tmp_path / "job.json").write_text(json.dumps(ENDLESS))
    blocker = client.start_endless()
    with gpujob.on_terminal("run", "job.json", "--label", "x" * 100) as terminal:
        terminal.await_text("queued for", times=2)
        assert terminal.press_ctrl_c() == -signal.SIGINT
    (cancelled,) = client.jobs("cancelled")
    assert f"job {cancelled}: cancelled" in terminal.screen
    frames = re.findall(r"\r([^\r]*)\x1b\[K", terminal.screen)
    assert max(map(len, frames)) < COLUMNS and frames[-1] == ""
    with gpujob.on_terminal("eval", "1") as terminal:
        terminal.await_text(f" behind {blocker}")
        terminal.press_ctrl_c()
    client.cancel(blocker)

    awaited = client.start_endless()
    with gpujob.on_terminal("wait", awaited) as terminal:
        terminal.await_text("%  running for")
        assert terminal.press_ctrl_c() == -signal.SIGINT
    assert client.job(awaited)["status"] == "running"


def test_sigterm_cancels_too_and_a_pipe_gets_no_progress(gpujob, client, tmp_path):
    (tmp_path / "job.json").write_text(json.dumps(ENDLESS))
    command = [GPUJOB, "run", tmp_path / "job.json", "--json"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(command, env=gpujob.environment, **pipes) as process:
        (job,) = eventually(lambda: client.jobs("running"), "the job to start")
        process.terminate()
        out, err = process.communicate()
    assert (process.returncode, json.loads(out)["id"], err) == (-signal.SIGTERM, job, b"")
    assert client.wait(job)["status"] == "cancelled"


def test_users_text_cannot_steer_a_terminal(gpujob, client):
    client.request("PUT", "/v1/arrays/t", b"a\x1b[2Jb,c\n1,2\n").ok(201)
    job = client.start_endless(label=HOSTILE)
    for words, expected in [
        (["jobs"], SPELLED),
        (["status"], SPELLED),
        (["jobs", "--json"], r"\u009b2J"),
        (["get", "t", "--format", "csv"], "1.0,2.0"),
        (["eval", HOSTILE], SPELLED),
        (["put", "x", HOSTILE], SPELLED),
        (["wait", job], SPELLED[:20]),
    ]:
        with gpujob.on_terminal(*words) as terminal:
            terminal.await_text(expected)
            terminal.press_ctrl_c() if words[0] == "wait" else terminal.finish()
        assert not re.search("[\x07\x1b\x7f-\x9f\u202e]", without_own_escapes(terminal.screen))
    assert gpujob.json("jobs")["jobs"][0]["label"] == HOSTILE
    gpujob.environment["LC_ALL"] = "C"
    assert gpujob("jobs").stdout.isascii()


def test_status_watches_until_ctrl_c(gpujob, client):
    client.upload("x", np.zeros(1024))
    assert gpujob.json("status")["instance_id"] == client.get("/status")["instance_id"]
    with gpujob.on_terminal("status", "--watch", "--interval-s", 0.02) as terminal:
        terminal.await_text(client.workspace)
        terminal.await_text(client.start_endless())
        assert terminal.press_ctrl_c() == -signal.SIGINT
    assert terminal.screen.count("\x1b[H\x1b[J") >= 2


def test_ls_and_rm(gpujob, client):
    client.upload("m", np.zeros((16, 32), "float32"))
    client.upload("long_name", np.zeros((), "int16"))
    assert gpujob("ls").stdout == (
        "NAME       DTYPE    SHAPE       SIZE  STATE\n"
        "long_name  int16    []       2 bytes  ready\n"
        "m          float32  [16,32]    2 KiB  ready\n"
    )
    assert gpujob.json("ls") == client.get("/v1/arrays")
    assert [client.workspace, "m"] in [row[:2] for row in cells(gpujob("ls", "-w", "*").stdout)]
    gpujob("rm", "m?x", "../arrays/m", status=1)
    gpujob("rm", "absent", "long_name", status=5)
    assert client.names() == ["m"]
    assert gpujob.json("rm", "m") == {"name": "m", "deleted": True}
    assert gpujob.json("rm", "-f", "m") == {"name": "m", "deleted": False}


def test_profile_has_a_table_of_kernels(gpujob, client):
    client.run("sum", a=np.ones(8), label="other")
    client.run("eval", expr="v*v", vars={"v": [1, 2]}, repeat=3, label="mine & more")
    assert gpujob.json("profile") == client.get("/v1/profile")
    rows = cells(gpujob("profile", "--label", "mine & more").stdout)
    assert [row[2] for row in rows if row[-1].endswith("v*v")] == ["3"]
    assert not any("sum" in row[-1] for row in rows)


def test_tls_with_a_private_ca_and_tokens(launcher, tmp_path):
    files, other = (make_certificate(tmp_path / name) for name in ("own", "other"))
    token = issue_token(tmp_path / "tokens", "alice")
    daemon = launcher.start(**files, tokens=tmp_path / "tokens")
    gpujob = Gpujob(f"https://{daemon.address}/", tmp_path, GPUJOB_CA_FILE=str(files["tls_cert"]))
    assert "GPUJOB_TOKEN" in gpujob("ls", status=4).stderr
    gpujob.environment["GPUJOB_TOKEN"] = token
    assert gpujob.json("eval", "1")["workspace"] == "alice"
    assert gpujob.json("ls", "-w", "bob", status=4)["error"]["code"] == "forbidden"
    assert "certificate" in gpujob("ls", "--ca-file", other["tls_cert"], status=3).stderr
    gpujob.environment["GPUJOB_TOKEN"] = "alice.wrong"
    (tmp_path / "mine").write_text(token + "\n")
    assert gpujob.json("ls", "--token-file", "mine") == {"arrays": [], "next": None}


def test_saving_over_a_unix_socket(launcher, tmp_path_factory):
    folder = tmp_path_factory.mktemp("u")
    daemon = launcher.start(listen=f"unix:{folder}/s", data_dir=folder / "data")
    gpujob = Gpujob(daemon.address, folder)
    gpujob("put", "x", stdin="[1,2]")
    assert gpujob.json("save", "x")["saved"] is True
    header, row = cells(gpujob("ls").stdout)
    assert row[header.index("SAVED")] == "yes"


@needs_compiler
def test_a_compile_error_is_shown_at_its_line(gpujob, tmp_path):
    (tmp_path / "add.cu").write_bytes(ADD.encode() + b"// Gr\xf6\xdfe\n")
    lines = gpujob("launch", "add.cu", "--threads", 4, status=6).stderr.splitlines()
    assert lines[0] == 'add.cu:7: error: identifier "SCALE" is undefined'
    assert lines[1] == "    7 |         c[i] = a[i] + k * SCALE;"


@needs_compiler
def test_launch_sends_the_headers_that_the_source_includes(gpujob, tmp_path):
    files = {
        "src/k.cu": '#include "util/a.h"\n/*\n#include "large.h"\n*/ // #include "large.h"\n'
        "__global__ void k(int *x) { *x = A; }",
        "src/util/a.h": '#pragma once\n#include "../../b.h"\n#define A B',
        "b.h": "#pragma once\n  # include <c.h>\n#define B C",
        "include/c.h": "#define C 1",
        "src/large.h": " " * 2**23,
    }
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    launch = ["launch", "src/k.cu", "--threads", 1]
    assert "<c.h> is not available" in gpujob.json(*launch, status=6)["error"]["message"]
    assert "k(int* x)" in gpujob.json(*launch, "-Iinclude", status=1)["error"]["message"]


@needs_compiler
def test_launch_arguments_reach_the_daemons_checks(gpujob, client, backend):
    client.upload("a", np.ones(4, "float32"))
    launch = ["launch", "-", "-DSCALE", "--grid", "1,1", "--block", 4, "a", "-.5"]
    wrong = gpujob.json(*launch, "out:c:shape=2,2:dtype=int8", 4, stdin=ADD, status=1)
    assert wrong["error"]["code"] == "dtype_mismatch" and "int8" in wrong["error"]["message"]
    if backend == "cpu":
        right = gpujob.json(*launch, "out:c:shape=2,2:pitched", 4, stdin=ADD, status=1)
        assert right["error"]["code"] == "needs_gpu"
        sliced = gpujob.json(*launch[:-2], "a[0:4]", 1, "inout:a[:]", 4, stdin=ADD, status=1)
        assert sliced["error"]["code"] == "needs_gpu"


@pytest.mark.gpu
def test_launch_prints_outputs_checks_and_sweeps(gpujob, lab, tmp_path):
    lab.upload("a", np.arange(4, dtype="float32"))
    (tmp_path / "add.cu").write_text(ADD)
    launch = ["launch", "add.cu", "-w", "lab", "--threads", 4, "a", 0.5, "out:c:like=a", 4]
    launch += ["--expect", "c=a+1"]
    done = gpujob(*launch, "-D", "SCALE=2")
    assert done.stdout == "k is 0.5\\x1b[2J\nc: float32 [4], 16 bytes\n[1.0 2.0 3.0 4.0]\n"
    assert "block [256,1,1]" in done.stderr and "verified: yes" in done.stderr
    assert "4 of its elements differ" in gpujob(*launch, "-DSCALE=3", status=10).stderr
    sweep = [f'--sweep={{"defines":{{"SCALE":{scale}}}}}' for scale in (2, 3)]
    header, right, wrong = cells(gpujob(*launch, "-DSCALE=2", *sweep).stdout)[-3:]
    assert header[-2:] == ["MATCHES", "BEST"]
    assert (right[2], right[-2:], wrong[-2:]) == ("SCALE=2", ["yes", "yes"], ["no", "-"])
