"""The recipes for cron and Airflow in docs/nightly.md audit a day that is over."""

import ast
import os
import subprocess
from datetime import UTC, datetime, timedelta

from tests.support.manual import blocks


def test_the_cron_script_audits_yesterday_under_that_date(tmp_path):
    ((_, script),) = blocks("docs/nightly.md", "bash")
    command = tmp_path / ".venv/bin/shardwise"
    command.parent.mkdir(parents=True)
    command.write_text('#!/bin/sh\necho "$*"\n')
    command.chmod(0o755)
    started = datetime.now(UTC)
    subprocess.run(
        ["sh", "-c", script.replace("/srv/audits", str(tmp_path))], check=True, env=os.environ | {"TZ": "UTC"}
    )
    (day,) = [path.stem for path in tmp_path.glob("*.txt")]
    assert day in {f"{moment - timedelta(days=1):%F}" for moment in (started, datetime.now(UTC))}
    arguments = (tmp_path / f"{day}.txt").read_text()
    assert arguments.startswith(f"audit /srv/data/date={day} ")
    assert arguments.endswith(f" --history history --as-of {day}\n")


def test_the_airflow_dag_is_scheduled_by_data_interval():
    """Airflow 3 turns a cron string or `@daily` into a timetable whose `ds` is the day of the run."""
    ((_, code),) = blocks("docs/nightly.md", "python3")
    nodes = list(ast.walk(ast.parse(code)))
    assigned = {node.targets[0].id: node.value for node in nodes if isinstance(node, ast.Assign)}
    (schedule,) = [node.value for node in nodes if isinstance(node, ast.keyword) and node.arg == "schedule"]
    assert assigned[schedule.id].func.id == "CronDataIntervalTimetable"
