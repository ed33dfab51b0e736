"""Connecting, transfers, jobs in the background, errors and retries."""

import pickle
import re
import threading

import gpujob
import numpy as np
import pytest
from access.test_tls_and_cors import make_certificate
from gpujob import _transfer, _transport, errors
from harness.access import issue_token, log_entries
from harness.daemon import REPOSITORY, eventually
from support import Flaky, assert_same, serving

ENDLESS = {"expr": "sin(x)", "from": 0, "to": 1, "n": 1e15}


@pytest.mark.parametrize(
    "values",
    [
        np.float32(3),
        np.zeros((2, 0, 3), "int16"),
        np.arange(24, dtype=">i4").reshape(2, 3, 4).T[::2],
        np.broadcast_to([True, False], (3, 2)),
    ],
)
def test_any_layout_makes_the_round_trip(gpu, values):
    assert_same(gpu.put(values), values.astype(values.dtype.name))


def test_a_large_array_moves_in_parts_with_progress(gpu):
    values = np.arange(5_000_001)
    up, down = [], []
    x = gpu.put(values, progress=lambda *call: up.append(call))
    assert np.array_equal(x.numpy(progress=lambda *call: down.append(call)), values)
    for calls in (up, down):
        assert len(calls) == 3 and calls == sorted(calls)
        assert calls[-1] == (values.nbytes, values.nbytes)
    assert x.timings.total_ms > 0


def test_an_abandoned_upload_leaves_nothing(gpu, client):
    gpu._session.transport.upload_bytes = 100
    with pytest.raises(ZeroDivisionError):
        gpu.put(np.arange(1000), progress=lambda done, total: done / 0)
    assert not client.temporaries() and client.get("/v1/uploads")["uploads"] == []


def test_lost_replies_repeat_nothing(daemon, client, jobs, monkeypatch):
    for module in (_transfer, _transport):
        monkeypatch.setattr(module, "PART_BYTES", 300)
    monkeypatch.setattr(_transport, "FIRST_PAUSE_S", 0.001)
    with (
        serving(Flaky, target=daemon.address, seen=set()) as proxy,
        gpujob.connect(proxy.url + "/behind/proxy/", workspace=client.workspace) as gpu,
    ):
        assert_same(gpu.put(np.arange(100)) + 1, np.arange(1, 101))
        assert len(jobs()) == 1
        gpu.request("PUT", "/v1/arrays/count", [0], dtype="int8")
        gpu.request("POST", "/v1/jobs", {"op": "add", "a": "count", "b": 1, "out": "count"})
        assert client.values("count") == [1]
        del gpu.arrays["count"]


def test_times_may_be_numpys_numbers(daemon, client):
    times = {"timeout_s": np.float32(60), "temporary_ttl_s": np.float32(60)}
    with gpujob.connect(daemon.address, workspace=client.workspace, **times) as gpu:
        assert gpu.put([1, 2]).sum() == 3
        eventually(lambda: not client.temporaries(), "the lease's thread frees the upload")


def test_a_full_queue_is_waited_out(launcher):
    daemon = launcher.start(queue_limit=1)
    with gpujob.connect(daemon.address) as gpu, gpujob.connect(daemon.address, retries=0) as hasty:
        blocker = gpu.submit("integrate", **ENDLESS)
        with pytest.raises(errors.QueueFullError):
            hasty.arange(3)

        def unblock():
            def refusals():
                return [e for e in log_entries(daemon.log) if e.get("error") == "queue_full"]

            eventually(lambda: len(refusals()) > 1, "another refusal")
            blocker.cancel()

        thread = threading.Thread(target=unblock)
        thread.start()
        assert_same(gpu.arange(3), [0, 1, 2])
        thread.join()


def test_jobs_run_in_the_background(gpu):
    blocker = gpu.submit("integrate", **ENDLESS)
    doubled = gpu.put([1, 2]) * 2
    job = doubled.submit(label="double", verify=True)
    with pytest.raises(TimeoutError):
        job.result(timeout_s=0.01)
    assert (job.done(), job.report["status"], job.timings.kernel_ms) == (False, "queued", None)

    blocker.cancel()
    with pytest.raises(errors.CancelledError) as caught:
        blocker.result()
    assert caught.value.report["id"] == blocker.id
    assert job.result() is doubled and job.done()
    assert (doubled.report["label"], doubled.report["verify"]["ok"]) == ("double", True)
    assert_same(doubled, [2, 4])
    assert len((doubled + 1).compute(repeat=3).report["timings"]["passes_ms"]) == 3


def test_a_failed_job_raises_each_time_and_leaves_no_value(gpu):
    bad = gpu.put([1, 2])[gpu.put([5])]
    for _ in range(2):
        with pytest.raises(errors.ShapeMismatchError) as caught:
            bad.numpy()
        assert caught.value.report["status"] == "failed"
    with pytest.raises(errors.TimedOutError):
        gpu.request("POST", "/v1/jobs", {"op": "integrate", **ENDLESS, "timeout_ms": 1})
    with pytest.raises(errors.NotFoundError, match=r"^at column|^there is no") as caught:
        gpu.run("sum", a="absent")
    copy = pickle.loads(pickle.dumps(caught.value))
    assert (copy.code, copy.field, copy.report) == ("not_found", "a", None)


def test_a_late_error_names_the_line_that_recorded_the_operation(gpu):
    x, rows = gpu.put([1.0, np.nan]), gpu.put([5])
    program = """
picked = x[rows]
least = np.nanargmin(x[1:])
huge = x.sum() + np.zeros_like(x, shape=2**50)
job = gpu.submit("take", a=x, indices=rows)
def body(v):
    return v + x[v.argmax() + 9]
"""
    names = {"np": np, "gpu": gpu, "x": x, "rows": rows}
    exec(compile(program, "program.py", "exec"), names)
    for form, kind, line in [
        ("(x[[0]] + picked * 2).sum().item()", errors.ShapeMismatchError, 2),
        ("(picked + 1).submit().result()", errors.ShapeMismatchError, 2),
        ("print(least + 1)", errors.InvalidDataError, 3),
        ("huge.compute()", errors.OutOfMemoryError, 4),
        ("job.result()", errors.ShapeMismatchError, 5),
        ("gpu.loop(body, x, iterations=2)", errors.ShapeMismatchError, 7),
    ]:
        with pytest.raises(kind, match=rf"\(recorded at program\.py:{line}\)$"):
            eval(form, names)


def test_every_documented_error_has_a_class():
    manual = (REPOSITORY / "docs/api.md").read_text()
    codes = re.findall(r"`(\w+)`", " ".join(re.findall(r"^\| [45]\d\d \|(.*?)\|", manual, re.M)))
    assert len(codes) > 20
    for code in codes:
        error = errors._from_reply({"error": {"code": code, "message": ""}})
        assert type(error).code == code
    newer = errors._from_reply({"error": {"code": "newer", "message": "words"}})
    assert (type(newer), newer.code, str(newer)) == (gpujob.Error, "newer", "words")


def test_the_environment_names_the_workspace(daemon, monkeypatch):
    monkeypatch.setenv("GPUJOB_WORKSPACE", "inherited")
    for given, expected in [(None, "inherited"), ("given", "given")]:
        with gpujob.connect(daemon.address, workspace=given) as gpu:
            assert gpu.arange(3).report["workspace"] == expected
    with pytest.raises(ValueError, match="name of a workspace"):
        gpujob.connect(workspace="two\nlines")


def test_tls_and_tokens(launcher, tmp_path, monkeypatch):
    files = make_certificate(tmp_path / "tls")
    token = issue_token(tmp_path / "tokens", "alice")
    monkeypatch.setenv(
        "GPUJOB_URL", "https://" + launcher.start(tokens=tmp_path / "tokens", **files).address
    )
    with gpujob.connect(ca_file=files["tls_cert"]) as gpu, pytest.raises(errors.UnauthorizedError):
        gpu.arange(3)
    monkeypatch.setenv("GPUJOB_TOKEN", token + "\n")
    with gpujob.connect(ca_file=files["tls_cert"]) as gpu:
        assert gpu.arange(3).report["workspace"] == "alice"
    # Retrying cannot help, and so many retries would outlast the test.
    with gpujob.connect(retries=1000) as gpu, pytest.raises(errors.UnreachableError, match="CERT"):
        gpu.arange(3)
    monkeypatch.setenv("GPUJOB_CA_FILE", str(files["tls_cert"]))
    with gpujob.connect() as gpu:
        assert gpu.arange(3).report["workspace"] == "alice"
    with pytest.raises(ValueError) as caught:
        gpujob.connect(token="top\nsecret")
    assert "secret" not in str(caught.value)


def test_a_unix_socket_and_a_daemon_that_has_gone(launcher, tmp_path_factory):
    url = f"unix:{tmp_path_factory.mktemp('s')}/s"
    daemon = launcher.start(listen=url)
    with gpujob.connect(url, retries=1) as gpu:
        x = gpu.put([1, 2])
        assert x.sum().item() == 3
        daemon.stop()
        with pytest.raises(errors.UnreachableError, match=url):
            x.numpy()
