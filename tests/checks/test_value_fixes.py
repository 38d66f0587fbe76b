"""The fix that a check of values prints removes its finding, and no other record."""

import pytest

from tests.support.datasets import ANIMALS, BOX, CLASS, detections, written
from tests.support.fixes import run_fix
from tests.support.rewrites import decoded, payloads
from tests.support.running import findings

FAULTS = {
    "list-mismatch": {CLASS + "label": [1], CLASS + "text": ["cat"]},
    "invalid-box": {BOX + "xmin": [0.1, 1.0], BOX + "xmax": [0.5, 0.2]},
    "label-mismatch": {CLASS + "label": [1, 2], CLASS + "text": ["Cat", "dgo"]},
    "label-mismatch, with a map": {CLASS + "label": [1, 6], CLASS + "text": ["cat", "cow"]},
    "blank-value": {"image/filename": " "},
    "rare-spelling": {CLASS + "text": ["cat ", "cat "], CLASS + "label": [7, 7]},
}


@pytest.mark.parametrize("case", FAULTS)
@pytest.mark.slow
def test_the_printed_fix_removes_the_finding(tmp_path, monkeypatch, case):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "my classes.txt").write_text("\n".join(ANIMALS))
    code, settings = case.split(",")[0], {"label_map": "my classes.txt"} if "map" in case else {}
    records = [
        record | FAULTS[case] if row in (5, 150) else record for row, record in enumerate(detections(200, 1, [2]))
    ]
    [found] = findings(written(tmp_path / "data", records, shards=2), code, **settings)
    out = run_fix("data", tmp_path, uncomment=code == "blank-value", **settings)
    assert findings(out, code, **settings) == []
    kept = [int(decoded(payload)["image/filename"][0].split(b".")[0]) for payload in payloads(out)]
    assert (found.count, kept) == (2, [row for row in range(200) if row not in (5, 150) or code == "rare-spelling"])


def test_the_printed_shuffle_mends_sorted_records(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert findings(written(tmp_path / "data", [{"label": row // 40} for row in range(400)], 2), "unshuffled")
    assert findings(run_fix("data", tmp_path)) == []
