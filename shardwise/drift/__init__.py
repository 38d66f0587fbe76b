"""How data differs from a reference: earlier nights, a baseline, another split or the other shards."""
