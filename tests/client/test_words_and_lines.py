import json
from pathlib import Path

import pytest

from allotter import AllotterError, decisions
from allotter_services.cli.decision_lines import decision_line
from allotter_services.cli.request_words import fields_from, resources_from

EXAMPLES = Path(__file__).parents[2] / "schemas" / "examples"


def example(kind):
    return json.loads((EXAMPLES / f"{kind.removeprefix('allotter.')}.json").read_text())


def test_an_amount_is_a_number_a_quantity_a_range_or_a_set():
    words = ["gpu=0.5", "cpu = 2", "memory=4Gi", "ports=[80,9000-9010]", "serial_port=[a, b]"]
    assert resources_from(words) == {
        "gpu": 0.5, "cpu": 2, "memory": "4Gi", "ports": "[80,9000-9010]", "serial_port": ["a", "b"],
    }  # fmt: skip


@pytest.mark.parametrize(
    ("read", "words", "cause"),
    [
        (resources_from, ["gpu"], "'gpu' is not an amount"),
        (resources_from, ["=1"], "'=1' is not an amount"),
        (resources_from, ["gpu=1", "gpu=2"], "'gpu' is given twice"),
        (fields_from, ["groups=[{"], "--set groups: the value is not valid JSON"),
    ],
)
def test_a_bad_word_is_named(read, words, cause):
    with pytest.raises(AllotterError, match=cause):
        read(words)


@pytest.mark.parametrize("kind", decisions.DATA)
def test_every_decision_is_one_line_with_its_id_type_and_reason(kind):
    decision = example(kind)
    line = decision_line(decision)
    assert line.isprintable()
    assert line.split()[:3:2] == [decision["id"], kind.removeprefix("allotter.")]
    assert decision["data"].get("reason", {}).get("message", "") in line


def test_a_name_cannot_steer_the_terminal():
    assert "\\x1b[2J\\n" in decision_line(example(decisions.GRANTED) | {"subject": "\x1b[2J\n"})


def test_a_large_gang_is_cut_short_and_counted():
    grant = example(decisions.GRANTED)
    grant["data"]["members"] *= 1000
    assert "and 996 more" in decision_line(grant)
