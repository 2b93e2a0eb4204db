"""The capacity scheduler's tree as allotter's queues."""

from allotter_services.importers.conversion import Conversion, Data, without_empty
from allotter_services.importers.sources import BadSource
from allotter_services.importers.yarn.capacities import settle_capacities
from allotter_services.importers.yarn.labels import convert_labels
from allotter_services.importers.yarn.losses import warn_of_queue_losses
from allotter_services.importers.yarn.preemption import convert_preemption
from allotter_services.importers.yarn.properties import Properties, is_true
from allotter_services.importers.yarn.resource_types import ResourceTypes
from allotter_services.importers.yarn.tree import PREFIX, Queue, Share, is_legacy, read_tree
from allotter_services.importers.yarn.user_limits import UserLimits, user_limits


def convert_queues(properties: Properties, types: ResourceTypes, conversion: Conversion) -> None:
    scheduler = properties.get("yarn.resourcemanager.scheduler.class")
    if scheduler and not scheduler.value.endswith("CapacityScheduler"):
        is_fair = scheduler.value.endswith("FairScheduler")
        in_use = "the Fair Scheduler" if is_fair else "another scheduler"
        conversion.warn(scheduler, f"{in_use} is in use, so no queue is imported: the Capacity Scheduler's are unused")
        preempts = is_fair and is_true(properties.get("yarn.scheduler.fair.preemption"))
        conversion.configure(scheduler, policy={"preempt": preempts})
        return
    root = read_tree(properties, types, conversion)
    convert_preemption(properties, root, conversion)
    if root is None:
        return
    settle_capacities(root, is_legacy(properties), conversion)
    warn_of_queue_losses(root, conversion)
    selectors = convert_labels(root, conversion)
    caps = user_limits(root, types.names, properties.get(f"{PREFIX}user-limit-factor"))
    queues = _children(root, _is_stopped(root, False), selectors, caps)
    conversion.configure(root.settings["queues"].place, queues=queues)


def _children(parent: Queue, parent_stopped: bool, selectors: dict[str, Data], caps: UserLimits) -> Data:
    queues = {}
    for queue in parent.children:
        stopped = _is_stopped(queue, parent_stopped)
        fields = {
            "guarantee": _written({name: share for name, share in queue.capacity.items() if share.value}),
            "limit": _written(queue.maximum),
            "user_limit": _written(caps.get(queue.path, {})),
            "stopped": stopped or None,
            "where": selectors[queue.path],
            "queues": _children(queue, stopped, selectors, caps),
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
