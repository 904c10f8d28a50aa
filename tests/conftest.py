"""Fixtures for every test, and the rules for slow tests and for skips."""

import inspect
import os
import re
import signal
from functools import cache
from types import SimpleNamespace

import pytest
from hypothesis import HealthCheck, settings

from cluster.client import local_client
from crowd.core import ids
from labelvet.cli import main
from pipelines.labels.simulate import CrowdRecipe, write_simulated_crowd
from tests.paths import SHARED

settings.register_profile(
    "quick", max_examples=40, derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("quick")
signal.signal(signal.SIGINT, signal.default_int_handler)  # a shell's background job would ignore Ctrl-C

BROWSER_OR_SERVER = re.compile(r"chromium\(|start_server\(")
DASK_CLUSTER = re.compile(r'local_client\(|dask_scheduler\(|"--jobs"|\bjobs=\d')
source_of = cache(inspect.getsource)


def uses(item, calls):
    """Whether the test, or a fixture in its own file, makes one of these calls."""
    if not isinstance(item, pytest.Function):
        return False
    fixtures = [getattr(item.module, name, None) for name in item.fixturenames]
    functions = [item.function, *filter(callable, fixtures)]
    return any(calls.search(source_of(function)) for function in functions)


@pytest.hookimpl(tryfirst=True)  # before `-m` selects
def pytest_collection_modifyitems(items):
    for item in items:
        slow_fixtures = {"client", "shared"}.intersection(getattr(item, "fixturenames", ()))
        if slow_fixtures or uses(item, DASK_CLUSTER) or uses(item, BROWSER_OR_SERVER):
            item.add_marker("slow")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    """In CI, a missing browser or server fails its tests, so that they cannot stop running unnoticed."""
    report = yield
    if os.environ.get("CI") and report.skipped and uses(item, BROWSER_OR_SERVER) and "shared" not in item.fixturenames:
        report.outcome = "failed"
        report.longrepr = f"This test may not skip in CI. {report.longrepr[2]}"
    return report


@pytest.fixture(scope="session")
def shared():
    if not SHARED.is_dir():
        pytest.skip("the outside data is not beside the checkout")
    return SHARED


@pytest.fixture(scope="session")
def client():
    with local_client(2) as client:
        yield client


@pytest.fixture
def cli(capsys):
    """Run a command in this process: cli("inspect", path).status, .out, .err."""

    def run(*words):
        capsys.readouterr()
        try:
            status = main([str(word) for word in words])
        except SystemExit as stop:
            status = stop.code
        out, err = capsys.readouterr()
        return SimpleNamespace(status=status, out=out, err=err)

    return run


@pytest.fixture
def crowd(tmp_path):
    """A folder with a simulated labels.csv, gold.csv and truth.csv."""
    write_simulated_crowd(CrowdRecipe(tasks=300, good=8, random=3, malicious=3, classes=3, votes=5), tmp_path / "crowd")
    return tmp_path / "crowd"


@pytest.fixture
def small_shards(monkeypatch):
    """Small crowds get several shards, as large ones do."""
    monkeypatch.setattr(ids, "FIRST_SHARD_LABELS", 100)
