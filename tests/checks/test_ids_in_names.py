"""Names that hold ids are told from a wide table and from sparse features."""

import random
import uuid

import pytest

from tests.support.records import example, write_shard
from tests.support.running import findings

NAMES = {
    "clicked_*": lambda rng, row: [f"clicked_{rng.getrandbits(30)}" for _ in range(5)],
    "*/score": lambda rng, row: [f"{uuid.UUID(int=rng.getrandbits(128))}/score" for _ in range(5)],
    "sparse": lambda rng, row: [f"word{rng.randrange(1200)}" for _ in range(20)],
    "wide": lambda rng, row: [f"f{column}" for column in range(1500 * (row < 5))],
}


@pytest.mark.parametrize("family", NAMES)
def test_only_names_that_hardly_ever_repeat_are_reported(tmp_path, family):
    rng = random.Random(0)
    records = [example(dict.fromkeys(NAMES[family](rng, row), 1), label=1) for row in range(300)]
    found = findings(write_shard(tmp_path / "data", records), "ids-in-names")
    assert [f"1,500 names like {family}," in each.message for each in found] == [True] * ("*" in family)
