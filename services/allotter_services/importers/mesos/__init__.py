"""Apache Mesos: an agent's resources and attributes, or a master's list of agents."""

from allotter_services.importers.conversion import Conversion
from allotter_services.importers.documents import is_json, read_documents
from allotter_services.importers.mesos.agents import Agent, convert_agent
from allotter_services.importers.mesos.json_form import read_resources
from allotter_services.importers.mesos.state import read_agents
from allotter_services.importers.mesos.text_form import holds_attributes, parse_attributes, parse_resources
from allotter_services.importers.sources import BadSource, Source


def convert(sources: list[Source], conversion: Conversion) -> None:
    """Files of flags together describe one agent, the one that `--host` names."""
    flagged = Agent(name="", place=sources[0].name)
    replies = []
    for source in sources:
        if not source.text().strip():
            raise BadSource(source.at(1), "is empty")
        if is_json(source):
            for document in read_documents(source):
                if isinstance(document.value, list):
                    flagged.resources += read_resources(document)
                else:
                    replies.append(document)
        elif holds_attributes(source):
            flagged.attributes += parse_attributes(source)
        else:
            flagged.resources += parse_resources(source)
    if flagged.resources or flagged.attributes:
        flagged.name = conversion.host_for(flagged.place)
        if missing := [name for name in ("cpus", "mem") if all(one.name != name for one in flagged.resources)]:
            conversion.note(flagged.place, f"states no {' and no '.join(missing)}, which Mesos detects; add them")
        convert_agent(flagged, conversion)
    for agent in read_agents(replies):
        convert_agent(agent, conversion)
