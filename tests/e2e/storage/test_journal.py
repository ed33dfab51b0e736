"""With a data folder, a job that was answered with 202 outlasts the daemon."""

import json
import resource
import sqlite3
from contextlib import closing, contextmanager
from pathlib import Path

import pytest
from harness.access import Bearer, issue_token
from harness.client import ENDLESS
from harness.daemon import PATIENCE_S, eventually
from harness.storage import Site, put, save, states, try_restore, try_save

pytestmark = pytest.mark.threads

ADD = {"op": "add", "a": [1, 2], "b": [3, 4]}


@pytest.fixture
def site(site):
    site.start()
    return site


def run_deferred(client, **job):
    return client.wait(client.post(job, "?wait=0").ok(202)["id"])


def listed(client, query=""):
    return [job["id"] for job in client.get(f"/v1/jobs{query}")["jobs"]]


def is_forgotten(client, job_id):
    return client.request("GET", f"/v1/jobs/{job_id}").status == 404


def test_an_ending_that_was_shown_is_the_same_after_a_crash(site):
    client = site.client
    jobs = [
        run_deferred(client, **ADD, label="'); DROP TABLE jobs; -- \"é\n"),
        run_deferred(client, op="random", shape=[3], dtype="float32", seed=2**64 - 1),
        run_deferred(client, **{**ENDLESS, "timeout_ms": 1, "out": "never"}),
        client.cancel(client.start_endless()),
    ]
    resident = run_deferred(client, **ADD, out="x")
    briefs = client.get("/v1/jobs")["jobs"]
    assert "outputs_lost" not in resident

    client = site.crash_and_start()
    assert [client.job(job["id"]) for job in jobs] == jobs
    assert client.cancel(resident["id"]) == {**resident, "outputs_lost": True}
    assert client.get("/v1/jobs")["jobs"] == [{**briefs[0], "outputs_lost": True}, *briefs[1:]]
    assert is_forgotten(site.connect("other"), resident["id"])
    assert is_forgotten(client, "0" * 16 + resident["id"][16:])
    assert site.journal.stat().st_mode & 0o077 == 0


@pytest.mark.parametrize("is_crash", [True, False])
def test_unfinished_jobs_are_interrupted(site, is_crash):
    client = site.client
    ids = [client.start_endless(label="long"), client.post(ADD, "?wait=0.01").ok(202)["id"]]
    assert client.jobs("interrupted") == []
    site.crash() if is_crash else site.daemon.stop()

    client = site.start()
    for job in map(client.job, ids):
        assert (job["status"], job["error"]["code"]) == ("interrupted", "unavailable")
        assert "result" not in job and "outputs_lost" not in job
    assert client.job(ids[0])["label"] == "long"
    assert client.jobs("interrupted") == ids[::-1]
    assert client.jobs("queued") == client.jobs("running") == []


def test_keys_and_after_reach_across_a_restart(site):
    client = site.client
    done = client.wait(client.post_once("done", ADD, 0).ok(202)["id"])
    waited = client.post_once("waited", ADD).ok()["id"]
    cut = client.post_once("cut", ENDLESS, 0).ok(202)["id"]

    client = site.crash_and_start()
    assert client.post_once("done", ADD).ok() == done
    client.post_once("done", ENDLESS).error("conflict")
    reply = client.post_once("cut", ENDLESS, 0)
    reply.error("unavailable")
    assert (reply.json["id"], reply.json["status"]) == (cut, "interrupted")
    assert client.post_once("waited", ADD).ok()["id"] != waited
    assert site.connect("other").post_once("done", ADD).ok()["id"] != done["id"]

    assert client.inline(**ADD, after=done["id"]) == [4, 6]
    for job_id in (cut, waited):
        reply = client.post({**ADD, "after": [done["id"], job_id], "out": "x"})
        reply.error("dependency_failed" if job_id == cut else "not_found")
    assert client.names() == []


def test_a_monitor_is_shown_no_data_from_the_journal(launcher, tmp_path):
    tokens = tmp_path / "tokens"
    user, monitor = issue_token(tokens, "lab"), issue_token(tokens, "lab", "monitor")
    site = Site(launcher, tmp_path / "data")
    site.start(tokens=tokens)
    with closing(Bearer(site.daemon.address, user)) as client:
        job_id = run_deferred(client, op="add", a=987654320, b=1, out="x")["id"]
    site.crash_and_start(tokens=tokens)
    for token in (user, monitor):
        with closing(Bearer(site.daemon.address, token)) as client:
            for job in (client.job(job_id), *client.get("/v1/jobs")["jobs"]):
                assert (job["result"]["name"], job["outputs_lost"]) == ("x", True)
                assert ("987654321" in json.dumps(job)) == (token == user)


def test_pages_run_on_through_earlier_runs(site):
    kept = []
    for _ in range(2):
        kept += [run_deferred(site.client, **ADD)["id"] for _ in range(3)]
        foreign = run_deferred(site.connect("other"), **ADD)["id"]
        unkept = [site.client.run(**ADD)["id"] for _ in range(3)][-1]
        site.crash_and_start()
    client = site.client
    new = [job["id"] for _ in range(2) for job in (client.run(**ADD), run_deferred(client, **ADD))]

    pages = [client.get("/v1/jobs?limit=3")]
    while pages[-1]["next"]:
        pages.append(client.get(f"/v1/jobs?limit=3&before={pages[-1]['next']}"))
    assert [job["id"] for page in pages for job in page["jobs"]] == (kept + new)[::-1]
    assert [len(page["jobs"]) for page in pages] == [3, 3, 3, 1]
    assert listed(client, f"?before={unkept}") == kept[::-1]
    assert listed(site.connect("*"), f"?limit=2&before={new[0]}") == [foreign, kept[-1]]
    client.request("GET", "/v1/jobs?before=nonsense").error("invalid_request")


def test_history_is_bounded_by_count_and_spares_the_unfinished(launcher, tmp_path):
    site = Site(launcher, tmp_path)
    site.start(history_jobs=4)
    unfinished = site.connect("other").start_endless()
    ids = [run_deferred(site.client, **ADD)["id"] for _ in range(7)]
    assert listed(site.client) == ids[:2:-1]
    assert listed(site.crash_and_start(history_jobs=4)) == ids[:3:-1]
    assert site.connect("other").job(unfinished)["status"] == "interrupted"


def test_history_is_bounded_by_bytes(launcher, tmp_path):
    """In memory each result takes 80 kB, and as text 20 kB."""
    site = Site(launcher, tmp_path)
    site.start(history_bytes="100K")
    big = {"op": "fill", "shape": [10_000], "value": 7}
    ids = [run_deferred(site.client, **big)["id"] for _ in range(6)]
    assert listed(site.client) == ids[:1:-1]
    job = site.client.job(ids[2])
    assert job["result"]["data"] == [7] * 10_000


def test_history_is_bounded_by_age(launcher, tmp_path):
    site = Site(launcher, tmp_path)
    site.start(history_seconds=0.2)
    job_id = site.client.post_once("k", ADD, 0).ok(202)["id"]
    eventually(lambda: is_forgotten(site.client, job_id), "the job to be forgotten")
    assert site.client.post_once("k", ADD).ok()["id"] != job_id


def test_a_deleted_workspace_leaves_no_result_to_its_next_holder(site):
    client, other = site.client, site.connect("other")
    old = client.wait(client.post_once("k", ADD, 0).ok(202)["id"])["id"]
    kept = run_deferred(other, **ADD)
    client = site.restart()
    new = [run_deferred(client, **ADD)["id"], client.run(**ADD)["id"]]
    assert client.get("/v1/profile")["jobs"] == 2

    assert client.request("DELETE", "/v1/workspaces/lab").status == 204
    assert all(is_forgotten(client, job_id) for job_id in (old, *new))
    assert client.get("/v1/profile")["jobs"] == 0
    client = site.crash_and_start()
    assert listed(client) == []
    assert client.post_once("k", ADD).ok()["id"] != old
    assert site.connect("other").job(kept["id"]) == kept


def test_a_workspace_with_many_jobs_is_forgotten_whole(site):
    for number in range(2000):
        site.client.post_once(f"k{number}", {**ADD, "out": "x"}).ok()
    site.connect("other").post_once("k", {**ADD, "out": "x"}).ok()
    assert site.client.request("DELETE", "/v1/workspaces/lab").status == 204
    site.daemon.stop()
    with closing(sqlite3.connect(site.journal)) as database:
        for table in ["jobs", "keys", "shares"]:
            assert database.execute(f"SELECT workspace FROM {table}").fetchall() == [("other",)]


@contextmanager
def full_disk(site):
    """The journal's log can grow no further. The daemon's own is shorter, and goes on."""
    size = site.journal.with_name("journal.sqlite-wal").stat().st_size
    limits = resource.prlimit(site.daemon.pid, resource.RLIMIT_FSIZE)
    resource.prlimit(site.daemon.pid, resource.RLIMIT_FSIZE, (size, limits[1]))
    yield
    resource.prlimit(site.daemon.pid, resource.RLIMIT_FSIZE, limits)


def test_a_full_disk_refuses_only_those_who_will_not_wait(site):
    client, waiter, other = site.client, site.connect(), site.connect("other")
    blocker = client.start_endless()
    with full_disk(site):
        other.post_once("k", {**ADD, "out": "x"}, 0).error("storage_full")
        assert other.names() == []
        assert other.get("/status")["storage"]["journal_error"]
        assert b"gpujobd_journal_failing 1" in other.request("GET", "/metrics").body
        assert other.inline(**ADD) == [4, 6]
        waiter.send_job(ADD, "?wait=0.01")
        eventually(lambda: client.jobs("queued"), "the job to be accepted")
        assert not waiter.answered_within(0.2)
        cancelled = client.cancel(blocker)
        assert waiter.receive().ok()["result"]["data"] == [4, 6]

    other.wait(other.post_once("k", {**ADD, "out": "x"}, 0).ok(202)["id"])
    assert other.values("x") == [4, 6]
    for news in ("the journal cannot commit", "the journal can commit again"):
        eventually(lambda news=news: news in site.daemon.log, news)
    assert other.get("/status")["storage"]["journal_error"] is None
    assert site.crash_and_start().job(blocker) == cancelled


def test_a_keyed_jobs_arrays_reach_the_disk_no_sooner_than_its_key(site):
    client, job = site.client, {**ADD, "out": "x"}
    with full_disk(site):
        first = client.post_once("k", job).ok()
        assert "journal" in try_save(client, "x").error("storage_full")["message"]
    try_save(client, "x").ok()
    assert site.crash_and_start().post_once("k", job).ok() == first


@contextmanager
def locked_journal(site):
    with closing(sqlite3.connect(site.journal, timeout=PATIENCE_S)) as second_writer:
        second_writer.execute("BEGIN IMMEDIATE")
        yield


def double(name):
    return {"op": "scale", "a": name, "k": 2, "out": name}


def test_a_stop_keeps_keys_and_arrays_though_the_journal_cannot_commit(site):
    client, names = site.client, ["old", "new"]
    for name in names:
        put(client, name, [1])
    save(client, "old")
    with locked_journal(site):
        first = [client.post_once(name, double(name)).ok() for name in names]
        site.daemon.stop()

    for start in (site.start, site.crash_and_start):
        client = start()
        assert [client.post_once(name, double(name)).ok() for name in names] == first
        assert [client.values(name) for name in names] == [[2], [2]]
    assert not list(site.folder.glob("journal-spare*"))


def test_a_stop_that_can_keep_no_key_saves_no_array_that_needs_one(site):
    put(site.client, "x", [1])
    save(site.client, "x")
    put(site.connect("other"), "x", [1])
    spare = site.journal.with_name("journal-spare.sqlite")
    spare.mkdir()
    with locked_journal(site):
        site.client.post_once("k", double("x")).ok()
        site.daemon.process.terminate()
        assert site.daemon.wait_for_exit() == 1
    spare.rmdir()
    site.start()
    assert states(site.connect("other")) == {"x": "ready"}
    assert states(site.client) == {"x": "outdated"}
    try_restore(site.client, "x").ok()
    assert site.client.values("x") == [1]


def test_a_key_is_lost_only_with_all_that_its_job_did(site):
    """So the retry runs, on a save from before the job."""
    put(site.client, "x", [1])
    save(site.client, "x")
    with locked_journal(site):
        site.client.post_once("k", double("x")).ok()
        site.crash()
    client = site.start()
    client.post_once("k", double("x")).error("outdated")
    try_restore(client, "x").ok()
    assert client.values("x") == [1]
    client.post_once("k", double("x")).ok()
    assert client.values("x") == [2]


def test_one_saved_output_keeps_the_key_when_another_is_restored(site):
    job = {"steps": [double("x"), double("y")]}
    for name in "xy":
        put(site.client, name, [1])
        save(site.client, name)
    first = site.client.post_once("k", job).ok()
    save(site.client, "y")
    client = site.crash_and_start()
    try_restore(client, "x").ok()
    assert client.post_once("k", job).ok() == {**first, "outputs_lost": True}
    assert (client.values("x"), client.values("y")) == ([1], [2])


def test_a_snapshot_reaches_the_disk_no_sooner_than_its_key(site):
    put(site.client, "x", [0])
    step = {"op": "eval", "expr": "x + 1 + 0 * x[iteration // 5]", "out": "x"}
    job = {"steps": [step], "iterations": 9, "publish_every": 2}
    first = site.client.post_once("k", job).json
    assert (first["status"], first["iterations_published"]) == ("failed", 4)
    save(site.client, "x")
    client = site.crash_and_start()
    assert client.post_once("k", job).json == first
    assert client.values("x") == [4]


@pytest.mark.parametrize("is_crash", [True, False])
def test_the_daemon_starts_on_a_full_disk(site, launcher, is_crash):
    job = run_deferred(site.client, **ADD)
    site.crash() if is_crash else site.daemon.stop()
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (8192, limits[1]))
    try:
        site.daemon = launcher.spawn(data_dir=site.folder)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    site.daemon.wait_until_listening()
    assert "no room for the journal's index" in site.daemon.log
    client = site.connect()
    assert client.job(job["id"]) == job
    client.post(ADD, "?wait=0").error("storage_full")

    resource.prlimit(site.daemon.pid, resource.RLIMIT_FSIZE, limits)
    new = run_deferred(client, **ADD)
    client = site.crash_and_start()
    assert [client.job(each["id"]) for each in (job, new)] == [job, new]


def test_jobs_go_on_while_a_commit_is_stuck(site):
    client, deferrer = site.client, site.connect("other")
    with locked_journal(site):
        deferrer.send_job({**ADD, "out": "x"}, "?wait=0")
        assert client.inline(**ADD) == [4, 6]
        assert "locked" in deferrer.receive().error("storage_full")["message"]
    assert deferrer.names() == []


def overwrite_header(contents):
    return b"not a database, " + contents[16:]


def truncate(contents):
    return contents[: len(contents) // 2]


def change_a_result(contents):
    assert b"[4,6]" in contents
    return contents.replace(b"[4,6]", b"[4,7]")


@pytest.mark.parametrize("damage", [overwrite_header, truncate, change_a_result])
def test_a_damaged_journal_is_reported_and_set_aside(site, damage):
    old = run_deferred(site.client, **ADD)["id"]
    site.daemon.stop()
    damaged = damage(site.journal.read_bytes())
    site.journal.write_bytes(damaged)

    client = site.start()
    aside = min(site.journal.parent.glob("journal.sqlite.damaged-*"))
    assert aside.read_bytes() == damaged
    assert "the journal is damaged" in site.daemon.log and aside.name in site.daemon.log
    assert is_forgotten(client, old)
    new = run_deferred(client, **ADD)
    assert site.crash_and_start().job(new["id"]) == new


def test_a_journal_of_version_1_opens(launcher, tmp_path):
    site = Site(launcher, tmp_path)
    with closing(sqlite3.connect(site.journal)) as database:
        database.executescript((Path(__file__).parent / "released/journal-1.sql").read_text())
    client = site.start(history_seconds=1e10)
    cut, cancelled, resident, inline = client.get("/v1/jobs")["jobs"]
    assert (cut["status"], cut["label"]) == ("interrupted", "cut short")
    assert cancelled["status"] == "cancelled"
    assert (resident["result"]["data"], "outputs_lost" in resident) == (3, False)
    retried = client.post_once("first", {"op": "add", "a": [1, 2], "b": [3, 4]}).ok()
    assert (retried["id"], retried["result"]["data"]) == (inline["id"], [4, 6])
    new = run_deferred(client, **ADD, after=[inline["id"], resident["id"]])
    assert (new["status"], listed(client)[:2]) == ("succeeded", [new["id"], cut["id"]])


def test_a_newer_journal_is_left_alone(site, launcher):
    job = run_deferred(site.client, **ADD)
    site.daemon.stop()
    with closing(sqlite3.connect(site.journal)) as database:
        (text,) = database.execute("SELECT coalesce(whole, brief) FROM jobs").fetchone()
        assert json.loads(text) == job
        database.execute("PRAGMA user_version = 3")
    contents = site.journal.read_bytes()
    daemon = launcher.spawn(data_dir=site.journal.parent)
    assert daemon.wait_for_exit() == 1
    assert "newer gpujobd" in daemon.log
    assert site.journal.read_bytes() == contents
