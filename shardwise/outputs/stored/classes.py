"""report.json's tables of classes."""

from shardwise.outputs.stored.model import Stored


class ReportedClass(Stored):
    """`records` is by split. A record counts once for each class that it has."""

    id: int | None = None
    name: str | None = None
    records: dict[str, int]


class ReportedClasses(Stored):
    """One label's classes, and those that only its label map has. `classes` is empty if its values are withheld."""

    feature: str
    is_feature_list: bool = False
    class_counts: dict[str, int]  # By split, how many classes it has.
    classes: list[ReportedClass]
