"""The sample of identities, and the counts that follow from it."""

import random
from collections import Counter, defaultdict

import numpy as np
import pytest

from shardwise import thresholds
from shardwise.duplicates.repeats import Matches, MatchKey, find_matches
from shardwise.state.occurrences import OCCURRENCE, IdentitySample, condensed, joined
from tests.duplicates.test_identity import INPUTS, write
from tests.support.running import findings, report_of


def occurrences(seed, count, distinct):
    rng, rows = np.random.default_rng(seed), np.zeros(count, OCCURRENCE)
    rows["high"] = rng.choice(np.random.default_rng(0).integers(0, 2**64, distinct, np.uint64), count)
    rows["label"], rows["index"], rows["source"] = rng.integers(1, 3, count), np.arange(count), seed
    rows["count"], rows["is_telling"] = 1, True
    return rows


@pytest.mark.parametrize("distinct", [3, 40, 2000])
def test_counts_are_those_of_plain_sets_however_the_rows_were_condensed(distinct):
    a, b = occurrences(0, 500, distinct), occurrences(1, 200, distinct)
    b["split"] = 1
    parts = [condensed(part.copy()).tobytes() for rows in (a, b) for part in np.array_split(rows, 3)]
    found = find_matches(joined(parts), "ab").found
    labels = defaultdict(set)
    for row in [*a, *b]:
        labels[row["high"]].add(row["label"])
    assert found[MatchKey("repeat", "a", "a", "telling")].records == 500 - len(set(a["high"]))
    assert found[MatchKey("leak", "b", "a", "telling")].records == np.isin(b["high"], a["high"]).sum()
    assert found[MatchKey("conflict", "a", "a", "telling")].records == sum(len(labels[each]) > 1 for each in a["high"])


@pytest.mark.parametrize("distinct", [5, 60, 5000])
def test_samples_merge_alike_in_any_order(monkeypatch, distinct):
    monkeypatch.setattr(thresholds, "SAMPLED_IDENTITIES", 50)
    parts = [IdentitySample(occurrences(seed, 90, distinct).tobytes(), paths={seed: "p"}) for seed in range(9)]
    whole = joined(part.packed for part in parts)
    seen = set()
    for seed in range(5):
        pile = random.Random(seed).sample(parts, len(parts))
        while len(pile) > 1:
            pile = [*pile[2 + seed :], IdentitySample.merge(pile[: 2 + seed])]
        sample, counts = pile[0].trimmed(), Counter()
        for row in sample.rows:
            counts[int(row["high"])] += row["count"]
        assert counts == dict(sorted(Counter(whole["high"].tolist()).items())[:50])
        found = Matches.of_samples({"a": pile[0]})
        seen.add((found.share, *((key, each.records, each.pairs) for key, each in sorted(found.found.items()))))
    assert len(seen) == 1


def test_beyond_the_sample_the_count_is_an_estimate_with_its_error(tmp_path, monkeypatch):
    monkeypatch.setattr(thresholds, "SAMPLED_IDENTITIES", 300)
    rng = random.Random(0)
    records = [INPUTS["vector"](rng) for _ in range(2400)]
    data = write(tmp_path, train=records[:2000], test=records[1600:])
    report = report_of(data)
    (found,) = (each for each in report.findings if each.code == "split-leakage")
    margin = int(found.message.partition("± ")[2].partition(")")[0])
    assert abs(found.count - 400) <= margin < 130
    assert any("outside a sample" in line for line in report.not_checked)
    assert [each.count for each in findings(data, "split-leakage", duplicates={"enabled": True})] == [400]
