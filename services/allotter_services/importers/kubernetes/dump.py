"""The objects in kubectl's output, checked to be the whole of one cluster's."""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import TypeVar

from allotter_services.importers.documents import Part, read_documents
from allotter_services.importers.kubernetes.objects import Listing, Object
from allotter_services.importers.sources import BadSource, Source

Kind = TypeVar("Kind", bound=Object)

_FOR_PEOPLE = re.compile(r"\A\s*(Name: .*\n(Namespace|Roles|Labels):|(NAMESPACE +)?NAME +[A-Z])")
_ADVICE = "use kubectl get -o json"


class Dump:
    def __init__(self, sources: list[Source]) -> None:
        self._parts: dict[str, list[Part]] = defaultdict(list)
        pages: dict[tuple[str, str], list[Part]] = defaultdict(list)
        for source in (source.without_prompts("kubectl") for source in sources):
            if _FOR_PEOPLE.match(source.text()):
                raise BadSource(source.at(1), f"is a table, or the output of kubectl describe; {_ADVICE}")
            for document in read_documents(source):
                for part in document.items() if isinstance(document.value, list) else [document]:
                    self._add(part, "", pages)
        for listing in pages.values():
            _check_whole(listing)

    def read(self, model: type[Kind]) -> dict[str, tuple[Part, Kind]]:
        """The objects of the kind that the model is named after, by name. Each kind is read once."""
        found: dict[str, tuple[Part, Kind]] = {}
        for part in self._parts.pop(model.__name__, ()):
            item = part.read(model)
            earlier_part, earlier = found.setdefault(item.name, (part, item))
            if earlier != item:
                cause = f"the {model.__name__} {item.name} differs from the one at {earlier_part}"
                raise BadSource(part, f"{cause}; import one dump of one cluster into each pool")
        return found

    def unread(self) -> Iterator[tuple[str, str]]:
        return ((part.source.name, kind) for kind, parts in self._parts.items() for part in parts)

    def _add(self, part: Part, implied: str, pages: dict[tuple[str, str], list[Part]]) -> None:
        kind = part.get("kind").value or implied
        if not kind or not isinstance(kind, str):
            raise BadSource(part, f"is not a Kubernetes object: it has no kind; {_ADVICE}")
        if kind in ("Table", "Status"):
            raise BadSource(part, f"is a {kind} in place of the objects; {_ADVICE}")
        if not kind.endswith("List"):
            self._parts[kind].append(part)
            return
        pages[kind, part.read(Listing).metadata.resource_version].append(part)
        for item in part.get("items").items():
            self._add(item, kind.removesuffix("List"), pages)  # the API's own lists leave out their items' kind


def _check_whole(parts: list[Part]) -> None:
    """The pages of one list share a version. All but the last have a token, and most say how many items follow."""
    pages = [(part, part.read(Listing)) for part in parts]
    open_pages = [(part, page) for part, page in pages if page.metadata.token or page.metadata.remaining_item_count]
    last = [page for _, page in pages if not (page.metadata.token or page.metadata.remaining_item_count)]
    following = sum(len(page.items) for page in last)
    for part, page in sorted(open_pages, key=lambda pair: pair[1].metadata.remaining_item_count or 0):
        if not last or page.metadata.remaining_item_count not in (None, following):
            raise BadSource(
                part, f"is one page of a list that goes on (metadata.continue); give every page, or {_ADVICE}"
            )
        following += len(page.items)
