import random

import pytest

from shardwise import find_shards
from shardwise.config import Limits, StatisticsSettings
from shardwise.personal import is_stand_in, masked, redacted
from shardwise.records.batch import read_batches
from shardwise.scanner.statistics import Summary
from shardwise.state.statistics.collector import collect
from shardwise.state.statistics.slicing import WHOLE
from shardwise.state.statistics.state import StatisticsState
from tests.support.records import example, write_shards
from tests.support.running import findings, result_of, selected

PERSONAL = {
    "e-mail": [
        *("git@example.org", "Anna <anna@example.wtf>"),
        *("anna@example.com", "Write to A.B+tag@mail.example.co.uk.", "<o'neil@example.ie>", "mailto:x_1@uni.edu"),
        *("josé@example.es", "anna@münchen.de", "anna@studio.photography", "ANNA@EXAMPLE.ORG", "a=anna%40example.com"),
        *("anna@example.com.jpg", "请联系anna@example.cn谢谢", "caf\udce9 anna@example.com", "\n\x10anna@example.com"),
    ],
    "phone": [
        *("+14155550132", "+1 (415) 555-0132", "(415)555-0132", "415-555-0132", "415.555.0132", "1-800-555-0199"),
        *("+44 (0)20 7946 0958", "(+49) 30 901820", "+33 6 12 34 56 78", "+91-98765-43210", "+1-415-555-0132x12"),
        *("Ring 020 7946 0958 today", "06 12 34 56 18", "090-1234-5678", "Tel: 4155550132", '{"phone": "4155550132"}'),
        *("In 2019 415-555-0132 9am", "+86 138 0013 8000", "my phone number is 415 555 0132."),
    ],
    "card": [
        *("4111111111111111", "4111 1111 1111 1111", "5555-5555-5555-4444", "378282246310005", "3782 822463 10005"),
        *("Paid by 6011111111111117.", "4242 4242 4242 4242 12/27", "2223003122003222", "30569309025904"),
    ],
}
HARMLESS = [
    *("logo@2x.png", "icon@dark.svg", "pkg@1.2.3", "@scope/pkg@1.0.0-beta.rc", "react@latest", "@anna hello", "a@b"),
    *("@anna@example.social", "git@example.com:a/b.git", "ftp://anna@example.com/a", "x@self.weight", "a@b.to(c)"),
    *("https://example.com/@anna.io", "meet @ example.com", "getty@tty1.service", "Object@1b6d3586", "5@3.50"),
    *("4111111111111112", "1234567812345670", "0.4111111111111111", "4111111111111111.5", "a4111111111111111"),
    *("1700000000", "1700000000123", "1700000000123456", "20240131235959", "2024-01-31 23:59:59+0530", "01-02-2020 10"),
    *("1.2.3", "10.0.19041.1234", "1.0.0+20130313144700", "192.168.100.1000", "+37.77492951", "+48.8577-002.2950"),
    *("37.7749, -122.4194", "978-0-306-40615-7", "0-306-40615-2", "4155550132", "+12 345 678 901", "+2019-01-01 10"),
    *("250 300 1000", "01 12 23 34 45", "SKU-415-555-0132", "415-555-0132-77", "7 4111 1111 1111 1111 1234 9"),
    *("550e8400-e29b-41d4-a716-446655440000", "img/4111111111111111_n.jpg", "\x01a@b.de\x02", "", "+", "(", "@"),
]


@pytest.mark.parametrize("kind", PERSONAL)
def test_personal_values_get_stand_ins_of_their_kind(kind):
    assert [text for text in PERSONAL[kind] if not masked(text).startswith(f"<{kind} ")] == []
    assert all(is_stand_in(masked(text)) and masked(masked(text)) == masked(text) for text in PERSONAL[kind])


def test_look_alikes_stay():
    assert [text for text in HARMLESS if masked(text) != text] == []


@pytest.mark.parametrize(
    ("feature", "is_phone"),
    [("phone", 1), ("user/phone_number", 1), ("homePhone", 1), ("phone_id", 0), ("hotel", 0), ("headphone", 0)],
)
def test_bare_digits_are_a_phone_number_only_by_their_features_name(feature, is_phone):
    assert is_stand_in(masked("4155550132", feature)) == is_phone
    assert masked("2024-01-31", feature) == "2024-01-31"


def test_a_number_is_found_at_any_place():
    for place in range(40):
        assert is_stand_in(masked("x" * place + " (415) 555-0132 " + "y" * (40 - place)))


def test_a_message_loses_only_the_addresses():
    address, phone = "anna@example.com", "+1 415 555 0132"
    assert redacted(f"Ask {address} or {phone}.") == f"Ask [{masked(address)[1:-1]}] or [{masked(phone)[1:-1]}]."


def test_random_bytes_are_not_personal(tmp_path):
    rng = random.Random(0)
    records = [example({"raw": [rng.randbytes(size) for size in (16, 32, 784)]}) for _ in range(5000)]
    assert not findings(write_shards(tmp_path, records), "personal-data")


def _with_check_digit(digits):
    total = sum(sum(divmod(int(digit) * (2 - place % 2), 10)) for place, digit in enumerate(reversed(digits)))
    return f"{digits}{-total % 10}"


def _shards(folder, values, size):
    records = [example({"n": value}) for value in values]
    return write_shards(folder, *(records[start : start + size] for start in range(0, len(records), size)))


@pytest.mark.parametrize("size", [5, 300])
def test_ids_that_pass_the_check_digit_by_chance_are_no_cards(tmp_path, size):
    ids = [str(4_000_000_000_000_000 + 7 * row) for row in range(300)]
    assert 20 < sum(each == _with_check_digit(each[:-1]) for each in ids) < 40
    assert not findings(_shards(tmp_path, ids, size), "personal-data")


@pytest.mark.parametrize(
    ("card", "others", "is_found"),
    [
        ("4111111111111111", "{:016x}", False),
        ("4111111111111111", "{:016X}", False),
        ("4111111111111111", "{:020x}", True),
        ("paid by 4111111111111111", "{:016x}", True),
        ("4111111111111111", "trace {:016x}", True),
    ],
)
def test_a_hexadecimal_id_that_happens_to_have_no_letter_is_no_card(tmp_path, card, others, is_found):
    rng = random.Random(0)
    values = [card, *(others.format(rng.getrandbits(64)) for _ in range(99))]
    assert bool(findings(_shards(tmp_path, values, 100), "personal-data")) == is_found


def test_a_card_that_is_called_one_is_found_among_ids(tmp_path):
    values = [f"order {4_000_000_000_000_000 + 7 * row}" for row in range(300)]
    values[17] = "card number 4111111111111111"
    data = _shards(tmp_path, values, 300)
    assert [record for _, record in selected(data, "personal-data")] == [17]


def test_cards_with_some_typing_errors_are_cards(tmp_path):
    cards = [_with_check_digit(str(520_000_000_000_000 + 977 * row)) for row in range(200)]
    cards[::5] = [f"{card[:-1]}{(int(card[-1]) + 1) % 10}" for card in cards[::5]]
    (finding,) = findings(_shards(tmp_path, cards, 100), "personal-data")
    assert finding.count == 160
    assert "card numbers" in finding.message


def test_one_address_beyond_the_sample_is_found_and_no_fix_drops_it(tmp_path):
    values = ["plain"] * 5000
    values[4321] = "anna@example.com or +1 415 555 0132"
    data = _shards(tmp_path, values, 5000)
    (problem,) = (each for each in result_of(data).problems if each.code == "personal-data")
    assert (problem.severity, problem.where.hits, problem.fix.steps) == ("info", 1, ())
    assert "e-mail addresses and phone numbers" in problem.message
    assert [record for _, record in selected(data, "personal-data")] == [4321]


def test_many_features_share_a_finding_that_counts_each_record_once(tmp_path):
    records = [
        example({f"f{n}": f"p{row}@example.com 415-555-0132" if row % 2 else "none" for n in range(5)})
        for row in range(100)
    ]
    data = write_shards(tmp_path, records)
    (finding,) = findings(data, "personal-data")
    assert (finding.count, len(finding.features), len(selected(data, "personal-data"))) == (50, 5, 50)


@pytest.mark.parametrize("count", [1, 40, 3000, 200_000])
def test_distinct_personal_values_are_counted_in_any_grouping(tmp_path, count):
    values = [f"+1415{5_000_000 + row}" for row in range(count)]
    parts = [[example({"n": [*values[start::3], *values[:9], "none"]})] for start in range(3)]
    shards = find_shards(write_shards(tmp_path, *parts)).shards
    states = [collect(read_batches(shard, Limits()), StatisticsSettings()) for shard in shards]
    merged = (StatisticsState.merge(states), StatisticsState.merge([states[2], StatisticsState.merge(states[:2])]))
    one, other = (Summary(each.slices[WHOLE].sketches.values()).texts()[3] for each in merged)
    assert one == other == pytest.approx(count + 1, rel=0.02)
