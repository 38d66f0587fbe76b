"""Each feature's role: as guessed, as given, and as the report and fix.yaml carry it."""

import random

import pytest
import yaml

from shardwise import Config, ShardwiseError, find_shards
from shardwise.checks.planning import plan_profiles
from shardwise.pipelines import audit
from tests.support.datasets import ANIMALS, table, written
from tests.support.running import report_of


def padded(rng, value):
    length = rng.randint(5, 30)
    return [value() for _ in range(length)] + [0] * (32 - length)


COLUMNS = {
    "label": ("label", lambda rng, row: rng.randrange(100)),
    "example_id": ("id", lambda rng, row: rng.getrandbits(30)),
    "a": ("id", lambda rng, row: row + 500),
    "b": ("id", lambda rng, row: f"photos/{rng.getrandbits(40):x}.jpg"),
    "patientId": ("group", lambda rng, row: f"p{row // 4}"),
    "user_age": ("quantity", lambda rng, row: rng.randint(18, 90)),
    "product_id": ("category", lambda rng, row: rng.randrange(10**6, 10**6 + 150)),
    "c": ("time", lambda rng, row: 1_770_000_000_000 + rng.randrange(10**8) if row else 0),
    "d": ("time", lambda rng, row: f"2026-03-{rng.randint(10, 28)} 10:00:00"),
    "e": ("time", lambda rng, row: 20260301 + row // 100),
    "spend_to_date": ("quantity", lambda rng, row: 1000 * rng.lognormvariate(12, 2)),
    "ts_score": ("quantity", lambda rng, row: rng.random()),
    "start_hour": ("calendar", lambda rng, row: rng.randrange(24)),
    "trips_per_day": ("quantity", lambda rng, row: rng.randrange(9)),
    "f": ("calendar", lambda rng, row: rng.choice(["Mon", "Tue"])),
    "g": ("category", lambda rng, row: rng.choice(ANIMALS)),
    "h": ("category", lambda rng, row: rng.randrange(40)),
    "i": ("text", lambda rng, row: " ".join(rng.choices(ANIMALS, k=12))),
    "smiles": ("text", lambda rng, row: "".join(rng.choices("CNO=()1", k=20))),
    "j": ("tokens", lambda rng, row: padded(rng, lambda: rng.randrange(30_000))),
    "k": ("mask", lambda rng, row: padded(rng, lambda: 1)),
    "one_hot": ("vector", lambda rng, row: [int(place == row % 20) for place in range(20)]),
    "m": ("vector", lambda rng, row: [rng.random() for _ in range(8 if row % 50 else 5)]),
    "n": ("media", lambda rng, row: rng.randbytes(200)),
}


def roles_in(data, **settings):
    return {name: summary.role for name, summary in report_of(data, **settings).features.items()}


@pytest.mark.parametrize("order", ["a", "label", "g"])
def test_values_decide_in_whatever_order_the_records_come(tmp_path, order):
    rng = random.Random(order)
    records = [{name: make(rng, row) for name, (_, make) in COLUMNS.items()} for row in range(600)]
    data = written(tmp_path, sorted(records, key=lambda record: record[order]), shards=3)
    assert roles_in(data) == {name: role for name, (role, _) in COLUMNS.items()}


@pytest.mark.parametrize(
    ("record", "labels"),
    [
        ({"label": 3, "label_name": "cat", "class": 1, "label_weight": 0.5}, {"label", "label_name"}),
        ({"x": [0.5, 0.25], "y": 0.5}, {"y"}),
        ({"x": 0.25, "y": 0.5}, set()),
        ({"source": 7, "target": 9}, set()),
        ({"category": "toys", "cabin_class": 2, "target_pose": [0.5, 0.1], "num_labels": 3}, set()),
    ],
)
def test_a_label_is_guessed_only_where_little_else_could_be_meant(tmp_path, record, labels):
    assert {name for name, role in roles_in(written(tmp_path, [record] * 30)).items() if role == "label"} == labels


def test_a_feature_that_the_sample_lacks_gets_a_role_from_its_counts(tmp_path):
    late = {"label": 1, "seen": 1_770_000_000, "embedding": [0.5, 0.25], "blob": b"\xff\x00" * 50}
    roles = roles_in(written(tmp_path, [{"x": 0.5}] * 3300 + [late] * 5))
    assert roles == {"x": "quantity", "label": "label", "seen": "time", "embedding": "vector", "blob": "media"}


def test_given_roles_overrule_guesses_and_change_what_is_counted(tmp_path):
    data = written(
        tmp_path, [{"label": row % 3, "won": row % 2, "c1": 0.5, "c2": 0.5, "site": "a"} for row in range(90)]
    )
    given = {"label": "won", "group": "site", "roles": {"c*": "id", "c2": "time", "w*": "mask"}}
    features = report_of(data, **given).features
    assert {name: (each.role, each.role_is_given) for name, each in features.items()} == {
        "label": ("category", False),
        "won": ("label", True),
        "site": ("group", True),
        "c1": ("id", True),
        "c2": ("time", True),
    }
    listing = find_shards(data)
    assert plan_profiles(listing, Config(**given)).fingerprint != plan_profiles(listing, Config()).fingerprint


def test_names_that_match_nothing_are_reported(tmp_path):
    data = written(tmp_path, [{"species": row % 3} for row in range(30)])
    assert report_of(data, label="specis", roles={"z*": "id"}).notes == [
        "--label specis matches no feature. Did you mean species?",
        "In roles, z* matches no feature.",
    ]


@pytest.mark.parametrize("settings", [{"roles": {"x": "lable"}}, {"label": "x", "group": "x"}])
def test_bad_roles_are_refused(settings):
    with pytest.raises(ShardwiseError, match="label"):
        Config(**settings)


def test_fix_yaml_carries_the_given_roles(tmp_path):
    given = {"label": ["a"], "group": ["b"], "roles": {"c*": "id"}}
    audit(written(tmp_path / "data", table()), tmp_path / "out", Config(statistics={"enabled": False}, **given))
    assert given.items() <= yaml.safe_load((tmp_path / "out/fix.yaml").read_text()).items()
