"""Owns daemons and their clients, so that none outlives its test."""

from collections.abc import Mapping
from contextlib import ExitStack

import pytest

from harness.client import Client
from harness.daemon import Daemon


class Launcher:
    def __init__(self, folders: pytest.TempPathFactory, defaults: Mapping[str, object]) -> None:
        self._folders = folders
        self._defaults = defaults
        self._cleanup = ExitStack()

    def spawn(self, environment: Mapping[str, str] | None = None, **flags: object) -> Daemon:
        """A daemon that may never come to listen."""
        log_path = self._folders.mktemp("daemon") / "gpujobd.log"
        daemon = Daemon(log_path, {**self._defaults, **flags}, environment or {})
        self._cleanup.callback(daemon.stop)
        return daemon

    def start(self, environment: Mapping[str, str] | None = None, **flags: object) -> Daemon:
        daemon = self.spawn(environment, **flags)
        daemon.wait_until_listening()
        return daemon

    def connect(self, daemon: Daemon, workspace: str | None = None) -> Client:
        client = Client(daemon.address, workspace)
        self._cleanup.callback(client.close)
        return client

    def close(self) -> None:
        self._cleanup.close()
