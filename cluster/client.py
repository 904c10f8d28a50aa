"""Starting a LocalCluster or reaching a running one. Dask is imported only when one is asked for."""

import json
import logging
import os
import signal
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

from labelvet_base.errors import InputError
from labelvet_base.options import option
from labelvet_base.versions import labelvet_version

if TYPE_CHECKING:
    import distributed

Client: TypeAlias = "distributed.Client"

CONNECT_SECONDS = 10
WORKER_WAIT_SECONDS = 60
# Dask makes glibc return every freed array to the system, so each step would pay for page faults again.
KEEP_FREED_MEMORY = {"MALLOC_TRIM_THRESHOLD_": 64 << 20, "MALLOC_MMAP_THRESHOLD_": 32 << 20}


def default_jobs() -> int:
    """The cores that this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@contextmanager
def connect(
    jobs: int | None = None, scheduler: str | None = None, client: "Client | None" = None
) -> Iterator["Client | None"]:
    """Yield the caller's client, one for `scheduler`, one for a new LocalCluster, or None to run in-process."""
    if sum(choice is not None for choice in (jobs, scheduler, client)) > 1:
        raise InputError(f"give only one of {option('jobs')}, {option('scheduler')} and a Dask client")
    if client is not None:
        with noticing_lost_scheduler(client):
            _check_versions(client)
            yield client
    elif scheduler is not None:
        with _quiet_connection(), _closing(_connect_to(str(scheduler))) as client, noticing_lost_scheduler(client):
            _check_versions(client)
            yield client
    elif jobs is not None:
        with local_client(jobs) as client:
            yield client
    else:
        yield None


@contextmanager
def local_client(jobs: int, memory_limit: str | None = None) -> Iterator[Client]:
    """A LocalCluster of single-threaded processes, with every port on loopback."""
    import dask.config
    from distributed import Client, LocalCluster

    if jobs < 1:
        raise InputError(f"{option('jobs')} must be 1 or more, got {jobs}")
    with ExitStack() as stack:
        environment = "distributed.nanny.pre-spawn-environ"
        stack.enter_context(dask.config.set({environment: dask.config.get(environment) | KEEP_FREED_MEMORY}))
        with _children_ignore_ctrl_c():
            cluster = LocalCluster(
                n_workers=jobs,
                threads_per_worker=1,
                processes=True,
                host="127.0.0.1",
                dashboard_address=None,
                scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},  # else it binds every interface
                memory_limit=memory_limit or 1 / jobs,  # of all memory; Dask would divide it by the cores
                silence_logs=logging.CRITICAL,
            )
            stack.enter_context(cluster)
        yield stack.enter_context(Client(cluster, set_as_default=False))


@contextmanager
def _children_ignore_ctrl_c() -> Iterator[None]:
    """A terminal sends Ctrl-C to every process. Only we may act on it, and close the Dask workers in order."""
    if not hasattr(signal, "pthread_sigmask"):  # Windows
        yield
        return
    from multiprocessing import resource_tracker

    resource_tracker.ensure_running()  # starting it later would unblock the signal
    previous = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, previous)


def worker_wait_seconds() -> float:
    """How long a cluster may be without Dask workers. Dask's own setting stands, if the user made one."""
    import dask.config
    from dask.utils import parse_timedelta

    return parse_timedelta(dask.config.get("distributed.scheduler.no-workers-timeout", None) or WORKER_WAIT_SECONDS)


def no_workers(seconds: float) -> InputError:
    return InputError(
        f"the Dask scheduler has had no Dask worker for {seconds:g} s. Start one with `dask worker`, or look for "
        "a time or memory limit that ended them. Then run this again."
    )


@contextmanager
def noticing_lost_scheduler(client: Client) -> Iterator[None]:
    """Dask raises many kinds of error when its scheduler is gone, depending on the call that finds out."""
    from concurrent.futures import CancelledError

    from distributed.client import ClosedClientError
    from distributed.comm import CommClosedError

    try:
        yield
    except InputError:
        raise
    except Exception as error:
        if client.status == "running" and not isinstance(error, CancelledError | ClosedClientError | CommClosedError):
            raise
        raise InputError(
            "the Dask scheduler went away or cancelled the work. Check that it is running, and run this again."
        ) from error


def ask_workers(client: Client, question: Callable[..., Any], *args: Any) -> dict[str, Any]:
    """Each Dask worker's answer, by address. One that dies meanwhile is left out."""
    answers = client.run(question, *args, on_error="return")
    return {address: answer for address, answer in answers.items() if not isinstance(answer, OSError)}


@contextmanager
def _quiet_connection() -> Iterator[None]:
    """Dask logs tracebacks when a connection breaks. Our one error says what happened."""
    import distributed  # noqa: F401  (it sets the levels of its loggers)

    with ExitStack() as stack:
        for logger in map(logging.getLogger, ("distributed.batched", "distributed.client", "distributed.core")):
            stack.callback(logger.setLevel, logger.level)
            logger.setLevel(logging.CRITICAL)
        yield


@contextmanager
def _closing(client: Client) -> Iterator[Client]:
    """A client without its scheduler closes by itself, and to close it meanwhile may fail. That must hide no error."""
    try:
        yield client
    finally:
        with suppress(RuntimeError):
            client.close()


def _connect_to(scheduler: str) -> Client:
    import dask.config
    from dask.utils import parse_timedelta
    from distributed import Client

    # Dask's own 30 seconds is a long wait for a typing mistake, but a user's setting stands.
    configured = dask.config.get("distributed.comm.timeouts.connect")
    seconds = CONNECT_SECONDS if configured == "30s" else parse_timedelta(configured)
    address = scheduler
    if Path(scheduler).is_file():
        address = _address_in(Path(scheduler), seconds)
    elif ":" not in scheduler:
        raise InputError(f"{option('scheduler', scheduler)}: no such file, and not an address such as tcp://host:8786")
    try:
        return Client(address, timeout=seconds, set_as_default=False)
    except (OSError, ValueError, KeyError, TypeError, RuntimeError) as error:
        raise InputError(
            f"cannot reach a Dask scheduler at {scheduler} ({error}). Check the address, and that it is running."
        ) from error


def _address_in(file: Path, seconds: float) -> str:
    """An empty file is waited for, since a scheduler that is starting has yet to fill it."""
    deadline = time.monotonic() + seconds
    while not (content := file.read_bytes()) and time.monotonic() < deadline:
        time.sleep(0.1)
    try:
        return str(json.loads(content)["address"])
    except (ValueError, KeyError, TypeError):
        raise InputError(
            f"{option('scheduler', str(file))}: the file {'holds no address' if content else 'is empty'}. "
            "Give the scheduler file that `dask scheduler` writes, and check that the scheduler is running."
        ) from None


def _check_versions(client: Client) -> None:
    """Refuse a cluster on which the scheduler or a Dask worker lacks this very version of labelvet."""

    def installed() -> str:  # nested, so that it travels by value to a process without labelvet
        from importlib import import_module

        try:
            found = import_module("labelvet").__version__
            import_module("labelvet_base.versions")
        except (ImportError, AttributeError) as error:
            return f"cannot import labelvet ({error})"
        return f"has labelvet {found}"

    if not (of_workers := ask_workers(client, installed)):
        seconds = worker_wait_seconds()
        try:
            client.wait_for_workers(1, timeout=seconds)
        except TimeoutError as error:
            raise no_workers(seconds) from error
        of_workers = ask_workers(client, installed)
    answers = {f"the Dask worker at {address}": answer for address, answer in of_workers.items()}
    answers["the Dask scheduler"] = client.run_on_scheduler(installed)
    for who, answer in answers.items():
        if answer != f"has labelvet {labelvet_version()}":
            raise InputError(f"{who} {answer}. Install the same version there as here: {labelvet_version()}.")
