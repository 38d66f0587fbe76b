"""shardwise explain"""

import click


@click.command(short_help="Say what a finding means and how to fix it.")
@click.argument("code", required=False)
def explain(code: str | None) -> None:
    """Say what the finding CODE means and how to fix it. With no CODE, list them all."""
    from shardwise.checks import reference
    from shardwise.checks.registry import CHECKS, check_for

    if code is None:
        for listed in CHECKS:
            click.echo(f"{listed.code:22}{reference.summary(listed)}")
        return
    check = check_for(code.lower().replace("_", "-"))
    click.secho(check.code, bold=True)
    for paragraph in reference.paragraphs(check):
        click.echo("\n" + click.wrap_text(paragraph, 100))
