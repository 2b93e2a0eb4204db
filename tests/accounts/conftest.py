import pytest

from allotter_services.accounts import book, bookkeeper
from allotter_services.history import usage
from tests.history.conftest import allotter, failure  # noqa: F401


@pytest.fixture
def small_pages(monkeypatch):
    """So that a short log fills many."""
    monkeypatch.setattr(book, "LEAST_PAGE", 50)
    monkeypatch.setattr(book, "_ENTRIES_PER_CELL", 0)
    monkeypatch.setattr(bookkeeper, "_SPARE_ENDS", -5)
    monkeypatch.setattr(usage, "_DECISIONS_PER_STEP", 3)
