"""SeaweedFS, a launcher, Flink's job manager and two task managers, each on a host of its own."""

import json
import os
import re
import shutil
import subprocess
import sys
import threading
import time
import urllib.request
from contextlib import contextmanager, suppress
from pathlib import Path

from shardwise.pipelines.runners.flink_jar import job_server_jar
from tests.cluster.hosts import ADDRESSES, WORK, Host, python_folders
from tests.runners.services import wait_for
from tests.support.running import ROOT, Ran

WORKERS = ("worker1", "worker2")
STORE_PORT, GATE_PORT = 8333, 9000
CREDENTIALS = {"AWS_ACCESS_KEY_ID": "tester", "AWS_SECRET_ACCESS_KEY": "testing", "AWS_DEFAULT_REGION": "us-east-1"}

_NAMES = {address: name for name, address in ADDRESSES.items()}
_CONFIG = "runner: flink\nworkers: 2\nflink: {master: 'jobmanager:8081', worker_pool: 'localhost:50000'}\n"
_KEEP_WORKERS = "--environment_cache_millis=10000"  # Or Python would start again for many of the stages.


class Cluster:
    def __init__(self, folder):
        self.hosts = {}
        self.requests = []  # The host and the first line of each, in the last command.
        self._folder, self._traps = folder, []
        self._weed = Path(shutil.which("weed") or ROOT / "build/cluster/bin/weed").resolve()
        self._jar = Path(job_server_jar("1.20"))

    def start(self):
        self._start_store()
        self._boot("launcher").write("flink.yaml", _CONFIG)
        self._start_job_manager()
        self.mend()

    @contextmanager
    def retrying(self):
        """With a job manager that runs a failed job again. The task managers find it by themselves."""
        retries = {"type": "fixed-delay", "fixed-delay.attempts": 3, "fixed-delay.delay": "10 s"}
        self._start_job_manager({f"restart-strategy.{key}": value for key, value in retries.items()})
        try:
            yield
        finally:
            self._start_job_manager()

    def mend(self):
        """Connect the store, and put a new host in the place of each worker that was killed."""
        self.hosts["store"].connect(True)
        for name in WORKERS:
            if name not in self.hosts or not self.hosts[name].is_up:
                host = self._boot(name)
                host.start("python", "-m", "apache_beam.runners.worker.worker_pool_main", "--service_port=50000")
                self._start_flink(host, "taskexecutor.TaskManagerRunner")

    def stop(self):
        for host in self.hosts.values():
            host.kill()

    def flink(self, resource):
        """The job manager's answer, or None until it gives one."""
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with suppress(OSError), opener.open(f"http://{ADDRESSES['jobmanager']}:8081/v1/{resource}", timeout=9) as reply:
            return json.load(reply)

    def locally(self, *arguments):
        """The command line, on the launcher's host and the local runner."""
        self.requests = []
        done = self.hosts["launcher"].run("python", "-m", "shardwise", *arguments, timeout=900)
        with (self._folder / "commands.log").open("a") as log:
            print(time.strftime("%X"), *arguments, f"-> {done.returncode}\n{done.stderr}", file=log)
        return Ran(done.returncode, done.stdout, done.stderr)

    def on_flink(self, *arguments):
        wait_for(self._is_ready, "two task managers", seconds=300)
        return self.locally(*arguments, "--config", "flink.yaml", "--", _KEEP_WORKERS)

    @contextmanager
    def at(self, request, fault):
        """Calls `fault` with the name of the first worker to make such a request, which is then lost.

        An inner block's fault comes after an outer one's.
        """
        self._traps.append(trap := (request, fault))
        try:
            yield
            assert trap not in self._traps, f"no worker asked for {request}"
        finally:
            self._traps = [other for other in self._traps if other is not trap]
            self.mend()

    def _is_ready(self):
        for host in self.hosts.values():
            host.assert_running()
        overview = self.flink("overview") or {}
        return (overview.get("taskmanagers"), overview.get("slots-available")) == (2, 2)

    def _boot(self, name):
        environment = {key: value for key, value in os.environ.items() if key in ("HOME", "JAVA_HOME", "PYTHONPATH")}
        environment |= CREDENTIALS | {
            "PATH": f"{os.path.dirname(sys.executable)}:{os.environ['PATH']}",
            "AWS_ENDPOINT_URL": f"http://store:{GATE_PORT}",
            "JAVA_TOOL_OPTIONS": "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC",  # Four JVMs share the cores.
        }
        programs = [ROOT, *python_folders(), self._weed.parent.parent, self._jar.parent]
        self.hosts[name] = Host(name, self._folder, programs, environment)
        return self.hosts[name]

    def _start_store(self):
        host, address = self._boot("store"), ADDRESSES["store"]
        flags = ["-master.telemetry=false", "-master.volumeSizeLimitMB=64", "-volume.max=200", "-s3.port.iceberg=0"]
        host.start(self._weed, "server", f"-dir={WORK}", f"-ip={address}", "-s3", f"-s3.port={STORE_PORT}", *flags)
        command = ["python", Path(__file__).with_name("gate.py"), address, GATE_PORT, STORE_PORT]
        gate = host.start(*command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
        threading.Thread(target=self._answer, args=(gate,), daemon=True).start()

    def _answer(self, gate):
        for line in gate.stdout:
            address, request = line.strip().split(" ", 1)
            name, answer = _NAMES[address], "pass"
            self.requests.append((name, request))
            if self._traps and name in WORKERS and re.match(self._traps[0][0], request):
                self._traps.pop(0)[1](name)
                answer = "drop"
            print(answer, file=gate.stdin, flush=True)

    def _start_job_manager(self, more=None):
        if "jobmanager" in self.hosts:
            self.hosts["jobmanager"].kill()
        self._start_flink(self._boot("jobmanager"), "entrypoint.StandaloneSessionClusterEntrypoint", more)

    def _start_flink(self, host, main, more=None):
        settings = {
            "rest.address": "jobmanager",
            "jobmanager.rpc.address": "jobmanager",
            "jobmanager.rpc.port": 6123,
            "heartbeat.interval": 2000,
            "taskmanager.host": host.name,
            "taskmanager.numberOfTaskSlots": 1,  # So that a job needs both.
            "taskmanager.cpu.cores": 1,
            "heartbeat.timeout": 20_000,
            **(more or {}),
        }
        # On a busy machine, Flink's ten seconds end its programs as they start.
        settings |= {f"pekko.{name}timeout": "120 s" for name in ("ask.", "lookup.", "tcp.")}
        # Flink's own start-up scripts would work these out.
        sizes = "task.heap task.off-heap framework.heap framework.off-heap managed jvm-metaspace"
        settings |= {f"taskmanager.memory.{name}.size": "256m" for name in sizes.split()}
        ranges = [f"{name}.{end}" for name in ("network", "jvm-overhead") for end in ("min", "max")]
        settings |= {f"taskmanager.memory.{name}": "512m" for name in ranges}
        host.write("flink-conf.yaml", "".join(f"{key}: {value}\n" for key, value in settings.items()))
        opens = [f"--add-opens=java.base/java.{name}=ALL-UNNAMED" for name in ("lang", "nio", "util")]
        patience = [f"-Dpekko.{name}-timeout=120s" for name in ("remote.classic.startup", "remote.startup")]
        host.start("java", *opens, *patience, "-cp", self._jar, f"org.apache.flink.runtime.{main}", "-c", WORK)
