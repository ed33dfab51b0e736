"""Opens connections to a daemon: directly, over a Unix socket, or through a proxy."""

import ipaddress
import os
import socket
from contextlib import suppress
from functools import partial
from typing import Any
from urllib.parse import unquote

import urllib3
from urllib3.connection import HTTPConnection, HTTPSConnection
from urllib3.util import Url, parse_url

from gpujob._direct import Direct


class UnixConnection(HTTPConnection):
    def __init__(self, *arguments: Any, socket_path: str, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self._socket_path = socket_path

    def connect(self) -> None:
        self.sock = socket.socket(socket.AF_UNIX)
        self.sock.settimeout(self.timeout)
        self.sock.connect(self._socket_path)


class UnixPool(urllib3.HTTPConnectionPool):
    ConnectionCls = UnixConnection


def parse(url: str) -> Url:
    return parse_url(url if "://" in url else f"http://{url}")


def setting(*names: str) -> str:
    return next(filter(None, map(os.environ.get, names)), "")


def covers(entry: str, host: str) -> bool:
    """Whether an entry of no_proxy, which is a domain, a network or *, takes the host in."""
    with suppress(ValueError):
        return ipaddress.ip_address(host) in ipaddress.ip_network(entry.strip("[]"), strict=False)
    return entry == "*" or f".{host}".endswith("." + entry.strip(".").lower())


def proxy_for(url: Url) -> Url | None:
    """By libcurl's rules, which the CLI follows. Loopback is never behind a proxy."""
    host = (url.host or "").strip("[].")
    direct = f"localhost 127.0.0.0/8 ::1 {setting('no_proxy', 'NO_PROXY')}".replace(",", " ")
    names = ["https_proxy", "HTTPS_PROXY"] if url.scheme == "https" else ["http_proxy"]
    proxy = setting(*names, "all_proxy", "ALL_PROXY")
    if not proxy or any(covers(entry, host) for entry in direct.split()):
        return None
    # The library's own complaint would quote the proxy's password.
    with suppress(ValueError):
        if (found := parse(proxy)).scheme in ("http", "https") and found.host:
            return found
    raise ValueError(
        f"the proxy in {names[0]} or all_proxy must be http://HOST:PORT or https://HOST:PORT; "
        f"to go without it, add {host} to no_proxy"
    )


def open_pool(url: str, size: int, ca_file: str | None) -> tuple[urllib3.HTTPConnectionPool, str]:
    """Also returns what to put before the path of each request."""
    if url.startswith("unix:"):
        return UnixPool("localhost", maxsize=size, socket_path=url.removeprefix("unix:")), ""
    parts = parse(url)
    if parts.scheme not in ("http", "https") or not parts.host or parts.auth or parts.query:
        raise ValueError("the URL must be http://HOST:PORT, https://HOST:PORT or unix:PATH")
    prefix = (parts.path or "").rstrip("/")
    manager = urllib3.PoolManager(maxsize=size, ca_certs=ca_file)
    if proxy := proxy_for(parts):
        login = urllib3.make_headers(proxy_basic_auth=proxy.auth and unquote(proxy.auth))
        address = f"{proxy.scheme}://{proxy.netloc}"
        manager = urllib3.ProxyManager(address, proxy_headers=login, maxsize=size, ca_certs=ca_file)
        if parts.scheme == "http":
            prefix = f"http://{parts.netloc}{prefix}"
    return manager.connection_from_url(parts.url), prefix


def open_direct(url: str, ca_file: str | None) -> Direct:
    """For a URL that `open_pool` has accepted."""
    if url.startswith("unix:"):
        path = url.removeprefix("unix:")
        return Direct(partial(UnixConnection, "localhost", socket_path=path), "localhost")
    parts = parse(url)
    host, netloc = (parts.host or "").strip("[]"), parts.netloc or ""
    if parts.scheme == "https":
        return Direct(partial(HTTPSConnection, host, parts.port or 443, ca_certs=ca_file), netloc)
    return Direct(partial(HTTPConnection, host, parts.port or 80), netloc)
