"""The findings as JUnit XML, which CI systems show as tests."""

from typing import Literal
from xml.etree import ElementTree

from shardwise import storage
from shardwise.checks.registry import CHECKS
from shardwise.outputs.report.notes import describe_not_compared
from shardwise.outputs.stored.finding import Finding
from shardwise.outputs.stored.report import Report
from shardwise.wording import listed, printable


def junit_xml(report: Report, fail_on: Literal["error", "warning", "never"]) -> bytes:
    """A test case for each check, which fails if it has a finding at or above `fail_on`."""
    suite = ElementTree.Element("testsuite", name="shardwise", tests=str(len(CHECKS)), errors="0")
    for check in CHECKS:
        case = ElementTree.SubElement(suite, "testcase", classname="shardwise", name=check.code)
        findings = [finding for finding in report.findings if finding.code == check.code]
        text = "\n\n".join([*map(_describe, findings), *describe_not_compared(report, check.code)])
        if check.code in report.skipped_checks:
            ElementTree.SubElement(case, "skipped", message=report.skipped_checks[check.code])
        elif fail_on != "never" and any(finding.is_at_least(fail_on) for finding in findings):
            ElementTree.SubElement(
                case, "failure", type=findings[0].severity, message=printable(findings[0].message)
            ).text = text
        elif text:
            ElementTree.SubElement(case, "system-out").text = text
    if report.fix_command:
        ElementTree.SubElement(suite, "system-out").text = f"To apply every safe fix:\n  {report.fix_command}"
    suite.set("failures", str(len(suite.findall("*/failure"))))
    suite.set("skipped", str(len(suite.findall("*/skipped"))))
    suites = ElementTree.Element("testsuites")
    suites.append(suite)
    return bytes(ElementTree.tostring(suites, "utf-8", xml_declaration=True))


def is_junit(path: str) -> bool:
    """Whether the file is empty or an earlier audit's, and so may be replaced. Another tool's results may not."""
    with storage.at(path).open(path) as file:
        start = file.read(1000)
    return not start or b'<testsuite name="shardwise"' in start


def _describe(finding: Finding) -> str:
    """XML cannot hold control characters at all, so they are written as escapes."""
    lines = [f"{finding.severity}: {listed([*finding.features, *finding.feature_lists], most=20)}", finding.message]
    lines += [f"At {example.shard}, record {example.record}" for example in finding.examples[:3]]
    return "\n".join(map(printable, [*lines, *f"Fix: {finding.fix}".split("\n")]))
