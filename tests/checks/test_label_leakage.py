import random

import pytest

from tests.support.datasets import written
from tests.support.running import findings

CODE = "label-leakage"


def leaks(folder, more, count=1200, rate=0.25, is_sorted=False, name="label", **settings):
    """`more` gives a record's other features, from its label."""
    rng = random.Random(0)
    labels = [int(rng.random() < rate) for _ in range(count)]
    records = [
        {name: label, "amount": rng.lognormvariate(3 + label, 1), "city": f"c{rng.randrange(9)}", **more(rng, label)}
        for label in (sorted(labels) if is_sorted else labels)
    ]
    return {each.features[0]: each.severity for each in findings(written(folder, records), CODE, **settings)}


def noisy(rng, label, rate=0.002):
    return label ^ (rng.random() < rate)


LEAKS = {
    "a flag": lambda rng, label: {"x": noisy(rng, label)},
    "an exact copy": lambda rng, label: {"x": label},
    "a category": lambda rng, label: {"x": rng.choice([["paid", "sent", "new"], ["held", "void"]][noisy(rng, label)])},
    "a number": lambda rng, label: {"x": rng.random() + noisy(rng, label)},
    "an amount that is else zero": lambda rng, label: {"x": rng.expovariate(0.1) * noisy(rng, label)},
    "a band of numbers": lambda rng, label: {"x": rng.random() + (0 if label else rng.choice([-1, 1]))},
    "presence": lambda rng, label: {"x": rng.random()} if noisy(rng, label) else {},
    "text that is else empty": lambda rng, label: {"x": f"the case {rng.random()} was closed by us" * label},
}
HONEST = {
    "a strong predictor": lambda rng, label: {"x": rng.gauss(3.6 * label, 1)},
    "a related flag": lambda rng, label: {"x": noisy(rng, label, 0.04)},
    "the label's name": lambda rng, label: {"label_name": ["ok", "bad"][label]},
    "its name under another": lambda rng, label: {"species": ["cat", "dog"][label]},
    "its one-hot vector": lambda rng, label: {"x": [1 - label, label]},
    "ids": lambda rng, label: {"id": label * 10**6 + rng.randrange(10**6), "patient_id": 2 * rng.randrange(20) + label},
    "a number that identifies someone": lambda rng, label: {"weight": 50.5 + 2 * rng.randrange(20) + label},
}


@pytest.mark.parametrize("name", LEAKS)
def test_a_leak_is_found(tmp_path, name):
    assert leaks(tmp_path, LEAKS[name]) == {"x": "warning"}


@pytest.mark.parametrize("name", HONEST)
def test_what_is_no_leak_is_left_alone(tmp_path, name):
    assert not leaks(tmp_path, HONEST[name])


def test_a_leak_that_the_sample_cannot_show_is_found(tmp_path):
    assert leaks(tmp_path, LEAKS["a number"], 6000, is_sorted=True) == {"x": "warning"}


def test_a_few_records_that_happen_to_be_separable_are_left_alone(tmp_path):
    assert not leaks(tmp_path, LEAKS["a number"], 100, 0.5)


def test_a_given_label_and_its_own_id(tmp_path):
    def more(rng, label):
        return {"churned_id": label + 1, "churned_at_night": label}

    assert not leaks(tmp_path, more, name="churned")
    assert leaks(tmp_path, more, name="churned", label="churned") == {"churned_at_night": "warning"}


def test_a_quantity_is_given_away_by_a_function_of_it(tmp_path):
    rng = random.Random(0)
    prices = [rng.lognormvariate(4, 1) for _ in range(1500)]
    records = [{"target": each, "tax": round(each * 0.2, 2), "quote": each * rng.gauss(1, 0.1)} for each in prices]
    assert [each.features for each in findings(written(tmp_path, records), CODE)] == [("tax",)]
