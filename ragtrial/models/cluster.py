"""Running work on the workers of a Dask cluster. Only inputs and results travel, so no disk is shared."""

import re
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, CancelledError, Future, wait
from contextlib import closing, contextmanager, suppress
from functools import partial
from importlib.metadata import version
from importlib.util import find_spec
from itertools import islice
from typing import Any, TypeVar

from ragtrial.errors import InputError, Stopped

Item = TypeVar("Item")
Result = TypeVar("Result")

_IN_FLIGHT_PER_THREAD = 2
_CONNECT_SECONDS = 10
_RECOUNT_SECONDS = 1.0
_MAX_KILLED = 20
_ADDRESS = re.compile(r"(?:(?:tcp|tls)://)?(?:[\w.-]+|\[[\w:.%]+\]):(\d{1,5})")
_WHICH_ADDRESS = "Start one with `dask scheduler`, and give the address that it prints, such as tcp://host:8786."
_RESUME = "Finished work is cached: run again to go on from here."


@contextmanager
def connected(address: str | None) -> Iterator["Cluster | None"]:
    if address is None:
        yield None
        return
    with closing(Cluster(address)) as cluster:
        yield cluster


class Cluster:
    def __init__(self, address: str, patience: float = 60) -> None:
        """Connect to a scheduler. The job stops if it has no worker for `patience` seconds."""
        if not find_spec("distributed"):
            raise InputError('--scheduler needs Dask. Install the extra: pip install ".[dask]" in a clone of ragtrial.')
        from distributed import Client

        self._address, self._patience = address, patience
        self._entry = _worker_entry(version("ragtrial"))
        self._threads, self._counted = 0, 0.0
        self._submitting = threading.Lock()  # `_submit` changes a Dask setting, and those are global
        try:
            _check_address(address)
            # Not the default client: the caller's own Dask work must not start coming here.
            self._client = Client(address, timeout=min(_CONNECT_SECONDS, patience), set_as_default=False)
        except (OSError, ValueError, TypeError, RuntimeError) as error:
            shown = address.rpartition("@")[2]
            raise InputError(f"Can't reach a Dask scheduler at '{shown}' ({error}). {_WHICH_ADDRESS}") from error
        self._executor = self._client.get_executor(pure=False)

    def map(
        self,
        function: Callable[[Item], Result],
        items: Iterable[Item],
        if_fatal: Callable[[Item], Result] | None = None,
    ) -> Iterator[tuple[int, Result]]:
        """Yield each item's position and result as it finishes. Dask repeats the work of a worker that dies.

        Items are read only as workers come free. After an error nothing new starts, and what is under way is yielded.
        An item that kills every worker that runs it gets `if_fatal`'s result, or else stops the job.
        """
        killed: list[tuple[int, Item]] = []
        yield from self._run(function, enumerate(items), killed)
        for position, item in killed:  # Dask also blames other tasks of a dead worker, so retry each alone
            killed_alone: list[tuple[int, Item]] = []
            yield from self._run(function, iter([(position, item)]), killed_alone)
            if killed_alone and if_fatal:
                yield position, if_fatal(item)
            elif killed_alone:
                raise Stopped(
                    f"A batch or file ended every worker that took it. They may lack memory: see their logs. {_RESUME}"
                )

    def _run(
        self, function: Callable[[Item], Result], upcoming: Iterator[tuple[int, Item]], killed: list[tuple[int, Item]]
    ) -> Iterator[tuple[int, Result]]:
        from distributed import KilledWorker

        running: dict[Future[Result], tuple[int, Item]] = {}
        problem: Exception | None = None
        try:
            while True:
                if len(killed) > _MAX_KILLED:
                    problem = problem or Stopped(
                        f"The workers keep dying. They may lack memory: see their logs. {_RESUME}"
                    )
                room = 0 if problem else max(self._threads, 1) * _IN_FLIGHT_PER_THREAD - len(running)
                for position, item in islice(upcoming, max(room, 0)):
                    running[self._submit(partial(function, item))] = position, item
                if not running:
                    break
                self._await_workers()
                for future in wait(running, _RECOUNT_SECONDS, FIRST_COMPLETED).done:
                    position, item = running.pop(future)
                    try:
                        result = future.result()
                    except KilledWorker:
                        killed.append((position, item))
                    except Exception as error:
                        problem = problem or self._explained(error)
                    else:
                        yield position, result
        finally:
            for future in running:
                future.cancel()
        if problem:
            raise problem

    def close(self) -> None:
        with suppress(OSError):
            self._client.close()

    def _submit(self, work: Callable[[], Result]) -> "Future[Result]":
        import cloudpickle
        import dask

        if self._client.status != "running":
            raise self._lost()
        # Only the worker unpickles the work, so the scheduler does not need ragtrial installed.
        with self._submitting, dask.config.set({"distributed.admin.large-graph-warning-threshold": "1TB"}):
            future: Future[Result] = self._executor.submit(self._entry, cloudpickle.dumps(work))
        return future

    def _await_workers(self) -> None:
        """Wait for a running worker, up to `patience` seconds. Dask itself would wait for ever."""
        start = time.monotonic()
        while not self._threads or time.monotonic() - self._counted > _RECOUNT_SECONDS:
            try:
                workers = self._client.scheduler_info(n_workers=-1).get("workers", {}).values()
            except (OSError, CancelledError) as error:
                raise self._lost() from error
            if self._client.status != "running":
                raise self._lost()
            self._threads = sum(worker["nthreads"] for worker in workers if worker["status"] == "running")
            self._counted = time.monotonic()
            if self._threads:
                return
            if self._counted - start > self._patience:
                raise Stopped(
                    f"The scheduler at {self._address} has had no free worker for {self._patience:g} s. "
                    f"Start one with `dask worker {self._address}`, with memory enough for the models. {_RESUME}"
                )
            time.sleep(_RECOUNT_SECONDS / 5)

    def _explained(self, error: Exception) -> Exception:
        if isinstance(error, CancelledError):
            return self._lost()
        if isinstance(error, InputError):
            return InputError(f"On a worker: {error}")
        if isinstance(error, ImportError):
            return InputError(f"A worker is not set up like this machine: {error}. Install the same ragtrial on all.")
        return error

    def _lost(self) -> Stopped:
        return Stopped(f"Lost the Dask scheduler at {self._address}. {_RESUME}")


def _check_address(address: str) -> None:
    """Validate the address first. A Dask client that fails on it delays the exit and prints a traceback."""
    from distributed import Security

    if not (found := _ADDRESS.fullmatch(address)) or int(found[1]) > 65535:
        raise ValueError("that is not tcp:// or tls:// with a host and a port")
    if address.startswith("tls:") and not Security().get_connection_args("client")["ssl_context"]:
        raise ValueError("Dask's configuration has no certificates under distributed.comm.tls")


def _worker_entry(release: str) -> Callable[[bytes], Any]:
    """Return the function that workers run.

    It is nested so that it is pickled by value. A worker without ragtrial can then still run it and report that.
    """

    def ragtrial(work: bytes) -> Any:  # Dask's dashboard shows this name
        import pickle
        import socket

        # Another release may compute other results, which would be cached as this one's.
        if (found := version("ragtrial")) != release:
            raise ImportError(f"{socket.gethostname()} has ragtrial {found}, not {release}")
        return pickle.loads(work)()

    return ragtrial
