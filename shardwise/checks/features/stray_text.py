from collections.abc import Iterator, Mapping

from shardwise.checks.check import Check
from shardwise.checks.evidence import Group
from shardwise.checks.fixes import Edit, Fix
from shardwise.checks.verdicts import Verdict
from shardwise.inputs.table_file import OddCells
from shardwise.records.columns import FeatureId
from shardwise.records.tally import Location, Tally
from shardwise.state.shard import ShardProfile
from shardwise.wording import counted, printable

_Label = tuple[str, str]  # What the cells do to the column, and the kind that it has without them.


class StrayText(Check[FeatureId, _Label]):
    """A column of CSV or JSON lines has cells that make text of its numbers or lists.

    One such cell, such as `12 kg`, `1,200`, `?` or a repeated header, makes the whole feature text, since that loses no
    value. The message gives the line of the first. In CSV, `n/a`, `N/A` and `#N/A` are read as empty, which is a note.
    A field of JSON that mixes objects, lists and single values is read as JSON text.

    A column is not judged if most of it is words, if it has several ids or bands such as `C536379` or `5+`, or if a
    cell has a leading zero.
    """

    code = "stray-text"
    severity = "warning"
    grading = "A note if the column is still read as numbers."
    fix = "Mend or empty those cells. If the column is meant as text, give it the rule `{cast: bytes}`."
    merges_alike = True

    def observe(self, shard: ShardProfile) -> Iterator[tuple[FeatureId, _Label, Group]]:
        layout = shard.shard.table and shard.shard.table.layout
        for odd in layout.odd_cells if layout else ():
            yield FeatureId(*odd.feature), (odd.effect, odd.kind), _group(shard, odd)

    def conclude(self, evidence: Mapping[FeatureId, Mapping[_Label, Group]]) -> Iterator[Verdict]:
        unclear = []
        for feature, groups in evidence.items():
            [((effect, kind), group)] = groups.items()
            if effect == "unclear":
                unclear.append((feature, "it has numbers, but may be meant as text"))
            elif self.is_ignored(feature) or effect == "misfit":  # A misfit is a type-conflict.
                continue
            elif effect == "json":
                message = (
                    f"It is read as JSON text, since objects, lists or single values are mixed in {self.name(group)}."
                )
                advice = "Give it one shape on every line. If it is meant as text, give it the rule `{cast: bytes}`."
                yield self.problem(message, group, [feature], fix=advice)
            else:
                yield self._judge(feature, effect == "text", kind, group)
        yield from self.skipping(unclear)

    def _judge(self, feature: FeatureId, is_text: bool, kind: str, group: Group) -> Verdict:
        cells = f"{counted(group.hits, 'cell')} in {self.name(group)}"
        paths = [printable(place.shard.removeprefix(self.context.root)) for place in group.first]
        first = f" The first is on line {group.total:,} of {paths[0]}." if paths else ""
        if not is_text:
            advice = "If those values are really missing, leave the cells empty."
            return self.problem(
                f"N/A is read as empty in {cells}.{first}", group, [feature], fix=advice, severity="info"
            )
        action = f"cast {feature} to {kind}, and drop any record whose cell is no such number"
        cast = Edit(action=action, risk="the cells can often be mended", feature=feature, rule=(("cast", kind),))
        message = f"It is read as text, and not as numbers, because of {cells}.{first}"
        return self.problem(message, group, [feature], fix=Fix(self.fix, steps=(cast,)))


def _group(shard: ShardProfile, odd: OddCells) -> Group:
    """Only one file's cell is located, so the group's total is its line."""
    if not odd.first:
        return Group.of(shard, Tally(odd.total))
    record, offset, line = odd.first
    return Group.of(shard, Tally(odd.total, (Location(shard.shard.path, record, offset),)), line)
