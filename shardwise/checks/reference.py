"""The explanations of finding codes, for `shardwise explain` and docs/findings.md."""

import inspect
import textwrap
from typing import Any

from shardwise.checks.check import Check
from shardwise.checks.registry import CHECKS


def summary(check: type[Check[Any, Any]]) -> str:
    return paragraphs(check)[0]


def paragraphs(check: type[Check[Any, Any]]) -> list[str]:
    """What the code means, its severity, and how to fix it."""
    meaning = [" ".join(paragraph.split()) for paragraph in (inspect.getdoc(check) or "").split("\n\n")]
    return [*meaning, f"Severity: {check.grading or check.severity}.", f"Fix: {check.fix}"]


def markdown() -> str:
    lines = [
        "# Findings",
        "",
        "<!-- Generated from the checks by `make docs`. -->",
        "",
        "`shardwise explain CODE` prints the same text. The [config](configuration.md#checks) can change any severity,",
        "or silence a code for a feature.",
        "",
        "| Code | Meaning | Severity |",
        "|---|---|---|",
    ]
    for check in CHECKS:
        lines.append(
            f"| [`{check.code}`](#{check.code}) | {summary(check)} | {'graded' if check.grading else check.severity} |"
        )
    for check in CHECKS:
        lines += ["", f"## {check.code}"]
        for paragraph in paragraphs(check):
            lines += ["", textwrap.fill(paragraph, 120, break_on_hyphens=False)]
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    print(markdown(), end="")
