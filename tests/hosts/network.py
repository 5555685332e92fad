"""Hosts on one switch. Each has a network namespace, and none of the client's files or compiled code."""

import os
import shlex
import subprocess
from pathlib import Path

SUBNET = "10.99.0"


def run(line):
    subprocess.run(line.split(), check=True)


class Network:
    """This process is the client, and holds the switch. `.ci/hosts` gives it namespaces of its own."""

    def __init__(self, scratch, hidden):
        assert os.getpid() == 1, "run .ci/hosts, which keeps this away from the machine's own network"
        self._scratch, self._hidden, self.addresses = scratch, hidden, {}
        run("mount -t tmpfs tmpfs /run")  # where `ip netns` keeps its names
        run("ip link set lo up")
        run("ip link add switch up type bridge")
        run(f"ip address add {SUBNET}.1/24 dev switch")

    def add_host(self, host):
        self.addresses[host] = f"{SUBNET}.{len(self.addresses) + 2}"
        self.home(host).mkdir()
        run(f"ip netns add {host}")
        run(f"ip link add {host} up master switch type veth peer name eth0 netns {host}")
        run(f"ip -n {host} address add {self.addresses[host]}/24 dev eth0")
        run(f"ip -n {host} link set eth0 up")
        run(f"ip -n {host} link set lo up")

    def home(self, host) -> Path:
        return self._scratch / host

    def start(self, host, *command):
        """Start a program on a host, where an empty file system covers each of the client's folders."""
        home = self.home(host)
        cover = [f"mount -t tmpfs tmpfs {shlex.quote(str(folder))}" for folder in self._hidden]
        own = {"HOME": home, "TMPDIR": home, "TDLAB_CACHE": home / "compiled"}
        with (home / "log").open("a") as log:
            return subprocess.Popen(
                [
                    "ip",
                    "netns",
                    "exec",
                    host,
                    "sh",
                    "-c",
                    " && ".join([*cover, f"exec {shlex.join(command)}"]),
                ],
                cwd=home,
                env=os.environ | own,
                stdout=log,
                stderr=log,
            )

    def cut(self, host):
        """Take the host's link down. Its packets vanish, and nobody is told that a connection has ended."""
        run(f"ip link set {host} down")
