"""The explanations of finding codes, for `shardwise explain` and docs/findings.md."""

import inspect
from typing import Any

from shardwise.checks.check import Check
from shardwise.checks.registry import CHECKS
from shardwise.outputs.stored.finding import SEVERITIES


def summary(check: type[Check[Any, Any]]) -> str:
    return paragraphs(check)[0]


def paragraphs(check: type[Check[Any, Any]]) -> list[str]:
    """What the code means, its severity, and how to fix it."""
    meaning = [" ".join(paragraph.split()) for paragraph in (inspect.getdoc(check) or "").split("\n\n")]
    return [*meaning, f"Severity: {check.grading or check.severity}.", f"Fix: {check.fix}"]


def _severity(check: type[Check[Any, Any]]) -> str:
    if not check.grading:
        return check.severity
    named = f"{check.severity} {check.grading.lower()}"
    return f"up to {next(level for level in SEVERITIES if level in named)}"


def markdown() -> str:
    """An index of the codes, with an anchor for each."""
    lines = [
        "# Findings",
        "",
        "<!-- Generated from the checks by `make docs`. -->",
        "",
        "`shardwise explain CODE` says what a finding means, how it is graded and how to fix it. The",
        "[config](configuration.md#checks) can change any severity, or silence a code for a feature.",
        "",
    ]
    lines += [f'- <a id="{check.code}"></a>`{check.code}` ({_severity(check)}): {summary(check)}' for check in CHECKS]
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    print(markdown(), end="")
