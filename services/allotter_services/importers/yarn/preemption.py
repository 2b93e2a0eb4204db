"""Whether the cluster preempts. YARN does not unless it is told to, and allotter does."""

from allotter_services.importers.conversion import Conversion
from allotter_services.importers.yarn.properties import Properties, is_true
from allotter_services.importers.yarn.tree import Queue

_MONITOR = "yarn.resourcemanager.scheduler.monitor."
_TUNING = "yarn.resourcemanager.monitor.capacity.preemption."
_NOTICE, _OBSERVE_ONLY = f"{_TUNING}max_wait_before_kill", f"{_TUNING}observe_only"
_DEFAULT_NOTICE = "15s"


def convert_preemption(properties: Properties, root: Queue | None, conversion: Conversion) -> None:
    enabled, policies, notice = map(properties.get, (f"{_MONITOR}enable", f"{_MONITOR}policies", _NOTICE))
    if notice:
        conversion.configure(notice, policy={"grace": f"{notice.value}ms"})
    if not (place := enabled or (root and root.place)):
        return
    protected = _protected(root, False) if root else []
    preempts = (
        is_true(enabled)
        and not is_true(properties.get(_OBSERVE_ONLY))
        and (policies is None or "Preemption" in policies.value)
        and not (root and len(protected) == sum(not queue.children for queue in root.walk()))
    )
    conversion.configure(place, policy={"preempt": preempts})
    if not enabled:
        conversion.note(place, f"eviction is off, as in YARN, since no file sets {_MONITOR}enable")
    if enabled and not preempts:
        return
    if preempts and not notice:
        conversion.configure(place, policy={"grace": _DEFAULT_NOTICE})
    # These are warned of with no `enable` too, since they suggest that it is set in a file that is not given.
    for key, setting in properties.items():
        if key.startswith(_TUNING) and key not in (_NOTICE, _OBSERVE_ONLY):
            conversion.warn(setting, "has no equivalent: preemption takes at once just what a request needs")
    for queue in root.walk() if root else ():
        for key in ("disable_preemption", "intra-queue-preemption.disable_preemption"):
            if is_true(queue.settings.get(key)):
                conversion.warn(queue.settings[key], "has no equivalent on a queue: use preemptible: false")


def _protected(queue: Queue, inherited: bool) -> list[Queue]:
    """The leaves whose work is never preempted."""
    own = queue.settings.get("disable_preemption")
    disabled = is_true(own) if own else inherited
    if not queue.children:
        return [queue] if disabled else []
    return [leaf for child in queue.children for leaf in _protected(child, disabled)]
