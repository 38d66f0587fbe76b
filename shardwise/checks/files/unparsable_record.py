from collections.abc import Mapping

from shardwise.checks.evidence import Group
from shardwise.checks.files.fault_check import FaultCheck
from shardwise.checks.selectors import Selector, unparsable
from shardwise.records.faults import QUIRKS, Fault
from shardwise.wording import counted


class UnparsableRecord(FaultCheck):
    """A record is a valid proto that TensorFlow's parser refuses or misreads.

    `tf.io.parse_example` has a fast parser of its own, which takes only what protobuf's usual writers produce. It fails
    on unknown fields inside `Features`, and on a list that mixes packed and unpacked numbers. In some such cases it
    silently drops values instead. These records are counted and profiled as protobuf reads them.
    """

    code = "unparsable-record"
    severity = "error"
    reads_features = True
    fix = "Write them again in the usual encoding with `shardwise normalize`."
    names_records = True
    faults = QUIRKS

    def describe(self, everything: Group, causes: Mapping[tuple[Fault, str], Group]) -> str:
        return (
            f"TensorFlow refuses or misreads {counted(everything.hits, 'record')} in {self.name(everything)},"
            f" for {self.itemize(causes)}."
        )

    def fix_for(self, faults: set[Fault]) -> str:
        commands = self.context.commands
        if Fault.STRAY_FIELD not in faults:
            return f"Write them again in the usual encoding:\n{commands.rewrite('normalize')}"
        lines = commands.rewrite_with({"normalize": {"drop_stray_fields": True}})
        return f"Write them again without the unknown fields, with this in fix.yaml:\n{lines}"

    def selector(self) -> Selector:
        return unparsable
