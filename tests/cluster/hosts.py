"""Hosts on one machine. Each has its own network, processes, name and /tmp, and a link to one bridge."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import psutil

ADDRESSES = {
    name: f"10.77.0.{number}"
    for number, name in enumerate(["bridge", "store", "launcher", "jobmanager", "worker1", "worker2"], 1)
}
WORK = "/tmp/work"  # The working folder and TMPDIR: the same name on every host, and never the same folder.

# Its arguments are the host's name, an empty folder, a hosts file, and the programs' folders that /tmp would hide.
_BOOT = f"""
hostname "$1"; own=$2
mount --bind "$3" /etc/hosts
mount -t tmpfs tmpfs /dev/shm
mount -t tmpfs tmpfs "$own"
shift 3
for folder; do mkdir -p "$own${{folder#/tmp}}"; mount --bind -o ro "$folder" "$own${{folder#/tmp}}"; done
mount --rbind "$own" /tmp
mkdir {WORK}
ip link set lo up
echo up
exec sleep infinity
"""


def ip(*arguments):
    return subprocess.run(["ip", *map(str, arguments)], check=True, stdout=subprocess.PIPE, text=True).stdout


def make_bridge():
    ip("link", "add", "bridge", "type", "bridge")
    ip("address", "add", f"{ADDRESSES['bridge']}/24", "dev", "bridge")
    ip("link", "set", "dev", "bridge", "up")


class Host:
    """Its programs write to `NAME.log` in `folder`, which they cannot see."""

    def __init__(self, name, folder, programs, environment):
        self.name, self._log, self._started = name, folder / f"{name}.log", []
        self._environment = environment | {"TMPDIR": WORK}
        (folder / "empty").mkdir(exist_ok=True)
        names = {"localhost": "127.0.0.1"} | ADDRESSES
        (hosts := folder / f"{name}.hosts").write_text("".join(f"{at} {each}\n" for each, at in names.items()))
        hidden = sorted({path for path in map(Path.resolve, programs) if path.is_relative_to("/tmp")})
        namespaces = ["--net", "--uts", "--mount", "--pid", "--fork", "--kill-child", "--mount-proc"]
        command = ["unshare", *namespaces, "sh", "-ec", _BOOT, "sh", name, folder / "empty", hosts, *hidden]
        with self._log.open("a") as log:
            self._parent = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=log)
        with self._parent.stdout as said:
            assert said.readline() == b"up\n", self._log.read_text()
        self._init = psutil.Process(self._parent.pid).children()[0].pid
        self._link = f"to{self._init}"
        # A host that is replaced keeps its hardware address, which the others have cached.
        hardware = "02:00:00:00:00:" + ADDRESSES[name].rpartition(".")[2].zfill(2)
        ip("link", "add", self._link, "type", "veth", "peer", "eth0", "address", hardware, "netns", self._init)
        ip("link", "set", self._link, "master", "bridge", "up")
        self.run("sh", "-ec", f"ip address add {ADDRESSES[name]}/24 dev eth0; ip link set eth0 up", check=True)

    def run(self, *command, **options):
        return subprocess.run(self._inside(command), capture_output=True, text=True, env=self._environment, **options)

    def start(self, *command, **options):
        with self._log.open("a") as log:
            options = {"stdout": log, "stderr": log, "env": self._environment} | options
            self._started.append(subprocess.Popen(self._inside(command), **options))
        return self._started[-1]

    def write(self, name, text):
        self.run("tee", name, input=text, check=True)

    def connect(self, is_connected):
        """While it is not connected, its packets are lost without an answer."""
        ip("link", "set", self._link, *(["master", "bridge"] if is_connected else ["nomaster"]))

    @property
    def is_up(self):
        return self._parent.poll() is None

    def assert_running(self):
        assert all(process.poll() is None for process in self._started), f"a program has ended: see {self._log}"

    def kill(self):
        """Every process ends with the first of its namespace, and the host's files go with them."""
        if self.is_up:
            os.kill(self._init, signal.SIGKILL)
        for process in (*self._started, self._parent):
            process.wait(60)

    def _inside(self, command):
        namespaces = ["--net", "--uts", "--mount", "--pid"]
        return ["nsenter", f"--target={self._init}", *namespaces, "env", f"--chdir={WORK}", *map(str, command)]


def python_folders():
    return [Path(sys.prefix), Path(sys.base_prefix)]
