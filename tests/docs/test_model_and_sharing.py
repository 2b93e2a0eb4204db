"""The examples and the tables in the pages on the model, sharing and the calendar say what the engine does."""

import re
from pathlib import Path

import pytest
from typer.testing import CliRunner

from allotter.standard_types import standard_types
from allotter_services.cli.commands import replay
from tests.core.driver import Pool

DOCS = Path(__file__).parents[2] / "docs"
MODEL, SHARING, CALENDAR = ((DOCS / f"{name}.md").read_text() for name in ("model", "sharing", "calendar"))
CALENDAR = CALENDAR[CALENDAR.index("## Bookings") :]  # what comes before is about the command line
EXAMPLES = re.findall(r"```yaml\n(.*?)```\n\n```text\n(.*?)```", MODEL + SHARING + CALENDAR, re.S)
SETUP = ("pool.configured", "inventory.updated", "a tick only moves time")


def rows_under(heading, page):
    """The cells of the first table after the heading, without code marks."""
    table = re.search(r"\n\|---.*?\n(.*?)\n\n", page.partition(heading)[2], re.S)[1]
    return [[cell.strip() for cell in row.replace("`", "").split("|")[1:-1]] for row in table.splitlines()]


@pytest.mark.parametrize(("commands", "shown"), EXAMPLES, ids=range(len(EXAMPLES)))
def test_an_example_prints_what_is_shown(commands, shown, tmp_path):
    (file := tmp_path / "example.yaml").write_text(commands)
    result = CliRunner().invoke(replay.app, ["replay", str(file)], catch_exceptions=False)
    printed = [line for line in result.stdout.splitlines() if not any(words in line for words in SETUP)]

    assert len(printed) == len(shown.splitlines()), result.stdout
    for line, expected in zip(printed, shown.splitlines(), strict=True):
        assert expected.removesuffix("...") in line if expected.endswith("...") else line.endswith(expected)


def test_every_block_belongs_to_an_example():
    assert (MODEL + SHARING + CALENDAR).count("```") == 4 * len(EXAMPLES) > 0


def test_the_table_of_types_has_every_type_and_spelling():
    listed = {name: set(re.findall(r"[^, ]+", others)) for name, others, *_ in rows_under("## Types", MODEL)}
    assert listed == {name: set(declared.aliases) for name, declared in standard_types().items()}


@pytest.mark.parametrize(("column", "gpus"), [(2, 100), (3, 10)])
def test_the_table_of_guarantees_is_what_the_pool_works_out(column, gpus):
    rows = rows_under("### Guarantees", SHARING)
    pool = Pool(queues={row[0]: {"guarantee": {"gpu": row[1]}} for row in rows}).with_host({"gpu": gpus})
    assert pool.queues("guarantee") == {row[0]: {"gpu": int(row[column])} for row in rows}
