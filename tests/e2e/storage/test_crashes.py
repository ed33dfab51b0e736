"""`kill -9` at random moments loses no job that got a 202, and passes off no old value."""

import collections
import http.client
import itertools
import os
import random
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import numpy as np
from harness.daemon import PATIENCE_S
from harness.storage import Site, save, states, try_restore

SEED = int(os.environ.get("GPUJOBD_TEST_SEED", "1"))
CRASHES = int(os.environ.get("GPUJOBD_TEST_CRASHES", "200"))
LENGTH = 50_000
BALLAST = b'{"name":"ballast","dtype":"uint8","shape":[14000000]}'
FLAGS = {"backend": "cpu", "memory_limit": "32M", "save_delay_ms": 1}


class Submitter:
    """Submits with wait=0, and waits for every third job."""

    def __init__(self, name):
        self.name = name
        self.numbers = itertools.count()
        self.acknowledged = {}
        self.shown = {}

    def work(self, client):
        number = next(self.numbers)
        job_id = self.post(client, number).ok(202)["id"]
        self.acknowledged[job_id] = number
        if number % 3 == 0:
            self.shown[job_id] = client.wait(job_id)

    def post(self, client, number):
        return client.post_once(f"{self.name} {number}", {"op": "add", "a": number, "b": 1}, 0)

    def check(self, client):
        """Returns the jobs' statuses."""
        statuses = {}
        for job_id, number in self.acknowledged.items():
            job = client.job(job_id)
            assert job == self.shown.get(job_id, job) == self.post(client, number).json
            assert job["status"] == "interrupted" or job["result"]["data"] == number + 1
            statuses[job_id] = job["status"]
        self.acknowledged.clear()
        return statuses


class Counter:
    """Counts up in some arrays, in every way that a name can change, and checks what comes back."""

    def __init__(self, names, length, seed):
        self.length = length
        self.choices = random.Random(seed)
        self.keys = (f"{names[0]} {number}" for number in itertools.count())
        self.acknowledged = dict.fromkeys(names, 0)
        self.begun = dict.fromkeys(names, 0)
        self.saved = dict.fromkeys(names, 0)
        self.last_keyed = None
        self.seen = collections.Counter()

    def start_saved(self, client, names):
        for name in names:
            client.upload(name, np.arange(self.length) + 1)
            save(client, name)
            self.saved[name] = self.acknowledged[name] = self.begun[name] = 1

    def work(self, client):
        name = self.choices.choice(list(self.begun))
        way = self.choices.choice(["upload", "job", "deferred", "keyed", "save"])
        if way == "save" and self.begun[name]:
            save(client, name)
            self.saved[name] = self.acknowledged[name]
            return
        value = self.begun[name] = self.begun[name] + 1
        job = {"op": "add", "a": name, "b": 1, "out": name}
        if way == "upload" or value == 1:
            client.upload(name, np.arange(self.length) + value)
        elif way == "deferred":
            job_id = client.post_unawaited(job)
            assert client.get(f"/v1/arrays/{name}/data?slice=0")["data"] == value, job_id
        elif way == "keyed":
            self.last_keyed = name, value, next(self.keys), job
            client.post_once(*self.last_keyed[2:]).ok()
        else:
            client.run(**job)
        self.acknowledged[name] = value
        description = client.get(f"/v1/arrays/{name}")
        self.saved[name] = value if description["saved"] else self.saved[name]
        self.seen["moved to disk"] += "stored" in states(client).values()

    def check(self, client):
        found = states(client)
        for name in self.begun:
            state = found.get(name, "absent")
            self.seen[state] += 1
            if state == "outdated":
                try_restore(client, name).ok()
            value = 0 if state == "absent" else self.read(client, name)
            least = self.saved if state in ("absent", "outdated") else self.acknowledged
            assert least[name] <= value <= self.begun[name], (name, state)
            if self.last_keyed and self.last_keyed[0] == name and value >= self.last_keyed[1]:
                client.post_once(*self.last_keyed[2:])
                assert self.read(client, name) == value, "a retry ran again"
            self.saved[name] = self.acknowledged[name] = self.begun[name] = value
        self.last_keyed = None
        return {}

    def read(self, client, name):
        values = client.download(name)
        assert np.array_equal(values, np.arange(self.length) + values[0])
        return int(values[0])


def work_until_killed(worker, client, under_way):
    try:
        worker.work(client)
    finally:
        under_way.wait(PATIENCE_S)
    with suppress(OSError, http.client.HTTPException):
        while True:
            worker.work(client)


def test_kills_at_random_moments_lose_nothing(launcher, tmp_path):
    moments = random.Random(SEED)
    workers = [Submitter("one"), Submitter("two")]
    counters = [Counter("xyz", LENGTH, SEED), Counter("abcde", 2**18 + 1, SEED + 1)]
    workers += counters
    statuses = {}
    site = Site(launcher, tmp_path)
    # What reaches the disk does not depend on the backend, and a GPU takes a second to start.
    site.start(**FLAGS)
    # Four large arrays outlive every kill, however little a slow daemon saves. With the ballast
    # they fill the device, so each start's first large write moves an array to the disk.
    counters[1].start_saved(site.client, "abcd")
    with ThreadPoolExecutor(len(workers)) as pool:
        for _ in range(CRASHES):
            site.client.request("POST", "/v1/uploads", BALLAST).ok(201)
            under_way = threading.Barrier(len(workers) + 1)
            runs = [pool.submit(work_until_killed, w, site.connect(), under_way) for w in workers]
            under_way.wait(PATIENCE_S)
            time.sleep(moments.uniform(0, 0.05))
            site.crash()
            for run in runs:
                run.result()
            client = site.start(**FLAGS)
            assert "damaged" not in site.daemon.log
            for worker in workers:
                statuses |= worker.check(client)

    listed, cursor = {}, ""
    while cursor is not None:
        page = client.get(f"/v1/jobs?limit=1000&before={cursor}")
        listed |= {job["id"]: job["status"] for job in page["jobs"]}
        cursor = page["next"]
    assert len(statuses) >= 2 * CRASHES
    seen = counters[0].seen + counters[1].seen
    assert all(seen[what] for what in ("ready", "outdated", "moved to disk")), seen
    assert listed.items() >= statuses.items()
