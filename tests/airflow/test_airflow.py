"""Real Airflow, on the recipe in docs/nightly.md with local folders for its bucket. `make test-airflow` installs it."""

import datetime
import os
import random
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.manual import blocks
from tests.support.records import example, write_shard
from tests.support.running import ROOT, read_report, shardwise

DAG = "audit_rides"


@pytest.fixture(scope="module")
def bucket(tmp_path_factory):
    return tmp_path_factory.mktemp("bucket")


@pytest.fixture(scope="module")
def airflow(tmp_path_factory, bucket):
    home = tmp_path_factory.mktemp("airflow")
    (recipe,) = [code for _, code in blocks("docs/nightly.md", "python3") if "airflow" in code]
    recipe = recipe.replace("gs://my-bucket", str(bucket)).replace("/opt/shardwise", str(Path(sys.prefix)))
    (home / "dags").mkdir()
    (home / "dags/recipe.py").write_text(recipe)
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("AIRFLOW")}
    environment = inherited | {"AIRFLOW_HOME": str(home), "AIRFLOW__CORE__LOAD_EXAMPLES": "False"}

    def run(*arguments):
        command = [ROOT / ".venv-airflow/bin/airflow", *arguments]
        return subprocess.run(
            command, cwd=home, env=environment, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, timeout=300
        )

    for arguments in (("db", "migrate"), ("dags", "reserialize")):
        done = run(*arguments)
        assert done.returncode == 0, done.stdout[-4000:]
    return run


def write_night(bucket, day, scale=1):
    rng = random.Random(day)
    rides = [example(fare=scale * rng.uniform(5, 40), city=rng.choice(["Oslo", "Lyon", "Graz"])) for _ in range(300)]
    write_shard(bucket / f"rides/date={day}/part", rides)


def test_a_scheduled_run_audits_the_day_that_has_ended(airflow):
    def next_run(field):
        printed = airflow("dags", "next-execution", DAG, "--field", field).stdout
        return datetime.datetime.fromisoformat(printed.splitlines()[-1])

    # `ds` is the logical date, as the next test shows.
    assert next_run("logical_date").date() == next_run("run_after").date() - datetime.timedelta(1)


def test_a_faulty_night_fails_the_task_until_it_is_accepted(airflow, bucket):
    write_night(bucket, "2026-03-02")
    write_night(bucket, "2026-03-03")
    write_night(bucket, "2026-03-04", scale=100)
    for day in ("2026-03-02", "2026-03-03"):
        sound = airflow("dags", "test", DAG, f"{day}T04:30:00+00:00")
        assert sound.returncode == 0, sound.stdout[-4000:]
    history = read_report(bucket / "audits/2026-03-03")["history"]
    assert (history["date"], history["nights"]) == ("2026-03-03", 1)

    faulty = airflow("dags", "test", DAG, "2026-03-04T04:30:00+00:00")
    assert faulty.returncode == 1
    assert "warning  drift  fare" in faulty.stdout

    logged = re.search(r"shardwise (accept \S+ --as-of 2026-03-04)", faulty.stdout)
    assert shardwise(*shlex.split(logged[1])).status == 0
    again = airflow("dags", "test", DAG, "2026-03-04T04:30:00+00:00")
    assert again.returncode == 0, again.stdout[-4000:]
