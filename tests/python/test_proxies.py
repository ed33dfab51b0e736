"""Forward proxies, and replies that are not the daemon's. tests/deploy has a real nginx."""

import base64
import http.client
import itertools
import select
import socket
import time
import traceback
from contextlib import closing
from types import SimpleNamespace

import gpujob
import gpujob.numpy
import numpy as np
import pytest
from gpujob import _transport, errors
from gpujob._pools import parse, proxy_for
from harness.access import make_certificate
from harness.launcher import Launcher
from support import Handler, assert_same, serving

HOST = "gpu.lab.test"


@pytest.fixture(autouse=True)
def every_host_is_loopback(monkeypatch):
    resolve = socket.getaddrinfo
    monkeypatch.setattr(socket, "getaddrinfo", lambda _, *rest: resolve("127.0.0.1", *rest))


class Forwarder(Handler):
    def answer(self, body):
        self.server.logins.append(self.headers["Proxy-Authorization"])
        self.reply(*self.ask_daemon("/" + self.path.split("/", 3)[3], body))

    def do_CONNECT(self):
        self.server.logins.append(self.headers["Proxy-Authorization"])
        self.send_response(200)
        self.end_headers()
        with socket.create_connection(self.server.target.split(":")) as far:
            other = {far: self.connection, self.connection: far}
            while piece := (source := select.select(other, [], [])[0][0]).recv(1 << 16):
                other[source].sendall(piece)


@pytest.fixture(scope="module")
def open_daemon(tmp_path_factory, default_flags):
    """It answers to any Host."""
    with closing(Launcher(tmp_path_factory, default_flags)) as launcher:
        yield launcher.start(no_auth=True)


@pytest.mark.parametrize(
    ("host", "settings", "is_used"),
    [
        (HOST, {"http_proxy": "{}"}, True),
        (HOST, {"ALL_PROXY": "{}"}, True),
        (HOST, {"HTTP_PROXY": "{}", "https_proxy": "{}"}, False),
        (HOST, {"http_proxy": "{}", "no_proxy": "other, .LAB.test"}, False),
        (HOST, {"http_proxy": "{}", "NO_PROXY": "*"}, False),
        (HOST, {"http_proxy": "{}", "no_proxy": "ab.test,192.0.2.0/24"}, True),
        ("localhost", {"http_proxy": "{}"}, False),
        ("127.0.0.1", {"http_proxy": "{}"}, False),
    ],
)
def test_the_environment_chooses_the_proxy(open_daemon, monkeypatch, host, settings, is_used):
    with serving(Forwarder, target=open_daemon.address, logins=[]) as proxy:
        for name, value in settings.items():
            monkeypatch.setenv(name, value.format(proxy.url.removeprefix("http://")))
        with gpujob.connect(f"{host}:{open_daemon.port}") as gpu:
            assert_same(gpu.put([1, 2]) * 2, [2, 4])
    assert bool(proxy.logins) == is_used


def test_no_proxy_may_name_a_network(monkeypatch):
    monkeypatch.setenv("http_proxy", "proxy:1")
    monkeypatch.setenv("no_proxy", "192.0.2.0/25,2001:db8::/32")
    hosts = ["192.0.2.7", "[2001:db8::1]", "192.0.2.200"]
    assert [proxy_for(parse(host)) is None for host in hosts] == [True, True, False]


def test_https_goes_through_a_tunnel_with_the_proxys_password(launcher, tmp_path, monkeypatch):
    files = make_certificate(tmp_path / "tls", f"DNS:{HOST}")
    daemon = launcher.start(no_auth=True, **files)
    with serving(Forwarder, target=daemon.address, logins=[]) as proxy:
        monkeypatch.setenv("HTTPS_PROXY", proxy.url.replace("//", "//ann:p%40ss@"))
        with gpujob.connect(f"https://{HOST}:{daemon.port}", ca_file=files["tls_cert"]) as gpu:
            assert_same(gpu.put([1, 2]) * 2, [2, 4])
        with (
            gpujob.connect(f"https://{HOST}:{daemon.port}", retries=1000) as gpu,
            pytest.raises(errors.UnreachableError, match="CERT"),
        ):
            gpu.arange(3)
    assert set(proxy.logins) == {"Basic " + base64.b64encode(b"ann:p@ss").decode()}


@pytest.mark.parametrize("proxy", ["socks5://ann:secret@proxy", "http://ann:secret@proxy:port"])
def test_a_proxy_that_cannot_be_used_is_refused_without_its_password(monkeypatch, proxy):
    monkeypatch.setenv("https_proxy", proxy)
    with pytest.raises(ValueError, match="https_proxy") as caught:
        gpujob.connect(f"https://{HOST}")
    assert "secret" not in "".join(traceback.format_exception(caught.value, limit=0))


class Gate(Handler):
    """Gives its own replies while it has any, and otherwise the daemon's."""

    def answer(self, body):
        self.reply(*next(self.server.replies, None) or self.ask_daemon(self.path, body))


@pytest.fixture
def gate(daemon):
    with serving(Gate, target=daemon.address, replies=iter([])) as gate:
        yield gate


@pytest.mark.parametrize(
    ("status", "kind", "content"),
    [
        (200, "text/html", b"<p>login"),  # as long as the array below
        (200, "application/json", b'{"login":"/sso"}'),
        (200, "application/json", b"{broken"),
        (200, "text/plain", b""),
        (401, "application/json", b'{"error":"sign in"}'),
        (404, "text/html", b"<p>nothing here"),
    ],
)
def test_a_reply_that_is_not_the_daemons_is_said_to_be(gate, client, status, kind, content):
    with gpujob.connect(gate.url, workspace=client.workspace, retries=1000) as gpu:
        x = gpu.put([1.0])
        gate.replies = itertools.repeat((status, {"Content-Type": kind}, content))
        calls = [x.numpy, x.sum().item, lambda: gpu.put([1]), lambda: list(gpu.arrays)]
        calls += [lambda: gpu.arrays.__delitem__("w"), lambda: gpu.arrays.expire("w", 1)]
        if kind == "text/html":
            calls.append(lambda: gpu.request("GET", "/v1/jobs"))
        for call in calls:
            with pytest.raises(errors.UnreachableError, match=f"{status}, and not as gpujobd does"):
                call()
        gate.replies = iter([])
        assert_same(x, [1.0])
        assert b"<html" in gpu.request("GET", "/")


class LastingGate(Gate):
    """Keeps its connections open, as the daemon does. A reply of bytes is sent as it is."""

    protocol_version = "HTTP/1.1"

    def answer(self, body):
        if raw := next(self.server.replies, None):
            self.wfile.write(raw)
            self.close_connection = raw.endswith(b"...")
            return
        status, headers, content = self.ask_daemon(self.path, body)
        self.send_response(status)
        for header in headers.items():
            self.send_header(*header)
        self.end_headers()
        self.wfile.write(content)


JSON_HEAD = b"HTTP/1.1 200 OK\r\nContent-Type: application/json\r\n"


@pytest.mark.parametrize(
    ("raw", "is_retried"),
    [
        (JSON_HEAD + b"Content-Length: 2\r\n\r\n{}", False),
        (JSON_HEAD + b"Content-Length: 2\r\n\r\n{\xff", False),
        (JSON_HEAD + b"Transfer-Encoding: chunked\r\n\r\n2\r\n{}\r\n0\r\n\r\n", False),
        (JSON_HEAD + b"Content-Length: 99\r\n\r\n...", True),
        (b"HTTP/1.1 503 Busy\r\nRetry-After: 0\r\nContent-Length: 0\r\n\r\n", True),
        (b"...", True),
    ],
)
def test_a_job_on_an_open_connection_meets_a_bad_reply(
    daemon, client, monkeypatch, raw, is_retried
):
    monkeypatch.setattr(_transport, "FIRST_PAUSE_S", 0.001)
    with (
        serving(LastingGate, target=daemon.address, replies=iter([])) as gate,
        gpujob.connect(gate.url, workspace=client.workspace) as gpu,
    ):
        x = gpu.put([1, 2])
        total = x.sum()
        gate.replies = iter([raw])
        if not is_retried:
            with pytest.raises(errors.UnreachableError, match="200, and not as gpujobd does"):
                total.item()
        assert total.item() == 3 and next(gate.replies, None) is None


def test_a_connection_that_was_closed_while_idle_costs_no_retry(daemon, client):
    class HangingUp(LastingGate):
        def answer(self, body):
            super().answer(body)
            self.close_connection = True

    with (
        serving(HangingUp, target=daemon.address, replies=iter([])) as gate,
        gpujob.connect(gate.url, workspace=client.workspace, retries=0),
    ):
        assert [gpujob.numpy.arange(n).sum().item() for n in (2, 3, 4)] == [1, 3, 6]


def test_the_daemons_usual_reply_is_known_by_sight(gpu, monkeypatch):
    x = gpu.put([1, 2])
    with monkeypatch.context() as patch:
        patch.delattr(http.client, "parse_headers")
        assert x.sum().item() == 3


def test_a_proxys_429_is_retried_after_its_pause_but_not_for_ever(gate, client, monkeypatch):
    pauses = []
    monkeypatch.setattr(
        _transport, "time", SimpleNamespace(monotonic=time.monotonic, sleep=pauses.append)
    )
    with gpujob.connect(gate.url, workspace=client.workspace, retries=2) as gpu:
        gate.replies = iter([(429, {"Retry-After": "7"}, b"slow down"), (429, {}, b"")])
        x = gpu.put([1, 2])
        assert 7 <= pauses[0] < 9 and pauses[1] < 1
        gate.replies = iter([(429, {}, b"")] * 3)
        with pytest.raises(errors.QueueFullError, match="429"):
            x.numpy()
        assert_same(x, np.array([1, 2]))
