"""Moved to `allotter.errors`."""

from allotter.errors import NoSuchPool

__all__ = ["NoSuchPool"]
