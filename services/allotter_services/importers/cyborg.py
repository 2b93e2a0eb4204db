"""OpenStack Cyborg's device profiles, as profiles with groups, traits and functions."""

import re

from pydantic import Field

from allotter_services.importers.conversion import Conversion, Data, is_device, without_empty
from allotter_services.importers.documents import Foreign, Part, read_documents
from allotter_services.importers.openstack import resource_class
from allotter_services.importers.sources import BadSource, Source

# A bitstream is one build of a function, so it names the function only when nothing else does.
_FUNCTION_KEYS = ("accel:function_id", "accel:function_name", "accel:bitstream_id", "accel:bitstream_name")


class _DeviceProfile(Foreign):
    name: str
    groups: list[dict[str, str]] = Field(min_length=1)


def convert(sources: list[Source], conversion: Conversion) -> None:
    profiles: dict[str, list[Data]] = {}
    for part in (part for source in sources for document in read_documents(source) for part in _profiles_in(document)):
        profile = part.read(_DeviceProfile)
        if profile.name in profiles:
            raise BadSource(part, f"the device profile {profile.name} is defined twice")
        profiles[profile.name] = [
            _group(place, f"{part.source.name}: {profile.name}", keys, conversion)
            for place, keys in zip(part.get("groups").items(), profile.groups, strict=True)
        ]
        conversion.configure(part, profiles={profile.name: {"groups": profiles[profile.name]}})
    if functions := _functions([group for groups in profiles.values() for group in groups]):
        conversion.configure(sources[0].name, functions=functions)


def _profiles_in(document: Part) -> list[Part]:
    """The API wraps one or many; the command line takes and prints them bare."""
    wrapped = (document.get(key) for key in ("device_profiles", "device_profile"))
    inner = next((part for part in wrapped if part.value is not None), document)
    return inner.items() if isinstance(inner.value, list) else [inner]


def _group(place: Part, owner: str, keys: dict[str, str], conversion: Conversion) -> Data:
    resources: Data = {}
    traits: dict[str, list[str]] = {"required": [], "forbidden": []}
    function_key = next((key for key in _FUNCTION_KEYS if keys.get(key)), None)
    for key, value in sorted(keys.items()):
        prefix, _, name = (piece.strip() for piece in key.partition(":"))
        if prefix == "resources" and re.fullmatch(r"0*[1-9]\d{0,9}", value.strip(), re.A):
            type_name, factor = resource_class(place.get(key), name, conversion)
            resources[type_name] = resources.get(type_name, 0) + int(value) * factor
        elif prefix == "trait" and (demand := value.strip().lower()) in traits:
            traits[demand].append(name)
        elif prefix != "accel":
            expected = "resources:CLASS with a count, trait:NAME with required or forbidden, or accel:KEY"
            raise BadSource(place.get(key), f"{key}={value:.60} is not {expected}")
        elif key != function_key:
            conversion.warn(owner, f"{key}={value} has no equivalent")
    if not resources:
        raise BadSource(place, "the group has no resources:CLASS")
    if len(devices := [name for name in resources if is_device(name)]) > 1:
        raise BadSource(place, f"one provider is not both {' and '.join(devices)}; give each a group")
    where = without_empty({"traits": traits["required"], "without": traits["forbidden"]})
    return without_empty({"resources": resources, "where": where, "function": function_key and keys[function_key]})


def _functions(groups: list[Data]) -> Data:
    """A function is taken to fit wherever the traits hold that all its groups require. Each group narrows that."""
    required: dict[str, set[str]] = {}
    for group in groups:
        if function := group.get("function"):
            traits = set(group.get("where", {}).get("traits", ()))
            required[function] = required.get(function, traits) & traits
    return {function: {"where": without_empty({"traits": sorted(traits)})} for function, traits in required.items()}
