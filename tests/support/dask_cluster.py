"""A Dask scheduler and its workers, each a process on loopback, started as a user would start them."""

import json
import os
import subprocess
import sys
import time

from distributed import Client

LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


def until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline, "waited too long"
        time.sleep(0.02)


class DaskCluster:
    def __init__(self, folder):
        self._folder, self._processes = folder, []

    def __enter__(self):
        card = self._folder / "scheduler.json"
        self.scheduler = self._start("scheduler", "--port", "0", "--scheduler-file", card)
        until(lambda: card.exists() and card.read_text().endswith("}"))
        self.address = json.loads(card.read_text())["address"]
        self.client = Client(self.address, set_as_default=False)
        return self

    def __exit__(self, *exception):
        self.client.close()
        for process in self._processes:
            process.kill()
            process.wait()

    def workers(self, count):
        """Start workers until there are `count`, and return their processes by address."""
        for _ in range(count - len(self.client.nthreads())):
            self._start("worker", self.address, "--nthreads", "1", "--no-nanny", "--memory-limit", "0")
        until(lambda: len(self.client.nthreads()) == count)
        by_id = {process.pid: process for process in self._processes}
        return {address: by_id[pid] for address, pid in self.client.run(os.getpid).items()}

    def _start(self, *arguments):
        """Start a Dask process with its own working folder and cache, as on another machine."""
        home = self._folder / f"machine-{len(self._processes)}"
        home.mkdir()
        settings = {"RAGTRIAL_CACHE": str(home / "cache"), "DASK_TEMPORARY_DIRECTORY": str(home)}
        command = [sys.executable, "-m", "dask", *map(str, arguments), *LOOPBACK]
        with (home / "log").open("w") as log:
            self._processes.append(subprocess.Popen(command, cwd=home, env=os.environ | settings, stderr=log))
        return self._processes[-1]
