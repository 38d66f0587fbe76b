from collections.abc import Mapping

from shardwise.checks.evidence import Group
from shardwise.checks.files.fault_check import FaultCheck
from shardwise.checks.fixes import Fix, Rewrite
from shardwise.checks.selectors import unparsable
from shardwise.checks.verdicts import Records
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
    stops_rewrites = False
    faults = QUIRKS

    def describe(self, everything: Group, causes: Mapping[tuple[Fault, str], Group]) -> str:
        return (
            f"TensorFlow refuses or misreads {counted(everything.hits, 'record')} in {self.name(everything)},"
            f" for {self.itemize(causes)}."
        )

    def fix_for(self, faults: set[Fault], everything: Group) -> Fix:
        steps = [Rewrite(action="write them again in the usual encoding")]
        if Fault.STRAY_FIELD in faults:
            settings = (("normalize.drop_stray_fields", True),)
            steps.append(Rewrite(action="leave out the unknown fields, which no reader takes", settings=settings))
        return Fix("Have the writer use protobuf's own encoder.", steps=tuple(steps))

    def at_fault(self, everything: Group) -> Records:
        return Records(unparsable, everything)
