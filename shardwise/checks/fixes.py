"""A finding's fix, as a value. The report words it and writes fix.yaml from it, once every check has run."""

from dataclasses import dataclass

from shardwise.records.columns import FeatureId


@dataclass(frozen=True, kw_only=True)
class Step:
    """Something that `normalize` can do. A step that has a `risk` is in fix.yaml, but commented out."""

    action: str  # It follows "fix.yaml will": "rename userId to user_id".
    risk: str = ""  # A clause on how it could lose sound data or change a right value.


@dataclass(frozen=True, kw_only=True)
class Edit(Step):
    """Repairs one feature with these keys of a `normalize` rule."""

    feature: FeatureId
    rule: tuple[tuple[str, str | int | bool], ...] = ()


@dataclass(frozen=True, kw_only=True)
class Reject(Step):
    """Drops the records that `--reject NAME` picks out, unless an edit has repaired them."""

    name: str
    needs: tuple[str, ...] = ()  # The config keys without which the check would not find them, such as `schema`.
    records: int = 0  # If it drops other records than the finding counts, as the far side of a leak.


@dataclass(frozen=True, kw_only=True)
class Rewrite(Step):
    """Writes the shards again, with these dotted config keys. With none, any rewrite is the fix."""

    settings: tuple[tuple[str, str | bool], ...] = ()


@dataclass(frozen=True)
class Fix:
    advice: str = ""  # Sentences on what only a person can do.
    code: tuple[str, ...] = ()  # Lines that follow the advice: Python to paste, or a command that changes no data.
    steps: tuple[Step, ...] = ()
    rejects: bool = False  # Whether dropping the finding's records is a fix. `Check.problem` adds that step.
    risk: str = ""  # Of dropping them, if the check knows of one.


def or_reject(advice: str, risk: str = "") -> Fix:
    """The advice, or else dropping the records at fault."""
    return Fix(advice, rejects=True, risk=risk)


def skipping_damage(advice: str, risk: str = "") -> Fix:
    """The advice, or else leaving out what cannot be read."""
    settings = (("rewrite.skip_damaged", True),)
    return Fix(advice, steps=(Rewrite(action="leave out what cannot be read", risk=risk, settings=settings),))
