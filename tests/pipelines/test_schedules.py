"""The recipes for cron and Airflow in docs/nightly.md audit a day that is over."""

import ast
import os
import subprocess
from datetime import UTC, datetime, timedelta

from tests.support.manual import blocks


def test_the_cron_script_audits_yesterday_and_makes_it_the_baseline(tmp_path):
    ((_, script),) = blocks("docs/nightly.md", "bash")
    command = tmp_path / ".venv/bin/shardwise"
    command.parent.mkdir(parents=True)
    command.write_text('#!/bin/sh\necho "$2"\n')
    command.chmod(0o755)
    started = datetime.now(UTC)
    subprocess.run(
        ["sh", "-c", script.replace("/srv/audits", str(tmp_path))], check=True, env=os.environ | {"TZ": "UTC"}
    )
    day = str((tmp_path / "last-good").readlink())
    assert day in {f"{moment - timedelta(days=1):%F}" for moment in (started, datetime.now(UTC))}
    assert (tmp_path / f"{day}.txt").read_text() == f"/srv/data/date={day}\n"


def test_the_airflow_dag_is_scheduled_by_data_interval():
    """Airflow 3 turns a cron string or `@daily` into a timetable whose `ds` is the day of the run."""
    ((_, code),) = blocks("docs/nightly.md", "python3")
    nodes = list(ast.walk(ast.parse(code)))
    assigned = {node.targets[0].id: node.value for node in nodes if isinstance(node, ast.Assign)}
    (schedule,) = [node.value for node in nodes if isinstance(node, ast.keyword) and node.arg == "schedule"]
    assert assigned[schedule.id].func.id == "CronDataIntervalTimetable"
