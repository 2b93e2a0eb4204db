"""Node labels, as traits. Each label has capacities of its own, and the plain ones are of the unlabelled hosts."""

import re

from allotter_services.importers.conversion import Conversion, Data, without_empty
from allotter_services.importers.yarn.tree import Queue

_ACCESS = "accessible-node-labels"
_DEFAULT = "default-node-label-expression"


def convert_labels(root: Queue, conversion: Conversion) -> dict[str, Data]:
    """The `where` of each queue, by its path. Also takes off the limits that are not about a label's hosts."""
    labels = _mentioned(root)
    selectors = {}
    for parent in root.walk():
        for queue in parent.children:
            usable = {label for label in labels if _may_use(queue, parent, label)}
            own = sorted(label for label in usable if _is_its_own(queue, label))
            traits = _settle_maximum(queue, own, conversion) if own else []
            selectors[queue.path] = without_empty({"traits": traits, "without": sorted(labels - usable)})
    _add_profiles(root, "", conversion)
    return selectors


def has_label_capacity(queue: Queue) -> bool:
    return any(_is_above_zero(queue, key) for key in queue.settings if re.fullmatch(rf"{_ACCESS}\..+\.capacity", key))


def _mentioned(root: Queue) -> set[str]:
    """The scheduler's file has no list of labels."""
    labels: set[str] = set()
    for queue in root.walk():
        labels.update(key.split(".")[1] for key in queue.settings if key.startswith(f"{_ACCESS}."))
        labels.update(_listed(queue, _ACCESS))
    return labels - {"*"}


def _may_use(queue: Queue, parent: Queue, label: str) -> bool:
    """A queue that states no access inherits it, as with `where`, unless the label's capacity all went to others."""
    maximum = f"{_ACCESS}.{label}.maximum-capacity"
    if maximum in queue.settings and not _is_above_zero(queue, maximum):
        return False
    if _ACCESS in queue.settings:
        return not {"*", label}.isdisjoint(_listed(queue, _ACCESS))
    given_out = any(_is_above_zero(sibling, f"{_ACCESS}.{label}.capacity") for sibling in parent.children)
    return not given_out or any(_is_its_own(member, label) for member in queue.walk())


def _is_its_own(queue: Queue, label: str) -> bool:
    is_named = label in _listed(queue, _ACCESS) + _listed(queue, _DEFAULT)
    return is_named or _is_above_zero(queue, f"{_ACCESS}.{label}.capacity")


def _settle_maximum(queue: Queue, own: list[str], conversion: Conversion) -> list[str]:
    """The traits that its hosts must have. A maximum of 0 only keeps a queue off the unlabelled hosts."""
    if not queue.maximum:
        return []
    setting = queue.settings["maximum-capacity"]
    if any(share.value for share in queue.maximum.values()):
        conversion.warn(setting, f"is of the unlabelled hosts, but here limits the queue on {', '.join(own)} too")
        return []
    queue.maximum.clear()
    if len(own) > 1:
        conversion.warn(setting, "has no equivalent with several labels: the queue may use unlabelled hosts too")
        return []
    return own


def _listed(queue: Queue, key: str) -> list[str]:
    return queue.settings[key].items() if key in queue.settings else []


def _is_above_zero(queue: Queue, key: str) -> bool:
    return key in queue.settings and bool(re.search(r"[1-9]", queue.settings[key].value))


def _add_profiles(queue: Queue, inherited: str, conversion: Conversion) -> None:
    """A default label can be overridden by a request, which makes it a profile and not a queue's `where`."""
    default = queue.settings.get(_DEFAULT)
    label = default.value if default else inherited
    for child in queue.children:
        _add_profiles(child, label, conversion)
    if label and not queue.children:
        path = queue.path.removeprefix("root.")
        conversion.configure(default or queue.place, profiles={path: {"queue": path, "where": {"traits": [label]}}})
