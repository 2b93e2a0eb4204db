"""The capacity scheduler's tree as allotter's queues. Node labels become traits."""

from allotter_services.importers.conversion import Conversion, Data, without_empty
from allotter_services.importers.sources import BadSource
from allotter_services.importers.yarn.capacities import settle_capacities
from allotter_services.importers.yarn.losses import PREEMPTION_NOTICE, warn_of_preemption_losses, warn_of_queue_losses
from allotter_services.importers.yarn.properties import Properties
from allotter_services.importers.yarn.resource_types import ResourceTypes
from allotter_services.importers.yarn.tree import Queue, Share, is_legacy, read_tree
from allotter_services.importers.yarn.user_limits import UserLimits, user_limits

_ACCESS = "accessible-node-labels"


def convert_queues(properties: Properties, types: ResourceTypes, conversion: Conversion) -> None:
    warn_of_preemption_losses(properties, conversion)
    if notice := properties.get(PREEMPTION_NOTICE):
        conversion.configure(notice, policy={"grace": f"{notice.value}ms"})
    root = read_tree(properties, types, conversion)
    if root is None:
        return
    settle_capacities(root, is_legacy(properties), conversion)
    warn_of_queue_losses(root, conversion)
    queues = _children(root, _is_stopped(root, False), _node_labels(root), user_limits(root, types.names))
    conversion.configure(root.settings["queues"].place, queues=queues)
    _add_label_profiles(root, "", conversion)


def _children(parent: Queue, parent_stopped: bool, labels: set[str], caps: UserLimits) -> Data:
    queues = {}
    for queue in parent.children:
        stopped, accessible = _is_stopped(queue, parent_stopped), _accessible(queue, labels)
        fields = {
            "guarantee": _written({name: share for name, share in queue.capacity.items() if share.value}),
            "limit": _written(queue.maximum),
            "user_limit": _written(caps.get(queue.path, {})),
            "stopped": stopped or None,
            "where": without_empty({"without": sorted(labels - accessible)}),
            "queues": _children(queue, stopped, labels, caps),
        }
        queues[queue.name] = without_empty(fields)
    return queues


def _written(shares: dict[str, Share]) -> Data:
    return {name: share.written() for name, share in shares.items()}


def _is_stopped(queue: Queue, parent_stopped: bool) -> bool:
    state = queue.settings.get("state")
    if state is None:
        return parent_stopped
    if state.value.upper() not in ("RUNNING", "STOPPED"):
        raise BadSource(state, "a state is RUNNING or STOPPED")
    if state.value.upper() == "RUNNING" and parent_stopped:
        raise BadSource(state, "a queue cannot run beneath one that is stopped")
    return state.value.upper() == "STOPPED"


def _node_labels(root: Queue) -> set[str]:
    """The scheduler's file has no list of labels, so these are the ones that it mentions."""
    labels: set[str] = set()
    for queue in root.walk():
        labels.update(key.split(".")[1] for key in queue.settings if key.startswith(f"{_ACCESS}."))
        labels.update(queue.settings[_ACCESS].items() if _ACCESS in queue.settings else ())
    return labels - {"*"}


def _accessible(queue: Queue, labels: set[str]) -> set[str]:
    """A queue that states none inherits, as a queue's `where` does."""
    access = queue.settings.get(_ACCESS)
    return labels if access is None or "*" in access.items() else set(access.items())


def _add_label_profiles(queue: Queue, inherited: str, conversion: Conversion) -> None:
    """A default label can be overridden by a request, which makes it a profile and not a queue's `where`."""
    default = queue.settings.get("default-node-label-expression")
    label = default.value if default else inherited
    for child in queue.children:
        _add_label_profiles(child, label, conversion)
    if label and not queue.children:
        path = queue.path.removeprefix("root.")
        conversion.configure(default or queue.place, profiles={path: {"queue": path, "where": {"traits": [label]}}})
