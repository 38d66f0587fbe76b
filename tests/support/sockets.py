"""Watches what a command, and every process that it starts, listens on."""

import ipaddress
import subprocess
import sys
import time
from contextlib import suppress
from typing import NamedTuple

import psutil


class Watched(NamedTuple):
    status: int
    listeners: set  # Of the program's name, its address and its port.

    @property
    def exposed(self):
        return {listener for listener in self.listeners if not _is_loopback(listener[1])}


def watch(*arguments, **options):
    """Runs the command line. Beam's servers last as long as a job, so polling cannot miss them."""
    listeners = set()
    command = [sys.executable, "-m", "shardwise", *map(str, arguments)]
    with psutil.Popen(command, stdout=subprocess.DEVNULL, **options) as launcher:
        while launcher.poll() is None:
            with suppress(psutil.Error):
                for process in (launcher, *launcher.children(recursive=True)):
                    found = process.net_connections("inet")
                    listeners |= {(process.name(), *each.laddr) for each in found if each.status == psutil.CONN_LISTEN}
            time.sleep(0.1)
    return Watched(launcher.returncode, listeners)


def _is_loopback(host):
    address = ipaddress.ip_address(host)
    return (getattr(address, "ipv4_mapped", None) or address).is_loopback
