"""The scanner's reading of ranking lists, held to protobuf's."""

from hypothesis import given, settings
from hypothesis import strategies as st

from shardwise.records.faults import Fault
from shardwise.records.fingerprints import fingerprints
from tests.scanner.test_scanner import by_protobuf, by_scanner, only_batch
from tests.support.ranking import ExampleListWithContext
from tests.support.records import delimited, entry, example, feature, ranking_list, write_shard
from tests.support.strategies import examples, wire_lists, wire_records


def list_by_protobuf(payload):
    parsed = ExampleListWithContext.FromString(payload)
    items = [by_protobuf(item.SerializeToString()) for item in parsed.examples]
    names = {name for item in items for name, _ in item}
    steps = {(name, True): [item.get((name, False), [None])[0] for item in items] for name in names}
    return by_protobuf(parsed.context.SerializeToString()) | steps


@settings(max_examples=150)
@given(st.lists(wire_lists, min_size=1, max_size=3), examples())
def test_decodes_any_encoding_of_a_list_as_protobuf_does(tmp_path, lists, plain):
    batch = only_batch(write_shard(tmp_path / "shard", [*lists, plain]))
    assert by_scanner(batch) == [*map(list_by_protobuf, lists), by_protobuf(plain)]
    sizes = [len(ExampleListWithContext.FromString(payload).examples) for payload in lists]
    assert batch.item_counts().tolist() == [*sizes, 0]


@settings(max_examples=150)
@given(st.lists(wire_records | examples(), max_size=4))
def test_no_example_is_taken_for_a_list(tmp_path, payloads):
    assert "example_list" not in only_batch(write_shard(tmp_path / "shard", payloads)).rows_by_type()


def test_an_example_whose_name_or_value_spells_a_list_stays_an_example(tmp_path):
    spelt = delimited(1, b"a") + delimited(2, feature(1).SerializeToString())
    payloads = [delimited(1, entry(spelt, b"")), example(inner=ranking_list([{"a": 1}]))]
    batch = only_batch(write_shard(tmp_path / "shard", payloads))
    assert (list(batch.rows_by_type()), by_scanner(batch)) == (["example"], list(map(by_protobuf, payloads)))


def test_messages_that_only_resemble_a_list_give_no_names(tmp_path):
    with_an_id = ranking_list([{"a": 1}]) + delimited(3, b"id")
    of_sequences = delimited(1, example({"a": 1}, {"s": [1]}))
    broken_item = ranking_list([{"a": 1}]) + delimited(1, delimited(1, entry(b"a", b"\x1a\x05")))
    batch = only_batch(write_shard(tmp_path / "shard", [with_an_id, of_sequences, broken_item]))
    assert (list(batch.columns()), batch.faults()[Fault.OTHER_MESSAGE].tally.total) == ([], 3)


def test_a_list_whose_names_hold_ids_is_skipped_before_it_fills_memory(tmp_path):
    payload = ranking_list([{f"id_{number}": 1} for number in range(2000)])
    batch = only_batch(write_shard(tmp_path / "shard", [payload]))
    assert (len(batch), list(batch.faults())) == (0, [Fault.TOO_SPARSE])


def test_fingerprints_ignore_the_order_of_keys_but_not_of_items(tmp_path):
    first, second = {"a": 1, "b": 2}, {"a": 3}
    payloads = [
        ranking_list([first, second], {"q": "x"}),
        delimited(2, example(q="x")) + delimited(1, example(b=2) + example(a=1)) + delimited(1, example(second)),
        ranking_list([second, first], {"q": "x"}),
        ranking_list([], {"q": "x"}),
        ranking_list([{}], {"q": "x"}),
        example(q="x"),
    ]
    records = only_batch(write_shard(tmp_path / "shard", payloads)).records
    whole, by_query = (list(map(tuple, fingerprints(records, keys, 100)[0])) for keys in ((), ["q"]))
    assert (whole[0] == whole[1], len(set(whole)), len(set(by_query))) == (True, 5, 1)
