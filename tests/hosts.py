"""A Dask cluster of several hosts on one machine: network and mount namespaces on a bridge, with TLS.

The bridge has a namespace of its own, and no host has a route beyond it. Each namespace ends with its processes.
"""

import shutil
import subprocess
import sys
from contextlib import ExitStack, contextmanager
from pathlib import Path

from tests.processes import running, wait_for

LIFETIME_SECONDS = 1800  # in case the tests themselves are killed
SCHEDULER = "tls://10.77.0.1:8786"
NO_DASHBOARD = ("--dashboard-address", "127.0.0.1:0", "--no-dashboard")


def why_unavailable():
    if missing := [tool for tool in ("unshare", "nsenter", "ip", "openssl") if not shutil.which(tool)]:
        return f"needs {', '.join(missing)}"
    probe = "mount -t tmpfs none /mnt && ip link add hub type bridge && ip link add one type veth peer name two"
    tried = subprocess.run(["unshare", "--net", "--mount", "sh", "-c", probe], capture_output=True, text=True)
    return f"cannot make namespaces: {tried.stderr.strip()}" if tried.returncode else None


class Host:
    def __init__(self, stack, folder, env):
        self._stack = stack
        self._folder = folder
        self._env = env
        self.pid = stack.enter_context(running("unshare", "--net", "--mount", "sleep", LIFETIME_SECONDS)).pid
        wait_for(lambda: Path(f"/proc/{self.pid}/comm").read_text() == "sleep\n")
        self.address = self.link = self.process = None

    def _inside(self, command):
        settings = (f"{name}={value}" for name, value in self._env.items())
        words = ("nsenter", "-t", self.pid, "--net", "--mount", "env", "-C", self._folder, *settings, *command)
        return [str(word) for word in words]

    def run(self, *command, check=True):
        done = subprocess.run(self._inside(command), capture_output=True, text=True, timeout=600)
        assert not (check and done.returncode), done.stderr
        return done

    def start(self, *command, **options):
        return self._stack.enter_context(running(*self._inside(command), **options))

    def shell(self, script):
        return self.run("sh", "-ec", script)


class Hosts:
    """A scheduler and a client. `disk` is the client's: every other host has an empty one of its own at that path."""

    def __init__(self, stack, folder, round_trip_ms, env, loss_percent):
        self._stack = stack
        self._folder = folder
        self._loss_percent = loss_percent  # of the packets on each host's link; it needs `round_trip_ms`
        self._round_trip_ms = round_trip_ms
        self._count = 0
        self.workers = []
        self.disk = folder / "disk"
        self.disk.mkdir()
        self._env = _tls_settings(folder) | {"TMPDIR": self.disk, "PYTHONPATH": Path(__file__).parents[1]} | env
        self._switch = Host(stack, folder, {})
        self._switch.shell("ip link add hub type bridge; ip link set hub up")
        self.scheduler = self.add_host()
        self.client = self.add_host(shares_disk=True)
        self.start_scheduler()

    def add_host(self, shares_disk=False):
        self._count += 1
        host = Host(self._stack, self.disk, self._env)
        host.address, host.link = f"10.77.0.{self._count}", f"link{self._count}"
        self._switch.shell(f"ip link add {host.link} up type veth peer name eth0 netns {host.pid}")
        host.shell(f"ip link set lo up; ip address add {host.address}/24 dev eth0; ip link set eth0 up")
        if not shares_disk:
            host.run("mount", "-t", "tmpfs", "none", self.disk)
        self._switch.shell(f"ip link set {self._plug(host)} master hub")
        return host

    def start_scheduler(self):
        self.scheduler.process = self.scheduler.start(
            sys.executable, "-m", "dask", "scheduler", "--host", SCHEDULER, *NO_DASHBOARD
        )

    def start_worker(self, host=None):
        host = host or self.add_host()
        flags = ("--host", host.address, "--nthreads", 1, "--no-nanny", *NO_DASHBOARD)
        host.process = host.start(sys.executable, "-m", "dask", "worker", SCHEDULER, *flags)
        self.workers.append(host)
        return host

    def with_client(self, code):
        """Run Python code on the client's host, with a Dask client named `client`. Returns what it prints."""
        start = f"from distributed import Client\nclient = Client({SCHEDULER!r}, timeout=120)\n"
        return self.client.run(sys.executable, "-c", start + code).stdout

    @contextmanager
    def cut_off(self, host):
        """Its packets vanish, and neither end is told."""
        self._switch.shell(f"bridge link set dev {host.link} state 0")
        try:
            yield
        finally:
            self._switch.shell(f"bridge link set dev {host.link} state 3")

    @contextmanager
    def hidden_from_client(self, hosts):
        """The client's packets to them vanish, as at a firewall."""
        for host in hosts:
            self.client.shell(f"ip neighbour replace {host.address} lladdr 02:00:00:00:00:01 dev eth0")
        try:
            yield
        finally:
            self.client.shell("ip neighbour flush dev eth0 nud all")

    def _plug(self, host):
        """The device that joins the bridge. Delay needs Debian's vde-switch and vde-wirefilter."""
        if self._round_trip_ms is None:
            return host.link
        near, far, own = (f"{name}{self._count}" for name in ("near", "far", "own"))
        self._switch.shell(
            f"ip link add {own} up type bridge; ip tuntap add {near} mode tap; ip tuntap add {far} mode tap;"
            f"ip link set {host.link} master {own}; ip link set {near} up master {own}; ip link set {far} up"
        )
        socket = self._folder / near
        keep_input_open = ("sh", "-c", f'sleep {LIFETIME_SECONDS} | "$@"', "sh")
        self._switch.start(*keep_input_open, "vde_switch", "--hub", "--tap", near, "--sock", socket)
        wait_for((socket / "ctl").exists)
        delay = self._round_trip_ms / 4  # a round trip crosses two links, each twice
        self._switch.start(
            *keep_input_open, "wirefilter", "-v", f"{socket}:tap://{far}", "-d", delay, "-l", self._loss_percent
        )
        return far


@contextmanager
def several_hosts(folder, round_trip_ms=None, env=None, loss_percent=0):
    with ExitStack() as stack:
        yield Hosts(stack, folder, round_trip_ms, env or {}, loss_percent)


def _tls_settings(folder):
    key, certificate = folder / "key.pem", folder / "certificate.pem"
    request = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 1 -subj /CN=labelvet"
    subprocess.run([*request.split(), "-keyout", key, "-out", certificate], check=True, capture_output=True)
    settings = {"REQUIRE_ENCRYPTION": True, "DEFAULT_SCHEME": "tls", "TLS__CA_FILE": certificate}
    for role in ("SCHEDULER", "WORKER", "CLIENT"):
        settings |= {f"TLS__{role}__KEY": key, f"TLS__{role}__CERT": certificate}
    return {f"DASK_DISTRIBUTED__COMM__{name}": value for name, value in settings.items()}
