"""The names that a decision is about. Archives index decisions by them, so a wider rule needs a new archive format."""

from collections.abc import Iterator

from allotter.decisions import Decision


def names_in(decision: Decision) -> set[str]:
    """Its subject, and each place that it concerns, with every provider and the host above that place."""
    names = {decision["subject"]}
    for path in set(_places(decision)):
        while path:
            names.add(path)
            path = path.rpartition("/")[0]
    return names


def _places(decision: Decision) -> Iterator[str]:
    data = decision["data"]
    if decision["type"].startswith("allotter.host."):
        yield decision["subject"]
    for holder in (data, *data.get("members", ())):
        if "host" in holder:
            yield holder["host"]
        for claim in holder.get("claims", ()):
            yield claim["provider"]
