"""The present reasons and expected starts of waiting requests, which are worked out apart from their rows."""

from msgspec.json import decode, encode

from allotter_services.views.results import Row


def with_outlook(row: Row, encoded: bytes | None) -> Row:
    """An outlook may be of an earlier request of the same name."""
    outlook: Row = decode(encoded or "{}")
    if outlook.get("allocation_id") != row["allocation_id"]:
        return row
    return row | {"queued_reason": row["reason"]} | outlook


def add_outlooks(rows: dict[bytes, bytes], outlooks: dict[bytes, bytes]) -> None:
    """The same for a whole table, by name, whose other rows need not be parsed."""
    for name in rows.keys() & outlooks.keys():
        rows[name] = encode(with_outlook(decode(rows[name]), outlooks[name]))


def without_outlook(row: Row) -> Row:
    """The row as the log alone gives it."""
    if "queued_reason" not in row:
        return row
    logged = {field: value for field, value in row.items() if field not in ("queued_reason", "expected_start")}
    return logged | {"reason": row["queued_reason"]}
