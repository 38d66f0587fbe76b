import pytest

from tests.support.healthy import KINDS, write_healthy
from tests.support.running import report_of


@pytest.mark.slow
@pytest.mark.parametrize("kind", KINDS)
def test_twenty_healthy_datasets_get_no_warning(tmp_path, kind):
    alarms = []
    for seed in range(20):
        report = report_of(write_healthy(tmp_path / str(seed), kind, seed))
        assert len(report.splits) > 1
        alarms += [(seed, each.code, each.message) for each in report.findings if each.is_at_least("warning")]
    assert not alarms
