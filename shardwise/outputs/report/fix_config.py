"""Writes fix.yaml: the config with which one rewrite takes every safe step of every finding's fix."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

import yaml

from shardwise import storage
from shardwise.checks.context import Context
from shardwise.checks.fixes import Edit, Reject, Rewrite, Step
from shardwise.checks.registry import check_for
from shardwise.checks.verdicts import Problem
from shardwise.outputs.stored.report import SafeFix
from shardwise.wording import counted, printable, storable

HEADER = "# Written by `shardwise audit`"

_Path: TypeAlias = tuple[str, ...]
# These decide what the checks find, or how the input is read. The runner is left out, so no cloud job starts unasked.
_ALWAYS_KEPT = (
    *("find_splits", "limits", "structure", "checks", "duplicates", "variable_length", "samples"),
    *("label", "group", "roles"),
    *("requester_pays", "billing_project"),
)


class _Setting(NamedTuple):
    """Keys to set under `path`, or an item for the list there."""

    path: _Path
    value: Mapping[str, object] | list[str]
    comment: str = ""
    is_active: bool = True


@dataclass(frozen=True)
class FixConfig:
    problems: Sequence[Problem]
    context: Context

    def safe_fix(self) -> SafeFix | None:
        """None if the command would mend nothing, or would refuse the input."""

        def is_mended(problem: Problem) -> bool:
            return any(not step.risk for step in problem.fix.steps)

        blocking = (each for each in self.problems if check_for(each.code).stops_rewrites and each.severity != "info")
        can_run = all(map(is_mended, blocking)) and any(map(is_mended, self.problems))
        return self._command if can_run else None

    @property
    def _command(self) -> SafeFix:
        has_features = self.context.dataset.whole.record_type != "other"
        return SafeFix(command="normalize" if has_features else "reshard", out=storable(self.context.commands.out))

    def text(self) -> str:
        lines = [
            f"{HEADER}, which replaces this file each time. To apply it, run this in its folder:",
            f"#   {self._command.line()}",
            "# Repairs come first, and a repaired record is not rejected. The input is never changed.",
            "# A step that could lose sound data is commented out. To take it, remove the # from its lines.",
        ]
        entries = [_Setting((), self._settings()), _Setting(("normalize",), {"only_listed": True}), *self._steps()]
        if "max_reject_share" in (rewrite := self.context.config.rewrite).model_fields_set:
            entries.append(_Setting(("rewrite",), {"max_reject_share": rewrite.max_reject_share}))
        return "\n".join([*lines, *_lines(entries, 0)]) + "\n"

    def _settings(self) -> dict[str, object]:
        config, inputs = self.context.config, self.context.commands.inputs
        steps = (step for problem in self.problems for step in problem.fix.steps)
        keys = {*_ALWAYS_KEPT, *(key for step in steps if isinstance(step, Reject) for key in step.needs)}
        kept = config.model_dump(mode="json", by_alias=True, exclude_defaults=True, include=keys)
        for key in kept.keys() & {"schema", "spec", "label_map", "baseline", "history"}:
            kept[key] = storage.absolute(kept[key])
        if "rules" in kept:  # A function cannot be written down.
            kept["rules"] = {name: rule for name, rule in config.rules.items() if isinstance(rule, str)}
        by_split = defaultdict(list)
        for split, given in inputs:
            by_split[split].append(given)
        unnamed = by_split.pop(None, None)
        named = {"inputs": unnamed, "splits": dict(by_split)}
        return {"format_version": 1, **{key: value for key, value in named.items() if value}, **kept}

    def _steps(self) -> Iterator[_Setting]:
        steps = [(step, problem) for problem in self.problems for step in problem.fix.steps]
        for step, problem in sorted(steps, key=lambda pair: (isinstance(pair[0], Reject), bool(pair[0].risk))):
            action = f"drop {_records_of(problem)}" if isinstance(step, Reject) and not step.records else step.action
            comment = f"{problem.code}: {action}." + (f" Left out, because {step.risk}." if step.risk else "")
            for path, value in _settings_of(step):
                yield _Setting(path, value, comment, not step.risk)


def _records_of(problem: Problem) -> str:
    count = counted(problem.where.hits, problem.unit)
    return count if problem.unit == "record" else f"the records that hold {count}"


def _settings_of(step: Step) -> Iterator[tuple[_Path, Mapping[str, object] | list[str]]]:
    if isinstance(step, Edit):
        yield (
            ("normalize", "list_rules" if step.feature.is_list else "rules", storable(step.feature.name)),
            dict(step.rule),
        )
    elif isinstance(step, Reject):
        yield ("normalize", "reject"), [step.name]
    elif isinstance(step, Rewrite):
        for dotted, value in step.settings:
            section, key = dotted.split(".")
            yield (section,), {key: value}


def _lines(entries: Sequence[_Setting], depth: int) -> Iterator[str]:
    """YAML for entries whose paths agree up to `depth`. A key is written once, by the first entry that sets it."""
    indent, written = "  " * depth, set[str]()
    below: dict[str, list[_Setting]] = defaultdict(list)
    for entry in entries:
        if len(entry.path) > depth:
            below[entry.path[depth]].append(entry)
    for entry in (each for each in entries if len(each.path) == depth):
        value = entry.value
        if isinstance(value, Mapping):
            value = {key: each for key, each in value.items() if key not in written}
        if not value or not written.isdisjoint(value):
            continue
        written.update(value)
        yield from [f"{indent}# {printable(entry.comment)}"] * bool(entry.comment)
        yield from (f"{indent}{'' if entry.is_active else '# '}{line}" for line in _yaml(value))
    for key, inner in below.items():
        # A rule with no keys must say so, and one with only commented keys must be commented too.
        is_rule, active = depth == 2, [entry for entry in inner if entry.is_active]
        *name, opening = _yaml({key: {}})
        is_bare = is_rule and active and not any(entry.value for entry in active)
        if is_bare:
            yield f"{indent}# {printable(active[0].comment)}"
        mark = "# " if is_rule and not active else ""
        yield from (f"{indent}{mark}{line}" for line in [*name, opening if is_bare else opening.removesuffix(" {}")])
        yield from _lines(inner, depth + 1) if not is_bare else ()


def _yaml(value: object) -> list[str]:
    return str(yaml.safe_dump(value, sort_keys=False, allow_unicode=True, width=2**30)).rstrip("\n").split("\n")
