"""One labelvet command on a LocalCluster with 2 GB for each Dask worker, for `scale.py`. Any release can run it.

    python on_cluster.py RESULT.json DASK_WORKERS KILL_AFTER_SECONDS WORD...

Starting the cluster is not timed. With 0 seconds, no Dask worker is killed. Peak memory is read as Linux reports it.
"""

import json
import os
import signal
import sys
import threading
import time
from pathlib import Path

import labelvet
from cluster.client import local_client
from labelvet.cli import main


def peak_megabytes() -> int:
    return int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]) // 1000


if __name__ == "__main__":
    result, jobs, kill_after, *words = sys.argv[1:]
    if not Path(labelvet.__file__).resolve().is_relative_to(Path.cwd().resolve()):
        raise SystemExit(f"{labelvet.__file__} was imported, and not the release in {Path.cwd()}")
    with local_client(int(jobs), memory_limit="2GB") as client:
        first = client.run(os.getpid)
        killer = threading.Timer(float(kill_after), os.kill, (min(first.values()), signal.SIGKILL))
        if float(kill_after):
            killer.start()
        start = time.perf_counter()
        status = main([*words, "--scheduler", client.scheduler.address])
        seconds = time.perf_counter() - start
        killer.cancel()
        if status:
            raise SystemExit(status)
        found = {
            "seconds": seconds,
            "client": peak_megabytes(),  # with the scheduler
            "dask_workers": sorted(client.run(peak_megabytes).values()),
            "restarted": client.run(os.getpid) != first,
        }
    Path(result).write_text(json.dumps(found))
