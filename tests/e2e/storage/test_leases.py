"""A client's temporaries are made, renewed and freed together, and stay out of the lists."""

import json

import pytest
from harness.daemon import eventually


def write(client, query, *names):
    job = {"steps": [{"op": "eval", "expr": "1", "out": name} for name in names]}
    return client.request("POST", f"/v1/jobs?{query}", json.dumps(job).encode())


def deadline(client, name):
    return client.get(f"/v1/arrays/{name}").get("expires_at")


def test_a_job_frees_temporaries_and_gives_its_own_a_deadline(client):
    write(client, "ttl_s=100", "gpujob_tmp_a_1", "gpujob_tmp_a_2", "gpujob_tmp_ab_1", "w").ok()
    assert deadline(client, "gpujob_tmp_a_1") and not deadline(client, "w")
    for _ in range(2):
        write(client, "lease=a&free=1,9", "gpujob_tmp_a_3").ok()
    assert client.temporaries() == ["gpujob_tmp_a_2", "gpujob_tmp_a_3", "gpujob_tmp_ab_1"]
    assert client.names() == ["w"]
    assert client.get("/v1/arrays?limit=1")["next"] is None


def test_a_lease_is_renewed_and_ended_apart_from_others(client):
    write(client, "ttl_s=100", *(f"gpujob_tmp_{end}" for end in ("a_1", "a_2", "ab_1", "b_1"))).ok()
    first = deadline(client, "gpujob_tmp_a_1")
    assert client.request("PATCH", "/v1/leases/a?ttl_s=200&free=2").status == 204
    assert deadline(client, "gpujob_tmp_a_1") > deadline(client, "gpujob_tmp_ab_1") == first
    assert client.request("DELETE", "/v1/leases/a").status == 204
    assert client.temporaries() == ["gpujob_tmp_ab_1", "gpujob_tmp_b_1"]
    assert client.request("PATCH", "/v1/leases/b?ttl_s=0.001").status == 204
    eventually(lambda: client.temporaries() == ["gpujob_tmp_ab_1"], "the expiry")


@pytest.mark.parametrize(
    ("query", "field"),
    [
        ("free=1", "free"),
        ("lease=a&free=1,,2", "free"),
        ("lease=a&free=1-5", "free"),
        ("lease=a&free=../w", "free"),
        ("lease=a&free=" + "1" * 200, "free"),
        ("lease=a_1", "lease"),
        ("lease=", "lease"),
        ("ttl_s=0", "ttl_s"),
    ],
)
def test_a_bad_lease_refuses_the_job_and_frees_nothing(client, query, field):
    write(client, "", "gpujob_tmp_a_1").ok()
    reply = write(client, query, "w")
    assert reply.ok(400)["error"]["field"] == field
    assert (client.names(), client.temporaries()) == ([], ["gpujob_tmp_a_1"])
