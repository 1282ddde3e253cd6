"""`ci-compare doctor`"""

import asyncio
from collections import Counter

import typer

_COLOURS = {"ok": "green", "note": "cyan", "warning": "yellow", "fault": "red"}


def doctor() -> None:
    """Check a deployment and say how to mend it. Changes nothing.

    Run it with the server's settings. The exit status is 1 if there is a fault.
    """
    counts = asyncio.run(_print_findings())
    typer.echo(f"\nFaults: {counts['fault']}. Warnings: {counts['warning']}.")
    if counts["fault"]:
        raise typer.Exit(1)


async def _print_findings() -> Counter[str]:
    from bot.cli.admin.checkup import run_checks

    counts: Counter[str] = Counter()
    async for finding in run_checks():
        counts[finding.level] += 1
        level = typer.style(f"{finding.level:8}", fg=_COLOURS[finding.level])
        typer.echo(f"{level} {finding.subject}: {finding.fact}")
        if finding.remedy:
            typer.echo(f"{'':8} {finding.remedy}")
    return counts
