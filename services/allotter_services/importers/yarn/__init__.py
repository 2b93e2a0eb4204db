"""Hadoop YARN: resource types, the capacity scheduler's queues, and a node's resources."""

from allotter_services.importers.conversion import Conversion
from allotter_services.importers.sources import Source
from allotter_services.importers.yarn.node import convert_node
from allotter_services.importers.yarn.properties import read_properties
from allotter_services.importers.yarn.queues import convert_queues
from allotter_services.importers.yarn.resource_types import ResourceTypes


def convert(sources: list[Source], conversion: Conversion) -> None:
    """The files are one set of properties, as they are to Hadoop, so their names and order do not matter."""
    properties = read_properties(sources, conversion)
    types = ResourceTypes(properties, conversion)
    convert_queues(properties, types, conversion)
    convert_node(properties, types, conversion)
