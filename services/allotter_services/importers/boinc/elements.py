"""BOINC's files look like XML, but BOINC only scans them for tags, and real ones are often not well formed."""

import re
from dataclasses import dataclass
from fractions import Fraction

from lxml import etree

from allotter_services.importers.markup import place_of
from allotter_services.importers.sources import BadSource, Source

_ROOTS = ("app_info", "app_config", "plan_classes")
_NUMBER = re.compile(r"[+-]?(\d{1,18}(\.\d{0,40})?|\.\d{1,40})([eE][+-]?\d{1,2})?", re.A)


@dataclass(frozen=True)
class Element:
    """Tags are sought at any depth, because one that is left open swallows those after it."""

    source: Source
    node: etree._Element

    @property
    def tag(self) -> str:
        return self.node.tag.rpartition(":")[2]

    @property
    def place(self) -> str:
        return place_of(self.source, self.node)

    @property
    def value(self) -> str:
        return (self.node.text or "").strip()

    def children(self) -> list["Element"]:
        return [Element(self.source, node) for node in self.node.iterchildren("*")]

    def descendants(self) -> list["Element"]:
        return [Element(self.source, node) for node in self.node.iterdescendants("*")]

    def records(self, tag: str) -> list["Element"]:
        records = [element for element in self.descendants() if element.tag == tag]
        for record in records:
            if record.node.getparent() is not self.node:
                raise BadSource(record.place, f"<{tag}> starts before an earlier tag is closed")
        return records

    def find(self, tag: str) -> "Element | None":
        """Of a tag that is given twice, the last."""
        return next((element for element in reversed(self.descendants()) if element.tag == tag), None)

    def text(self, tag: str) -> str:
        return found.value if (found := self.find(tag)) else ""

    def required(self, tag: str) -> str:
        if not (text := self.text(tag)):
            raise BadSource(self.place, f"<{self.tag}> has no <{tag}>")
        return text

    def number(self, tag: str, *, signed: bool = False) -> Fraction | None:
        if (found := self.find(tag)) is None or not found.value:
            return None
        if not _NUMBER.fullmatch(found.value):
            raise BadSource(found.place, f"<{tag}> is {found.value!r:.60}, not a number such as 0.5")
        if (value := Fraction(found.value)) < 0 and not signed:
            raise BadSource(found.place, f"<{tag}> is negative")
        return value


def read_root(source: Source) -> Element:
    # The HTML parser forgives as BOINC does, and knows no entities but its own. It reads CDATA as a comment.
    text = re.sub(r"<!\[CDATA\[|\]\]>", "", source.text())
    parser = etree.HTMLParser(remove_comments=True, remove_pis=True, no_network=True, encoding="utf-8")
    page = etree.fromstring(text.encode(), parser) if text.strip() else None
    elements = [] if page is None else Element(source, page).descendants()
    roots = [element for element in elements if element.tag in _ROOTS]
    if not roots:
        raise BadSource(source.at(1), "holds no <app_info>, <app_config> or <plan_classes>")
    if len(roots) > 1:
        raise BadSource(roots[1].place, f"<{roots[1].tag}> follows <{roots[0].tag}>, and a file holds one")
    if not re.search(rf"</(\w+:)?{roots[0].tag}\s*>|<{roots[0].tag}\s*/>", text, re.I):
        raise BadSource(source.at(text.rstrip().count("\n") + 1), f"ends before </{roots[0].tag}>")
    return roots[0]
