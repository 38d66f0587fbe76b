"""Puts the page together, with its styles and scripts inlined."""

import base64
import hashlib
import re
from collections.abc import Sequence
from importlib.resources import files

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape

from shardwise.checks.context import Context
from shardwise.outputs.report.html.classes import class_panels
from shardwise.outputs.report.html.feature_table import feature_table
from shardwise.outputs.report.html.findings import sections
from shardwise.outputs.report.html.gate import verdict
from shardwise.outputs.report.html.map_plan import MapPlan, MapRow
from shardwise.outputs.report.html.nights import night_charts
from shardwise.outputs.report.html.pairs import Pairs
from shardwise.outputs.report.html.pictures.choosing import Pictures, image_features
from shardwise.outputs.report.html.series import overlaid
from shardwise.outputs.report.html.shard_list import shard_list
from shardwise.outputs.report.html.shard_map import STRIP_WIDTH, shard_map
from shardwise.outputs.report.html.text import features_of, shown
from shardwise.outputs.report.notes import describe_not_compared
from shardwise.outputs.report.terminal import conclusion, headline
from shardwise.outputs.stored.report import Report
from shardwise.state.profiling import ProfiledDataset
from shardwise.withholding import Withheld
from shardwise.wording import counted, listed, printable

MAX_SPEC_BYTES = 1_000_000
MAX_NOTES = 30
MAX_INPUTS = 20  # That the fix command is kept from writing into.

_STYLES = ("page.css", "nights.css", "classes.css", "pictures.css", "pairs.css", "narrow.css")
_SCRIPTS = ("charts.js", "table.js", "shards.js", "nights.js", "pictures.js", "page.js")
_TEMPLATES = Environment(
    loader=PackageLoader(__package__, "."),
    autoescape=True,
    trim_blocks=True,
    lstrip_blocks=True,
    undefined=StrictUndefined,
)


def html_report(
    report: Report, context: Context, profiled: ProfiledDataset, plan: MapPlan, rows: Sequence[MapRow], spec: str
) -> str:
    """`rows` are those of `plan`, and `spec` is feature_spec.py. It reads a few records again for their pictures."""
    whole, withheld = context.dataset.whole, Withheld.of(context.config)
    series, images = overlaid(report, context), image_features(whole)
    table = feature_table(report, series, whole, withheld)
    by_code = sections(report, profiled.inventory)
    carded = [card.number for section in by_code for card in section.cards]
    mapped = shard_map(report, plan, rows, profiled.inventory)
    kinds = {row.path: row.kinds for row in rows}
    shards = shard_list(report, profiled.inventory, [row.path for row in mapped.rows], set(carded), kinds)
    pictures = Pictures(context, profiled.inventory) if not withheld else None
    pairs = Pairs(context, profiled.inventory).of_findings((number, report.findings[number]) for number in carded)
    unpaired = ((number, report.findings[number]) for number in carded if number not in pairs)
    style, script = "\n".join(map(_asset, _STYLES)), "\n".join(map(_asset, _SCRIPTS))
    return _TEMPLATES.get_template("page.html.jinja").render(
        counted=counted,
        with_code=_with_code,
        with_flags=_with_flags,
        policy=f"default-src 'none'; img-src data:; style-src {_digest(style)}; script-src {_digest(script)};"
        " base-uri 'none'; form-action 'none'",
        style=Markup(style),
        script=Markup(script),
        report=report,
        name=shown(report.root.rstrip("/").rpartition("/")[2], 80),
        root=shown(report.root, 400),
        inputs="\n".join(printable(path) for _, path in context.commands.inputs[:MAX_INPUTS]),
        baseline=context.baseline and shown(context.baseline.folder, 400),
        splits=listed([f"{name} ({split.records:,})" for name, split in report.splits.items()], most=12),
        headline=headline(report),
        conclusion=conclusion(report),
        verdict=verdict(report, context),
        sections=by_code,
        classes=class_panels(context),
        nights=night_charts(context.tonight, not withheld),
        map=mapped,
        shards_json=Markup(shards.json),
        shards_left_out=shards.left_out,
        strip_width=STRIP_WIDTH,
        feature_count=len(whole.features),
        splits_drawn=sum(each.profile is not None for each in series),
        features_left_out=table.left_out,
        has_table=bool(whole.features) or any(map(features_of, report.findings)),
        table_json=Markup(table.json),
        samples=not withheld.is_everything,
        has_statistics=bool(context.statistics),
        image_count=len(images),
        galleries=pictures.galleries() if pictures else [],
        undrawn_boxes=pictures and pictures.undrawn_boxes(),
        offenders=pictures.of_findings(unpaired) if pictures else {},
        pairs=pairs,
        spec=_dictionaries(spec),
        notes=_notes(report),
    )


def _asset(name: str) -> str:
    return files(__package__).joinpath(name).read_text("utf-8")


def _digest(source: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()}'"


def _with_code(text: str) -> Markup:
    """Shardwise's own prose, in which backticks mark code."""
    parts = text.split("`")
    return Markup().join(Markup("<code>%s</code>") % part if place % 2 else part for place, part in enumerate(parts))


def _with_flags(text: str) -> Markup:
    """A browser would break a line between a flag's hyphens and its name."""
    parts = re.split(r"(?<![\w-])(--[a-z-]+)", text)
    return Markup().join(
        Markup('<code class="flag">%s</code>') % part if place % 2 else part for place, part in enumerate(parts)
    )


def _dictionaries(spec: str) -> Markup | None:
    """The module up to its list of files, which may be long, less its docstring. None if that is still too long."""
    source = escape(spec.partition("\nROOT = ")[0].partition("\n\n")[2].strip())
    return source if len(source.encode()) <= MAX_SPEC_BYTES else None


def _notes(report: Report) -> list[str]:
    notes = [shown(note, 600) for note in report.notes[:MAX_NOTES]]
    if len(report.notes) > len(notes):
        notes.append(f"report.json has {counted(len(report.notes) - len(notes), 'more note')}.")
    notes += [shown(line, 600) for line in describe_not_compared(report)]
    if report.skipped_files:
        paths = [shown(skipped.path.removeprefix(report.root)) for skipped in report.skipped_files[:6]]
        total = len(report.skipped_files)
        notes.append(f"Skipped {counted(total, 'side file')}: {listed(paths, total, most=6)}.")
    for reason in sorted(set(report.skipped_checks.values())):
        codes = [code for code, why in report.skipped_checks.items() if why == reason]
        notes.append(f"Skipped {listed(codes, most=len(codes))}: {reason}.")
    return notes
