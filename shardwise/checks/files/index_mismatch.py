from collections.abc import Iterator, Mapping

from shardwise.checks.check import Check
from shardwise.checks.evidence import Group
from shardwise.checks.fixes import Fix, Rewrite
from shardwise.checks.verdicts import Skip, Verdict
from shardwise.inputs.indexes import IndexFile
from shardwise.records.faults import READ_TWICE, Fault
from shardwise.records.index_file import read_index
from shardwise.records.tally import Tally
from shardwise.state.shard import ShardProfile
from shardwise.wording import share

_MISFITS = {
    "more": "lists more records than there are",
    "fewer": "lists fewer records than there are",
    "places": "has the right number of records, but other offsets or sizes",
    "malformed": "has a line that is not an offset and a size",
}
_DAMAGE = (*READ_TWICE, Fault.UNREADABLE, Fault.CHANGED)  # Other checks report these, and they would upset any index.


class IndexMismatch(Check[None, str]):
    """An index file does not fit its shard.

    DALI and the PyPI package tfrecord find records by an index, which has a line for each, with its offset and size.
    With a wrong one they fail, skip records or read garbage. An index has its shard's name, with or without the
    extension, and then `.idx`, `.index` or `.tfindex`. It is beside the shard, or in a folder such as `index/`,
    `idx_files/` or `train_idx/` beside the shard's folder. A file of another format under such a name is ignored.

    If the folders leave it open whose indexes they are, and none of them fits, this is a warning.
    """

    code = "index-mismatch"
    severity = "error"
    fix = "Make the indexes again with `tfrecord2idx`, or write new shards with `shardwise reshard --index`."

    def observe(self, shard: ShardProfile) -> Iterator[tuple[None, str, Group]]:
        has_framing = shard.compression in ("none", "gzip", "zlib") and shard.shard.table is None
        if shard.shard.indexes and has_framing and shard.faults.keys().isdisjoint(_DAMAGE):
            labels = {label for index in shard.shard.indexes for label in _labels(index, shard)}
            yield from ((None, label, Group.of(shard, Tally())) for label in labels)

    def judge(self, subject: None, groups: Mapping[str, Group]) -> Iterator[Verdict]:
        if unread := groups.get("unreadable"):
            yield Skip(self.code, "the index cannot be read", min(unread.splits), shards=unread.paths)
        if not (misfits := groups.get("misfit")):
            return
        said = [f"The index does not fit in {share(misfits.shards, groups['indexed'].shards, 'indexed shard')}."]
        said += [f"For {self.name(groups[label])} it {how}." for label, how in _MISFITS.items() if label in groups]
        said += ["The indexes may be those of other shards with the same names."] * ("sure" not in groups)
        advice = "To keep the shards as they are, make each index again with `tfrecord2idx SHARD INDEX`."
        advice += " A shard with fewer records than its index may have been cut short." * ("more" in groups)
        settings = (("rewrite.index", True), ("rewrite.compression", "none"))
        fix = Fix(advice, steps=(Rewrite(action="write the shards again with new indexes", settings=settings),))
        yield self.problem(" ".join(said), misfits, fix=fix, severity=None if "sure" in groups else "warning")


def _labels(index: IndexFile, shard: ShardProfile) -> list[str]:
    try:
        found = read_index(index.path)
    except OSError:
        return ["unreadable"]
    if found is None:
        return []
    if found == (shard.sound.total, shard.framing):
        return ["indexed", "sure"]
    surplus = found.records - shard.sound.total
    how = "malformed" if found.digest is None else "more" if surplus > 0 else "fewer" if surplus else "places"
    return ["indexed", "misfit", how, *["sure"] * (not index.is_guess)]
