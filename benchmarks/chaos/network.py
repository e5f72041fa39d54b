"""Test hosts in network namespaces, whose links to the servers can be cut or delayed.

The whole run moves to a namespace of its own, so nothing here touches the machine's network. Hosts
reach the servers at 127.0.0.1, which is routed to them over a bridge.
"""

import ctypes
import math
import os
import shutil
import subprocess
import sys
import threading
from contextlib import ExitStack, contextmanager
from pathlib import Path

from remand.streams.local.children import start_child, stop_child
from tests.support.wait import wait_until

PROGRAMS = ("ip", "nsenter", "unshare", "nft", "vde_switch", "wirefilter")
DELAY_MS = "150+100"
_NEW_NETWORK = 0x40000000
_GATEWAY = "127.1.0.1"
_ROUTE_LOOPBACK = "/proc/sys/net/ipv4/conf/all/route_localnet"


def enter_namespace(path=None):
    """A new one, or with `path` that one. It holds for this thread and all that it starts."""
    libc = ctypes.CDLL(None, use_errno=True)
    if libc.setns(os.open(path, os.O_RDONLY), _NEW_NETWORK) if path else libc.unshare(_NEW_NETWORK):
        raise OSError(ctypes.get_errno(), "can't enter a network namespace, which takes root")


def run(*command, script=None):
    subprocess.run(command, input=script, text=True, check=True, timeout=120)


def ip(script, before=()):
    run(*before, "ip", "-batch", "-", script=script.replace("; ", "\n"))


class Network(ExitStack):
    def __init__(self, folder, hosts=3):
        super().__init__()
        if missing := [program for program in PROGRAMS if not shutil.which(program)]:
            packages = "iproute2 nftables vde-switch vde-wirefilter"
            raise SystemExit(f"{', '.join(missing)} not found. On Debian: apt install {packages}")
        enter_namespace()
        Path(_ROUTE_LOOPBACK).write_text("1")
        ip("link set lo up; addr del 127.0.0.1/8 dev lo; addr add 127.0.0.1/32 dev lo")
        ip(f"link add lan up type bridge; addr add {_GATEWAY}/24 dev lan scope global")
        # A bridge otherwise changes its address with its ports.
        ip("link set lan address 02:00:00:00:00:01")
        self.hosts = [Host(self, folder, number) for number in range(2, hosts + 2)]

    def start(self, *command, **options):
        child = start_child(command, **options)
        self.callback(stop_child, child, grace_s=0)
        return child


class Host:
    """`busy` is held by the fault that has the host."""

    def __init__(self, network, folder, n):
        self.address, self.busy, self._n = f"127.1.0.{n}", threading.Lock(), n
        holder = network.start("unshare", "--net", "sleep", "infinity")
        self.namespace = f"/proc/{holder.pid}/ns/net"
        wait_until(lambda: os.readlink(self.namespace) != os.readlink("/proc/thread-self/ns/net"))
        inside = ("nsenter", f"--net={self.namespace}")
        ip(f"link add link{n} up master lan type veth peer name eth0 netns {holder.pid}")
        run(*inside, "sh", "-c", f"echo 1 > {_ROUTE_LOOPBACK}")
        ip(f"addr add {self.address}/24 dev eth0 scope global; link set eth0 up", inside)
        ip(f"route add 127.0.0.1 via {_GATEWAY}", inside)

        # The slow way round: a bridge, a tap, a hub, the filter that delays, and a tap on the LAN.
        ip(f"link add slow{n} up type bridge")
        for tap, bridge in ((f"near{n}", f"slow{n}"), (f"far{n}", "lan")):
            ip(f"tuntap add {tap} mode tap; link set {tap} up master {bridge}")
        hub = folder / f"hub-{n}"
        # Both programs end with their standard input.
        quiet = {"stdin": subprocess.PIPE, "stdout": subprocess.DEVNULL}
        network.start("vde_switch", "--hub", "--tap", f"near{n}", "--sock", hub, **quiet)
        wait_until((hub / "ctl").exists)
        network.start("wirefilter", "-v", f"{hub}:tap://far{n}", "-d", DELAY_MS, **quiet)

    @contextmanager
    def delayed(self):
        ip(f"link set link{self._n} master slow{self._n}")
        try:
            yield
        finally:
            ip(f"link set link{self._n} master lan")

    @contextmanager
    def cut_off(self, ports, replies_only):
        """With `replies_only`, what the host sends arrives, and it hears nothing back."""
        table, listed = f"table ip cut{self._n}", ", ".join(map(str, ports))
        rules = {"output": f"ip daddr {self.address} tcp sport"}
        if not replies_only:
            rules["input"] = f"ip saddr {self.address} tcp dport"
        chains = "".join(
            f"chain {hook} {{ type filter hook {hook} priority 0; {match} {{ {listed} }} drop; }}\n"
            for hook, match in rules.items()
        )
        run("nft", "-f", "-", script=f"{table} {{\n{chains}}}\n")
        try:
            yield
        finally:
            run("nft", f"delete {table}")

    def round_trip_ms(self, port):
        """How long the host takes to connect to a server."""
        probe = (
            "import socket, time; began = time.monotonic(); "
            f"socket.create_connection(('127.0.0.1', {port}), 2); print(time.monotonic() - began)"
        )
        command = ["nsenter", f"--net={self.namespace}", sys.executable, "-S", "-c", probe]
        done = subprocess.run(command, capture_output=True, text=True, timeout=120)
        return math.inf if done.returncode else 1000 * float(done.stdout)
