"""A scheduler, Dask workers and a client, each with its own address and disk, over TLS."""

import os
import signal
import sys

import psutil
import pytest

import labelvet
from gaze.simulate.study import GazeRecipe
from pipelines.labels.simulate import CrowdRecipe, write_simulated_crowd
from pipelines.studies.simulate import write_simulated_study
from tests.hosts import SCHEDULER, several_hosts, why_unavailable
from tests.pipelines.sweeps.sweeps import PAUSING, logged_cells, tables_in
from tests.processes import wait_for

pytestmark = pytest.mark.slow
long_form = pytest.mark.skipif(not os.environ.get("ALL_HOST_TESTS"), reason="set ALL_HOST_TESTS=1 to run it")

# The command, with several shards for a small crowd. It stops itself once, in the middle of the fit.
PAUSING_FIT = """
import itertools, os, signal
from cluster.dask_shards import DaskShards
from crowd.core import ids
from labelvet.cli import program

def pausing_sum(*args, sum=DaskShards.sum, steps=itertools.count()):
    if next(steps) == 3:
        os.kill(os.getpid(), signal.SIGSTOP)
    return sum(*args)

ids.FIRST_SHARD_LABELS = 100
DaskShards.sum = pausing_sum
raise SystemExit(program())
"""
GRID = 'seeds = 200\nmethods = ["majority"]\n[[crowd]]\nname = "own"\nlabels = "labels.csv"\ntruth = "truth.csv"\n'
IMPATIENT = {"DASK_DISTRIBUTED__COMM__TIMEOUTS__CONNECT": "5s", "DASK_DISTRIBUTED__COMM__TIMEOUTS__TCP": "11s"}


@pytest.fixture(scope="module")
def hosts(tmp_path_factory):
    if reason := why_unavailable():
        pytest.skip(reason)
    with several_hosts(tmp_path_factory.mktemp("hosts"), env=IMPATIENT) as hosts:
        recipe = CrowdRecipe(tasks=300, good=8, random=3, malicious=3, classes=3, votes=5)
        write_simulated_crowd(recipe, hosts.disk / "crowd")
        yield hosts


@pytest.fixture
def workers(hosts):
    """Starts Dask workers until there are so many. They stay for the next test."""

    if hosts.scheduler.process.poll() is not None:
        hosts.start_scheduler()

    def at_least(count):
        while len(alive := [host for host in hosts.workers if host.process.poll() is None]) < count:
            hosts.start_worker()
        hosts.with_client(f"client.wait_for_workers({count}, timeout=120)")
        return alive

    return at_least


def files_in(folder):
    return {file.relative_to(folder): file.read_bytes() for file in folder.rglob("[!.]*") if file.is_file()}


def aggregate(hosts):
    crowd = hosts.disk / "crowd"
    return "aggregate", crowd / "labels.csv", "--gold", crowd / "gold.csv", "--method", "dawid-skene"


def paused(hosts, program, *words, log):
    with log.open("w") as stderr:
        process = hosts.client.start(sys.executable, "-c", program, *words, "--scheduler", SCHEDULER, stderr=stderr)
    wait_for(lambda: process.poll() is not None or psutil.Process(process.pid).status() == "stopped")
    assert process.poll() is None, log.read_text()
    return process


def resumed(process):
    process.send_signal(signal.SIGCONT)
    return process.wait(300)


def test_dask_workers_that_are_killed_cut_off_and_added_change_no_byte(hosts, workers, small_shards, cli, tmp_path):
    killed, cut_off, _ = workers(3)
    assert not killed.run("ls", hosts.disk / "crowd", check=False).stdout
    process = paused(hosts, PAUSING_FIT, *aggregate(hosts), "--out", "there", log=tmp_path / "log")
    assert hosts.with_client("print(sum(map(bool, client.has_what().values())))") == "3\n"
    killed.process.kill()
    with hosts.cut_off(cut_off):
        process.send_signal(signal.SIGCONT)
        added = hosts.start_worker()
        hosts.with_client(f"import time\nwhile '{added.address}:' not in str(client.nthreads()): time.sleep(0.1)")
    assert resumed(process) == 0, (tmp_path / "log").read_text()
    assert cli(*aggregate(hosts), "--out", tmp_path / "here").status == 0
    assert files_in(hosts.disk / "there") == files_in(tmp_path / "here") != {}


@long_form
def test_a_client_that_reaches_only_the_scheduler_gets_the_same_bytes(hosts, workers, small_shards, cli, tmp_path):
    with hosts.hidden_from_client(workers(2)):
        process = paused(hosts, PAUSING_FIT, *aggregate(hosts), "--out", "far", log=tmp_path / "log")
        assert resumed(process) == 0, (tmp_path / "log").read_text()
    assert "Traceback" not in (tmp_path / "log").read_text()
    assert cli(*aggregate(hosts), "--out", tmp_path / "here").status == 0
    assert files_in(hosts.disk / "far") == files_in(tmp_path / "here")


@long_form
def test_gaze_is_imported_and_evaluated_without_a_shared_disk(hosts, workers, cli, tmp_path):
    workers(1)
    study = hosts.disk / "study"
    write_simulated_study(GazeRecipe(documents=6, predicates=12), study)
    program = (sys.executable, "-m", "labelvet")
    flags = ("--target", "predicate", "--reference", "A1", "--folds", 2)
    hosts.client.run(*program, "import", study, "--out", "study.zarr", "--scheduler", SCHEDULER)
    hosts.client.run(*program, "gaze", "evaluate", "study.zarr", *flags, "--out", "folds", "--scheduler", SCHEDULER)
    labelvet.gaze_evaluate(study, target="predicate", reference="A1", folds=2, out=tmp_path)
    assert (hosts.disk / "folds/scores.csv").read_bytes() == (tmp_path / "scores.csv").read_bytes()


def test_a_lost_scheduler_gives_one_error_and_a_sweep_resumes(hosts, workers, tmp_path):
    workers(1)
    (grid := hosts.disk / "crowd/grid.toml").write_text(GRID)
    logs = tmp_path / "fit", tmp_path / "sweep"
    fit = paused(hosts, PAUSING_FIT, *aggregate(hosts), "--out", "lost", log=logs[0])
    sweep = paused(hosts, PAUSING, "sweep", grid, "--out", "swept", log=logs[1])
    for host in (hosts.scheduler, *hosts.workers):
        host.process.kill()
        host.process.wait()
    for process, log in zip((fit, sweep), logs, strict=True):
        assert resumed(process) == 2, log.read_text()
        assert log.read_text().splitlines()[-1].startswith("labelvet: the Dask scheduler went away")
        assert "Traceback" not in log.read_text()
        assert "distributed." not in log.read_text()
    assert not (hosts.disk / "lost").exists()
    assert not (hosts.disk / "swept/cells.csv").exists()
    done = len(logged_cells(hosts.disk / "swept"))
    assert 0 < done < 200

    hosts.start_scheduler()
    workers(1)
    again = hosts.client.run(
        sys.executable, "-m", "labelvet", "sweep", grid, "--out", "swept", "--scheduler", SCHEDULER
    )
    assert f"{200 - done} computed" in again.stdout
    assert tables_in(hosts.disk / "swept") == tables_in(labelvet.sweep(grid, tmp_path / "here").out)


@long_form
def test_a_late_dask_worker_without_the_shared_disk_takes_over_shards(hosts, workers, small_shards, cli, tmp_path):
    for host in hosts.workers:
        host.process.kill()
        host.process.wait()
    doomed, _ = (hosts.start_worker(hosts.add_host(shares_disk=True)) for _ in range(2))
    workers(2)
    process = paused(hosts, PAUSING_FIT, *aggregate(hosts), "--out", "mixed", log=tmp_path / "log")
    late = workers(3)[-1]
    doomed.process.kill()
    assert resumed(process) == 0, (tmp_path / "log").read_text()
    ran = "client.run(lambda dask_worker: dask_worker.state.executed_count)"
    assert int(hosts.with_client(f"print(*(n for at, n in {ran}.items() if '{late.address}:' in at))")) > 0
    assert cli(*aggregate(hosts), "--out", tmp_path / "here").status == 0
    assert files_in(hosts.disk / "mixed") == files_in(tmp_path / "here")
