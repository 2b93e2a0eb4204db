"""Runs the measures that are named, or all of them, and prints one Markdown table."""

import argparse
import os
import sys
import time
import traceback
from pathlib import Path

from allotter.errors import AllotterError
from allotter_services.allocator.tuning import tune_process
from allotter_services.codec.engine import warm_up
from benchmarks.measures import MEASURES
from benchmarks.report import Report
from benchmarks.run import Run, say


def parse_arguments() -> argparse.Namespace:
    listing = "\n".join(f"  {name:12}{module.__doc__.splitlines()[0]}" for name, module in MEASURES.items())
    parser = argparse.ArgumentParser(
        "python -m benchmarks",
        description=__doc__,
        epilog=f"measures:\n{listing}",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("names", nargs="*", metavar="NAME")
    parser.add_argument(
        "--openb",
        type=Path,
        default=os.environ.get("ALLOTTER_OPENB") or None,
        metavar="DIR",
        help="the CSV files of the openb trace (or ALLOTTER_OPENB); without them the cluster is generated",
    )
    parser.add_argument("--quick", action="store_true", help="tiny sizes, which show only that the measures run")
    parser.add_argument("--json", type=Path, metavar="FILE", help="also write the results here, after each measure")
    arguments = parser.parse_args()
    if unknown := [name for name in arguments.names if name not in MEASURES]:
        parser.error(f"there is no measure {unknown[0]!r}; choose from {', '.join(MEASURES)}")
    return arguments


def take(name: str, run: Run, report: Report) -> None:
    """A measure that fails is reported, and stops no other."""
    began = time.monotonic()
    print(f"{name}:", file=sys.stderr)
    try:
        for row in MEASURES[name].measure(run):
            report.rows.append(row)
            say(" | ".join(filter(None, report.cells(row))))
    except Exception as error:
        report.failures[name] = str(error) or repr(error)
        say(f"not measured: {error if isinstance(error, AllotterError) else traceback.format_exc()}")
    say(f"took {time.monotonic() - began:.0f} s")


def main() -> int:
    """The status is 1 if a measure could not be taken. A missed target is only reported."""
    arguments = parse_arguments()
    with Run(arguments.openb, arguments.quick) as run:
        report = Report(run.trace.description, run.quick)
        print("loading the kernels", file=sys.stderr)
        warm_up()
        tune_process()  # so that garbage is collected here as it is in an allocator
        for name in arguments.names or MEASURES:
            take(name, run, report)
            if arguments.json:
                arguments.json.write_text(report.json())
    print(report.markdown())
    return 1 if report.failures else 0


if __name__ == "__main__":
    try:
        sys.exit(main())
    except AllotterError as error:
        sys.exit(str(error))
