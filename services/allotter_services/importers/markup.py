"""Reads XML, with nothing taken from outside the file."""

from lxml import etree

from allotter_services.importers.sources import BadSource, Source


def read_xml(source: Source) -> etree._Element:
    parser = etree.XMLParser(resolve_entities="internal", no_network=True, remove_comments=True, remove_pis=True)  # type: ignore[arg-type]
    try:
        return etree.fromstring(source.content, parser)
    except etree.XMLSyntaxError as error:
        raise BadSource(source.at(error.lineno), f"is not well-formed XML: {error.msg}") from None


def place_of(source: Source, element: etree._Element) -> str:
    return source.at(element.sourceline)  # type: ignore[arg-type]
