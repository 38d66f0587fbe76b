"""A job on several hosts gives the local runner's output, or fails clearly and leaves the old one whole."""

import threading

from tests.cluster.cluster import WORKERS
from tests.cluster.hosts import WORK, ip
from tests.cluster.jobs import BUCKET
from tests.runners.stores import files_in, put
from tests.support.records import example, framed

BRIEF_OUTAGE_SECONDS = 25  # Longer than the S3 client's own retries.


def kill(cluster):
    return lambda worker: cluster.hosts[worker].kill()


def assert_failed(ran, cause):
    assert (ran.status, ran.out) == (2, ""), ran
    assert ran.err.count("\n") == 1, ran.err
    assert cause in ran.err


def test_the_hosts_share_no_folder_and_have_no_route_out(cluster):
    for name, host in cluster.hosts.items():
        host.write(f"from-{name}", "")
    for name, host in cluster.hosts.items():
        assert host.run("sh", "-c", "ls from-*").stdout.split() == [f"from-{name}"]
        assert [route.split()[0] for route in host.run("ip", "route").stdout.splitlines()] == ["10.77.0.0/24"]
    assert [route.split()[0] for route in ip("route").splitlines()] == ["10.77.0.0/24"]


def test_a_task_manager_is_killed_midway(cluster, job):
    with cluster.at(job.midway, kill(cluster)):
        ran = cluster.on_flink(*job.arguments)
    assert_failed(ran, "lost a task manager")
    job.assert_old_files_are_whole()
    job.assert_done_as_locally(cluster.on_flink(*job.arguments))
    assert {host for host, _ in cluster.requests} == {"launcher", *WORKERS}


def test_a_task_manager_is_killed_while_it_replaces_the_output(cluster, job):
    with cluster.at(job.committing, kill(cluster)):
        ran = cluster.on_flink(*job.arguments)
    assert_failed(ran, "lost a task manager")
    job.assert_old_files_are_whole()
    job.assert_done_as_locally(cluster.locally(*job.arguments))


def test_a_job_with_a_retry_outlasts_a_task_manager_and_then_a_brief_outage(cluster, job):
    store = cluster.hosts["store"]

    def cut_off(_):
        store.connect(False)
        threading.Timer(BRIEF_OUTAGE_SECONDS, store.connect, [True]).start()

    def replace(worker):
        cluster.hosts[worker].kill()
        cluster.mend()

    with cluster.retrying(), cluster.at(job.midway, replace), cluster.at(job.committing, cut_off):
        ran = cluster.on_flink(*job.arguments)
    job.assert_done_as_locally(ran)


def test_the_store_stays_cut_off(cluster, job):
    with cluster.at(job.midway, lambda _: cluster.hosts["store"].connect(False)):
        ran = cluster.on_flink(*job.arguments)
    assert_failed(ran, "The store is unavailable")
    job.assert_old_files_are_whole()
    job.assert_done_as_locally(cluster.locally(*job.arguments))


def test_a_folder_that_only_the_launcher_has_is_refused(cluster):
    """Each night would otherwise be left on some worker's disk, and so would pass as the first."""
    source = put(f"{BUCKET}/apart-data", {"part-0": framed([example(id=1)])})
    ran = cluster.on_flink("audit", source, "--out", f"{BUCKET}/apart", "--history", "history")
    assert_failed(ran, f"{WORK}/history")
    assert not files_in(f"{BUCKET}/apart")
