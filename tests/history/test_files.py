"""Files of commands, as people really write and save them."""

import json
import subprocess
import sys

import pytest
import yaml

from allotter import limits
from allotter.errors import AllotterError
from allotter.files import read_entries, read_envelopes

HOST = {"type": "allotter.inventory.update", "data": {"name": "nœud 😀", "resources": {"cpu": 0.5, "memory": "4Gi"}}}
REQUEST = {"type": "allotter.allocation.request", "data": {"name": 'a"],{', "wait": False}}
EVENTS = [HOST, REQUEST]
LINES = [json.dumps(event) for event in EVENTS]
TICK = '{"type": "allotter.clock.tick"}'

LAYOUTS = {
    "JSON Lines": "\n".join(LINES) + "\n",
    "no last line end": "\n".join(LINES),
    "blank lines and comments": "\n# the fleet\n\n" + "\n \t\n".join(LINES) + "\n\n",
    "indented JSON Lines": "".join(f"  {line}\n" for line in LINES),
    "JSON array on one line": json.dumps(EVENTS),
    "JSON array over lines": json.dumps(EVENTS, indent="\t"),
    "JSON array of lines": "[\n" + ",\n".join(LINES) + "\n]\n",
    "indented JSON objects": "\n".join(json.dumps(event, indent=2) for event in EVENTS),
    "YAML list": yaml.safe_dump(EVENTS, allow_unicode=True),
    "indented YAML list": "".join(f"  {line}\n" for line in yaml.safe_dump(EVENTS).splitlines()),
    "YAML flow list": yaml.safe_dump(EVENTS, default_flow_style=True),
    "JSON with comments": "// the fleet\n" + json.dumps(EVENTS, indent=1).replace("\n", "\n  # why\n", 3),
    "JSON Lines from Markdown": "```jsonl\n" + "\n".join(LINES) + "\n```",
    "YAML from Markdown": f"```yaml\n{yaml.safe_dump(EVENTS)}```\n",
    "YAML documents": yaml.safe_dump_all(EVENTS),
    "YAML lists in documents": yaml.safe_dump_all([[HOST], [REQUEST]], version=(1, 1), explicit_end=True),
    "JSON in YAML documents": "".join(f"---\n{json.dumps(event, ensure_ascii=False)}\n" for event in EVENTS),
}


@pytest.fixture
def read(tmp_path):
    def entries(content):
        path = tmp_path / "commands"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return list(read_entries(path))

    return entries


def faults(entries):
    return {entry.line: entry.fault for entry in entries if entry.fault}


@pytest.mark.parametrize("mark, line_end", [("", "\n"), ("\ufeff", "\r\n"), ("", "\r")])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_gives_the_same_commands(read, layout, mark, line_end):
    entries = read(mark + LAYOUTS[layout].replace("\n", line_end))
    assert [entry.fault or entry.event for entry in entries] == EVENTS


@pytest.mark.parametrize("content", ["", "\n\n", "# nothing yet\n", "[]", "---\n"])
def test_a_file_may_hold_no_commands(read, content):
    assert read(content) == []


@pytest.mark.parametrize(
    "layout, lines",
    [("blank lines and comments", [4, 6]), ("JSON array of lines", [2, 3]), ("YAML list", [1, 7])],
)
def test_a_command_has_the_number_of_its_first_line(read, layout, lines):
    assert [entry.line for entry in read(LAYOUTS[layout])] == lines


@pytest.mark.parametrize("place", [0, 1])
@pytest.mark.parametrize(
    "bad, cause",
    [
        (b'{"type": "allotter.clock.tick", "data": {', "not valid JSON"),
        (b"{", "not valid JSON"),
        (b"error: no such host", "not valid JSON"),
        (b'{"type": "a", "data": {"cpu": NaN}}', "not valid JSON"),
        (b'{"type": "a", "data": {"cpu": 1, "cpu": 2}}', "'cpu' is given twice"),
        (b'{"type": "a", "data": {"at": "\\u003a", "cpu": 1, "c\\u0070u" : 2}}', "'cpu' is given twice"),
        (b'{"data": ' + b"[" * 300 + b"]" * 300 + b"}", "nested more than 200"),
        (b'{"type": "caf\xe9"}', "not UTF-8"),
        (b'{"data": ' + b"[" * 100_000 + b"}", "nested more than 200"),
        (b"[1, 2]", "is not an object"),
        (b"null", "is not an object"),
        (b'{"data": {}}', "needs 'type'"),
        (b'{"type": "a", "specversion": "0.3"}', "specversion"),
        (b'{"type": "a", "time": "yesterday"}', "time: 'yesterday'"),
        (b'{"type": "a", "Time": "2026-01-01"}', "'Time' must be written 'time'"),
        (b'{"type": "a", "offset": -1}', "offset: -1"),
        (b'{"type": "a", "timestamp": "2026-01-01"}', "did you mean 'time'?"),
        (b'{"type": "a", "date": {}}', "did you mean 'data'?"),
        (b'{"type": "a", "licence": 1}', "'licence' is not an attribute"),
        (b'{"specversion": "1.0", "type": "a", "gpus": 1}', "'gpus' belongs inside 'data', under 'resources'"),
        (b'{"specversion": "1.0", "type": "a", "limits": {"gpu": 1}}', "'limits' is not an attribute"),
        (b'{"specversion": "1.0", "type": "a", "tpu_memory": 1}', "'tpu_memory' is not an attribute"),
        (b'{"record": 5}', "'record' is not"),
        (b'{"type": "allotter.allocation.request", "data": {"name": "a"}, "queue": "q"}', "'queue' belongs inside"),
    ],
    ids=lambda value: str(value)[:40],
)
def test_a_bad_line_of_json_is_named_and_stops_nothing(read, bad, cause, place):
    lines = [TICK.encode()] * 2
    lines.insert(place, bad)
    entries = read(b"\n".join(lines))
    assert len(entries) == 3
    assert list(faults(entries)) == [place + 1]
    assert cause in entries[place].fault


@pytest.mark.parametrize("size", [limits.RECORD_BYTES, 4 * limits.RECORD_BYTES])
def test_a_line_past_the_record_limit_is_one_fault(read, size):
    entries = read(f'{{"type": "a", "data": "{"x" * size}"}}\n{TICK}\n')
    assert [(entry.line, "limit" in str(entry.fault)) for entry in entries] == [(1, True), (2, False)]


def test_a_bad_value_in_a_json_array_spoils_no_other(read):
    entries = read(f'[\n{TICK},\n{{"type":\n oops}},\n{TICK}\n]')
    assert [(entry.line, bool(entry.fault)) for entry in entries] == [(2, False), (4, True), (5, False)]


def test_a_json_array_that_was_cut_short_is_reported(read):
    assert faults(read(f"[\n{TICK},\n")) == {2: "the file ends before a bracket is closed"}


@pytest.mark.parametrize(
    "bad, cause",
    [
        ("data: {name: a", "not valid YAML"),
        ("data: 'never closed", "not valid YAML"),
        ("data: \x07", "not valid YAML"),
        ("data: caf\udce9", "not UTF-8"),
        ("data: {cpu: 1, cpu: 2}", "'cpu' is given twice"),
        ("data: !!python/name:os.getcwd ''", "has no meaning"),
        ("data: *nowhere", "undefined alias"),
        ("data: &loop [*loop]", "undefined alias"),
        ("data: {[a]: 1}", "key must be plain text"),
        ("data: {gpu: 0,25, cpu: 1}", "write 0.25"),
        ("data: {memory: 1,5Gi}", "write 1.5Gi"),
        ("data: {memory: 16,384}", "write 16384 or 16.384"),
        ("data: {gpu: 1, cpu:2}", "write 'cpu: 2'"),
        ("data:\xa0{}", "no-break space"),
        ("data: {<<: 1}", "mappings for merging"),
    ],
    ids=lambda value: ascii(value)[:40],
)
def test_a_bad_yaml_item_is_named_and_stops_nothing(read, bad, cause):
    entries = read(f"- type: a\n- type: b\n  {bad}\n- type: c\n".encode(errors="surrogateescape"))
    assert [entry.event.get("type") for entry in entries] == ["a", None, "c"]
    assert cause in faults(entries)[3]


@pytest.mark.parametrize("word", ["no", "on", "Y", "1:30", "010", "0x1F", "1_000", "2026-01-01", "1e3", ".inf", "="])
def test_yaml_keeps_an_ambiguous_word_as_it_is_written(read, word):
    [entry] = read(f"- type: a\n  data:\n    {word}: {word}\n")
    assert entry.event["data"] == {word: word}


def test_yaml_reads_plain_numbers_booleans_and_null(read):
    [entry] = read("- {type: a, id: 7, specversion: 1.0, data: [0, -3, .5, 1.5e-05, true, False, ~, '1', !!str 2]}")
    data = [0, -3, 0.5, 1.5e-05, True, False, None, "1", "2"]
    assert json.dumps(entry.event) == json.dumps({"type": "a", "id": "7", "specversion": "1.0", "data": data})


def test_in_yaml_a_name_or_a_label_is_text_as_it_is_written(read):
    [entry] = read(
        "- type: a\n  data:\n    name: 2024.10\n    user: 501\n    count: 2\n    traits: [3.10]\n"
        "    labels: {os: 22.10, count: 8.0}\n    where: {labels: {os: [22.10, 9]}}\n"
        "    resources: {gpu: 0.50, slot: [1, 2]}\n    metadata: {name: 1.50, labels: {a: 1}}\n"
    )
    assert json.dumps(entry.event["data"]) == json.dumps(
        {"name": "2024.10", "user": "501", "count": 2, "traits": ["3.10"], "labels": {"os": "22.10", "count": "8.0"},
         "where": {"labels": {"os": ["22.10", "9"]}}, "resources": {"gpu": 0.5, "slot": ["1", "2"]},
         "metadata": {"name": 1.5, "labels": {"a": 1}}}
    )  # fmt: skip


@pytest.mark.parametrize(("attributes", "kind"), [({}, str), ({"exportedfrom": "lab"}, int)])
def test_in_json_a_whole_number_is_a_name_except_in_an_export(read, attributes, kind):
    [entry] = read(json.dumps({"type": "a", "data": {"name": 7, "user": 501, "names": [8], "count": 2}, **attributes}))
    assert entry.event["data"] == {"name": kind(7), "user": kind(501), "names": [kind(8)], "count": 2}


def test_an_empty_value_in_braces_is_null(read):
    [entry] = read("- {type: a, data: {queues: {a: , 'b:c', ads:web: , 1: 2, 3}}}")
    assert entry.event["data"]["queues"] == {"a": None, "b:c": None, "ads:web": None, "1": 2, "3": None}


def test_time_may_run_backwards_only_in_an_export(read):
    times = "09:00", "12:00", "10:00", "12:00"
    lines = [{"type": "a", "time": f"1970-01-01T{time}:00Z"} for time in times]
    typed, exported = (
        [envelope for _, envelope in read_envelopes(read(json.dumps([line | extra for line in lines], indent=1)))]
        for extra in ({}, {"exportedfrom": "lab"})
    )
    assert [(one.time // 3_600_000, bool(one.fault)) for one in typed] == [(9, 0), (12, 0), (12, 1), (12, 0)]
    assert typed[2].fault.startswith("line 10: time runs backwards, from 1970-01-01T12:00:00Z to 1970-01-01T10:00:00Z")
    assert [(one.time // 3_600_000, one.fault) for one in exported] == [(9, None), (12, None), (10, None), (12, None)]


def test_a_command_that_is_sent_again_may_keep_its_time(read):
    first, second, new = (f"- {{type: a, id: {id}, time: 2026-01-0{day}}}\n" for id, day in ((1, 1), (2, 2), (3, 1)))
    envelopes = [envelope for _, envelope in read_envelopes(read(first + second + first + new))]
    assert [bool(envelope.fault) for envelope in envelopes] == [False, False, False, True]


def test_an_anchor_serves_later_commands_and_a_merge_yields_to_the_keys_beside_it(read):
    entries = read("- {type: a, data: &big {name: n1, cpu: 64}}\n- {type: a, data: {name: n2, <<: *big}}\n")
    assert entries[1].event["data"] == {"name": "n2", "cpu": 64}


def test_a_dash_within_a_block_of_text_starts_no_command(read):
    [entry] = read("- type: a\n  data: |\n    - one\n    - two\n")
    assert entry.event["data"] == "- one\n- two\n"


@pytest.mark.parametrize("depth", [101, 100_000])
def test_a_yaml_item_nested_too_deep_stops_nothing(read, depth):
    entries = read(f"- type: a\n- type: b\n  data: {'[' * depth}{']' * depth}\n- type: c\n")
    assert ["nest" in str(entry.fault) for entry in entries] == [False, True, False]


def test_an_anchor_may_be_set_again_and_a_broken_one_serves_nothing(read):
    entries = read(
        "- {type: a, data: &x 1}\n- {type: a, data: &x 2}\n- {data: &y {a: 1, b\n- {type: a, data: [*x]}\n- *y"
    )
    assert entries[3].event["data"] == [2]
    assert list(faults(entries)) == [3, 5]


def test_equal_keys_in_different_objects_and_escaped_colons_are_fine(read):
    [entry] = read('{"type": "a", "data": [{"k": "\\u003a", "in": {"k": 1}}, {"k": ":"}]}')
    assert entry.event["data"] == [{"k": ":", "in": {"k": 1}}, {"k": ":"}]


def test_an_alias_bomb_is_refused(read):
    levels = "".join(f"    a{n + 1}: &a{n + 1} [{', '.join([f'*a{n}'] * 9)}]\n" for n in range(30))
    bomb, after = read(f"- type: a\n  data:\n    a0: &a0 lol\n{levels}- type: b\n")
    assert "aliases make the file" in bomb.fault
    assert after.event == {"type": "b"}


def test_aliases_cannot_nest_past_the_limit(read):
    entries = read(
        "- {type: a, data: &a0 []}\n" + "".join(f"- {{type: a, data: &a{n + 1} [*a{n}]}}\n" for n in range(150))
    )
    assert "nested more than" in next(iter(faults(entries).values()))


def test_a_missing_file_is_one_clear_error(tmp_path):
    with pytest.raises(AllotterError, match=r"cannot read .*absent: No such file"):
        list(read_entries(tmp_path / "absent"))


def test_a_line_on_a_pipe_is_read_before_the_next_is_written():
    program = "from allotter.files import read_entries; print(next(read_entries('-')).event['type'])"
    with subprocess.Popen([sys.executable, "-c", program], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as reader:
        reader.stdin.write(TICK.encode() + b"\n")
        reader.stdin.flush()
        assert reader.wait(60) == 0
        assert reader.stdout.read() == b"allotter.clock.tick\n"


def test_ids_are_line_numbers_and_never_pass_for_given_ones(read):
    entries = read("- {type: a, id: 2}\n- {type: a}\n---\n[{type: a}, {type: a}]")
    envelopes = [envelope for _, envelope in read_envelopes(entries)]
    assert [envelope.id for envelope in envelopes] == ["2", "2", "4", "4.2"]
    assert len({(envelope.source, envelope.id) for envelope in envelopes}) == 4


def test_data_may_be_in_base64(read):
    [(_, envelope)] = read_envelopes(read('{"type": "a", "data_base64": "eyJuYW1lIjogIm4xIn0="}'))
    assert envelope.data == {"name": "n1"}


def test_a_missing_time_or_offset_follows_from_the_command_before(read):
    entries = read("- {type: a}\n- {type: a, time: 1970-01-01T00:01:00Z, offset: 7}\n- {type: a}\n")
    places = [(envelope.offset, envelope.time) for _, envelope in read_envelopes(entries)]
    assert places == [(0, 0), (7, 60_000), (8, 60_000)]


def test_publishing_fills_in_only_what_the_file_leaves_out(read):
    [entry] = read(
        '{"specversion": "1.0", "type": "a", "source": "/mine", "offset": "3",'
        ' "exportedfrom": "old", "traceparent": "t"}'
    )
    sent = json.loads(entry.to_record(source="/cli", id="fresh").value)
    assert sent == {"specversion": "1.0", "id": "fresh", "source": "/mine", "type": "a", "traceparent": "t"}
