"""Subscripts that follow a counter, or an integer on the device."""

import numpy as np
import pytest
from harness.oracle import DTYPES, sample
from harness.programs import assert_holds, check, loop, program, refusal, run, upload

U = np.arange(12 * 5).reshape(12, 5)


@pytest.mark.parametrize(
    "subscript",
    [
        "k",
        "-1 - k",
        "k, 1:-1",
        "..., k % 5",
        "k, k // 2",
        "k:k + 3",
        "k + 3:k + 1:-1, None",
        "k - 11:k - 9, ::2",
        "2 * (k // 2):2 * (k // 2 + 1)",
        "k:k + 4:2, 4 - k % 3:5 - k % 3",
        "at + k",
        "at:at + 2, k % 2",
        "k:k + u.shape[0] - 8",
    ],
)
def test_both_sides(client, subscript):
    steps = [f"u[{subscript}] = u[{subscript}] * 2 + k", f"s = s * 3 + sum(u[{subscript}])"]
    check(
        client,
        program(*steps, setup=["s = 0"], iterations=9, counter="k"),
        u=U,
        at=np.array(2, "uint8"),
    )


@pytest.mark.parametrize("dtype", DTYPES)
def test_every_dtype_is_recorded(client, dtype):
    x = sample(dtype, 700)
    check(client, program("m[iteration] = x[699 - iteration]", iterations=700), x=x, m=x.copy())


def test_the_right_side_and_the_subscript_read_the_old_array(client):
    steps = ["v[k:k + 600] = v[k + 1:k + 601] + v[:600]", "v[v[0] % 5:v[0] % 5 + 300] = 7 + k"]
    check(client, program(*steps, iterations=4, counter="k"), v=np.arange(700))


def test_a_lone_job_can_write_at_an_integer_on_the_device(client):
    upload(client, {"u": U, "at": np.array(3)})
    client.run("eval", expr="0", out="u[at, 1:]")
    expected = U.copy()
    expected[3, 1:] = 0
    assert_holds(client, {"u": expected, "at": np.array(3)})


def test_recording_costs_only_what_is_written(client):
    history = np.zeros((200, 500), "int64")
    inner = loop("h[iteration, k] = iteration - k", iterations=3, counter="k")
    reply = check(client, program(inner, iterations=200), h=history)
    assert reply["perf"]["bytes"] < 3 * history.nbytes


@pytest.mark.parametrize(
    ("subscript", "count"),
    [
        ("k", 13),
        ("-k", 14),
        ("k:k + 3", 11),
        ("k - 4:k - 2", 3),
        ("5 - k:2 - k:-1", 4),
        ("huge:huge + 2", 2),
    ],
)
@pytest.mark.parametrize("form", ["u[{}] = 1", "y = u[{}]"])
def test_out_of_range_fails_the_job(client, subscript, count, form):
    arrays = {"u": U, "huge": np.array(2**64 - 3, "uint64")}
    upload(client, arrays)
    job = program(loop(form.format(subscript), iterations=count, counter="k"))
    assert client.post(job).error("shape_mismatch")["message"].startswith("steps[0].steps[0]: ")
    assert_holds(client, arrays)
    if count > 2:
        job["steps"][0]["iterations"] -= 1
        run(client, job)


@pytest.mark.parametrize(
    ("subscript", "code", "words"),
    [
        ("k:", "invalid_expression", "length must be known"),
        ("k:2 * k + 1", "invalid_expression", "length must be known"),
        ("1:k", "invalid_expression", "length must be known"),
        ("::k", "invalid_expression", "step"),
        ("k / 2:k / 2 + 1", "invalid_expression", "one integer"),
        ("k / 2", "dtype_mismatch", "integers"),
        ("k + 1:k", "shape_mismatch", "empty"),
        ("k:k + 13", "shape_mismatch", "its axis has 12"),
        ("k, k, k", "shape_mismatch", "3 indices"),
    ],
)
@pytest.mark.parametrize("form", ["u[{}] = 1", "y = u[{}]"])
def test_a_shape_that_is_not_fixed_is_refused(client, subscript, code, words, form):
    client.upload("u", U)
    job = program(form.format(subscript), iterations=2, counter="k")
    code = "invalid_request" if code == "invalid_expression" and form[0] == "u" else code
    assert words in refusal(client, code, job)["message"]


def test_sizes_are_bare_integers(client):
    client.upload("u", U.astype("int8"))
    expr = "u[0, :shape(u, -1) - 3] + size(u) + np.size(u, 0) * ndim(u) + shape(u)[1]"
    result = client.run("eval", expr=expr)["result"]
    assert (result["dtype"], result["data"]) == ("int8", [89, 90])
    client.refusal("invalid_expression", "eval", expr="size()")
    client.refusal("invalid_expression", "eval", expr="shape(u, 2)")


@pytest.mark.parametrize(
    ("subscript", "most"),
    [("k", 9), ("2*k + 1", 4), ("3 - 3*k", 5), ("-1 - k", 9), ("k:k+3", 7), ("6-k:8-k:2", 7)],
)
def test_a_subscript_is_checked_only_if_its_loop_can_take_it_out_of_range(client, subscript, most):
    def job(iterations):
        step = f"s = s + sum(x[{subscript}])"
        return program(step, setup=["s = 0"], counter="k", iterations=iterations)

    def kernels(iterations):
        return len(client.post(job(iterations), "?explain=1").ok()["kernels"])

    check(client, job(most), x=np.arange(9) ** 2)
    assert kernels(most) < kernels(most + 1)
    assert client.wait(client.post_unawaited(job(most + 1)))["error"]["code"] == "shape_mismatch"
