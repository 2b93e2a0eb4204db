"""Files of commands: reading what people write, and the exported form of a pool's log."""

from allotter.files.entries import Entry, entries_in, read_entries
from allotter.files.exported import Record, export_record
from allotter.files.text import display_name, open_text
from allotter.files.timeline import Timeline, read_envelopes

__all__ = [
    "Entry", "Record", "Timeline", "display_name", "entries_in", "export_record", "open_text", "read_entries",
    "read_envelopes",
]  # fmt: skip
