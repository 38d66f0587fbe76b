"""Label maps and lists, as editors save them."""

import pytest

from shardwise.checks.values.label_maps import load_label_map


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(
    "lines",
    [
        ["cat", "great dane"],
        ["0:cat", "1:great dane"],
        ["# Pets", 'item { id: 0 name: "cat" }', 'item { id: 1 name: "great dane" }'],
    ],
)
def test_any_line_ending_gives_the_same_classes(tmp_path, lines, ending):
    (path := tmp_path / "classes.txt").write_bytes(f"\ufeff{ending.join(lines)}{ending}".encode())
    assert load_label_map(str(path)).classes == ((0, "cat"), (1, "great dane"))
