"""The HTML with which a report shows itself in a notebook."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from html import escape

from shardwise.outputs.stored.finding import Finding
from shardwise.wording import counted, listed, printable

MAX_FINDINGS = 50


@dataclass(frozen=True)
class Origin:
    """The folder that a report was loaded from. Equal reports stay equal, wherever they are from."""

    folder: str | None = field(default=None, compare=False)


def framed(page: str, folder: str) -> str:
    """The whole page, in a frame that keeps its styles and scripts apart from the notebook's.

    The page reads its folder from the frame's name, for the fix command.
    """
    return (
        f'<iframe title="Shardwise audit" name="{escape(folder * folder.isprintable())}" sandbox="allow-scripts"'
        ' allow="clipboard-write" style="width: 100%; height: 720px; border: 0; resize: vertical"'
        f' srcdoc="{escape(page)}"></iframe>'
    )


def summary(records: int, shards: int, findings: Sequence[Finding]) -> str:
    def row(finding: Finding) -> str:
        cells = (finding.severity, finding.code, listed([*finding.features, *finding.feature_lists]), finding.message)
        return "".join(f'<td style="text-align: left">{escape(printable(cell))}</td>' for cell in cells)

    said = f"{counted(records, 'record')} in {counted(shards, 'shard')}, with {counted(len(findings), 'finding')}."
    if len(findings) > MAX_FINDINGS:
        said += f" These are the first {MAX_FINDINGS}."
    return f"<p>{said}</p><table>{''.join(f'<tr>{row(finding)}</tr>' for finding in findings[:MAX_FINDINGS])}</table>"
