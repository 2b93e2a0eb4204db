"""Commands that decide a log with no allocator: replay, what-if and validate."""

import gc
from collections import Counter
from dataclasses import asdict
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Annotated, Any

import typer

from allotter.decisions import REJECTED
from allotter.errors import AllotterError
from allotter.times import parse_time
from allotter_services.cli.consoles import out
from allotter_services.cli.history_io import Files, open_log, print_decisions, progress_bars
from allotter_services.cli.history_reports import counted, verdict_lines
from allotter_services.cli.options import AsJson, Kafka, Pool
from allotter_services.cli.terminal import note, plain, print_json, say
from allotter_services.cli.what_if_chart import chart_lines, chart_svg
from allotter_services.cli.what_if_report import caveats, comparison_table

if TYPE_CHECKING:
    from allotter_services.history.log import Log

app = typer.Typer()


@app.command()
def replay(
    files: Files = None,
    verify: Annotated[
        bool, typer.Option("--verify", help="Compare with the recorded decisions, and show the first difference.")
    ] = False,
    as_json: AsJson = False,
    kafka: Kafka = None,
    pool: Pool = None,
) -> None:
    """Decide files of commands with no server, and print the decisions."""
    _collect_rarely()
    if verify:
        _verify(files, kafka, pool, as_json=as_json)
        return
    with open_log(files, kafka, pool, printing=True) as log:
        if files and log.has_commands and log.has_decisions:
            raise AllotterError("a file of decisions is only for comparing with: add --verify")
        _replay(log, as_json=as_json)


@app.command("what-if")
def what_if(
    files: Files = None,
    placements: Annotated[
        list[str] | None, typer.Option("--placement", help="least-stranded, best-fit or spread. Each is a column.")
    ] = None,
    changes: Annotated[
        list[str] | None,
        typer.Option("--with", metavar="FILE", help="Commands that fix settings or hosts. Each file is a column."),
    ] = None,
    patterns: Annotated[
        list[str] | None,
        typer.Option("--without-hosts", metavar="PATTERN", help="Hosts to leave out, such as 'gpu-*', in one column."),
    ] = None,
    since: Annotated[
        str | None,
        typer.Option(metavar="TIME", help="Make the changes then, and compare what follows. UTC unless it has a zone."),
    ] = None,
    chart: Annotated[
        Path | None, typer.Option(metavar="FILE.svg", help="Also draw use and waiting over time, as SVG.")
    ] = None,
    as_json: AsJson = False,
    kafka: Kafka = None,
    pool: Pool = None,
) -> None:
    """Run a log's jobs under another policy, queue tree or set of hosts, and compare the outcomes."""
    from allotter_services.history.changes import Changes
    from allotter_services.history.spool import Spool
    from allotter_services.history.what_if import what_if

    _collect_rarely()
    alternatives = [*map(Changes.of_placement, placements or ()), *map(Changes.of_file, changes or ())]
    if patterns:
        alternatives.append(Changes.without_hosts(patterns))
    if not alternatives:
        raise AllotterError("say what to change, with --placement, --with or --without-hosts")
    if chart and chart.suffix.lower() != ".svg":
        raise AllotterError(f"--chart {chart}: the chart is SVG, so give a name that ends in .svg")
    try:
        start = parse_time(since) if since else 0
    except ValueError as error:
        raise AllotterError(f"--since: {error}") from None
    with TemporaryDirectory() as folder:
        with open_log(files, kafka, pool) as log:
            spool = Spool(log.commands(), Path(folder, "commands"))
        with progress_bars(printing=False) as bars:
            runs = what_if(
                log.pool, spool, alternatives, start, lambda it, name: bars.track(it, description=plain(name))
            )
    for pattern in sorted(alternatives[-1].unmatched_patterns):
        note(f"--without-hosts {pattern!r} matches no host of the log")
    if as_json:
        print_json({"runs": runs})
    else:
        out.print(comparison_table(runs))
    for caveat in caveats(runs):
        (note if as_json else say)(caveat)
    if runs[0]["timeline"] and not as_json:
        print("", *chart_lines(runs), sep="\n")
    if chart:
        _write_chart(chart, runs)


@app.command()
def validate(
    files: Annotated[list[str], typer.Argument(metavar="FILE...", help="Checked in turn, as if sent to one pool.")],
    strict: Annotated[bool, typer.Option("--strict", help="Fail on warnings too.")] = False,
    as_json: AsJson = False,
) -> None:
    """Check files of commands with no server, and name the line of each fault."""
    from allotter_services.history.validate import Validation

    validation, severities = Validation(), Counter[str]()
    with progress_bars(printing=False) as progress:
        for finding in validation.findings(files, progress):
            progress.live.stop()  # the findings take over the terminal
            severities[finding.severity] += 1
            if as_json:
                print_json(asdict(finding))
            else:
                say(f"{finding.file}:{finding.line}: {finding.severity}: {finding.message}")
    found = ", ".join(counted(severities[severity], severity) for severity in ("error", "warning"))
    note(f"Checked {counted(validation.commands, 'command')}: {found}.")
    if severities["error"] or (strict and severities["warning"]):
        raise typer.Exit(1)


def _collect_rarely() -> None:
    """The core makes few cycles, and no one minds a pause here. A long backlog would spend a sixth of its time so."""
    gc.set_threshold(1_000_000, 1, 2)


def _write_chart(path: Path, runs: list[dict[str, Any]]) -> None:
    if not runs[0]["timeline"]:
        raise AllotterError("--chart: the commands span less than a second, so there is nothing to draw")
    try:
        path.write_bytes(chart_svg(runs))
    except OSError as error:
        raise AllotterError(f"--chart {path}: {error.strerror}") from None


def _replay(log: "Log", *, as_json: bool) -> None:
    from allotter_services.history.log import refusal, reply_among
    from allotter_services.history.replay import replay

    printed = 0
    for command, decisions in replay(log.pool, log.commands()):
        printed += print_decisions(decisions, as_json=as_json)
        if (reply := reply_among(decisions))["type"] == REJECTED:
            note(f"{log.place(command)}: rejected: {refusal(reply)}")
    if not printed:
        note("There are no commands to decide.")


def _verify(files: list[str] | None, kafka: str | None, pool: str | None, *, as_json: bool) -> None:
    from allotter_services.history.verify import verify

    with open_log(files, kafka, pool) as log:
        verdict = verify(log.pool, log.commands(), log.decisions())
    if as_json:
        print_json({"same": verdict.difference is None} | asdict(verdict))
    else:
        for line in verdict_lines(verdict):
            say(line)
    if verdict.difference:
        raise typer.Exit(1)
