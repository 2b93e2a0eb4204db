"""Reading the part of a pool's log that has left Kafka. Not part of the public interface."""

from allotter.archive.decisions import DecisionReader
from allotter.archive.errors import BadArchive, Removed
from allotter.archive.segments import Archive, open_archive

__all__ = ["Archive", "BadArchive", "DecisionReader", "Removed", "open_archive"]
