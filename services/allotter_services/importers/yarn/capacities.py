"""Checks the capacities of a queue tree, and settles those that allotter would not take as they are written."""

from fractions import Fraction
from math import floor

from allotter_services.importers.conversion import Conversion, number
from allotter_services.importers.sources import BadSource
from allotter_services.importers.yarn.tree import ALL, Mode, Queue, Share

_TOLERANCE = Fraction(5, 100)


def settle_capacities(root: Queue, legacy: bool, conversion: Conversion) -> None:
    """Legacy mode refuses what does not add up. The newer mode scales it down, and so does this."""
    for parent in root.walk():
        for child in parent.children:
            _settle_maximum(child, legacy, conversion)
        if legacy:
            _check_legacy(parent, conversion)
        for name in dict.fromkeys(name for child in parent.children for name in child.capacity):
            _scale_down(parent, name, "%", Fraction(100), _TOLERANCE, conversion)
            if (own := _absolute(parent.capacity, name)) is not None:
                _scale_down(parent, name, "", own, Fraction(0), conversion)


def _settle_maximum(queue: Queue, legacy: bool, conversion: Conversion) -> None:
    for name, share in list(queue.maximum.items()):
        setting = queue.settings["maximum-capacity"]
        if share.mode == "w":
            conversion.warn(setting, "a weight as a maximum has no equivalent, and sets no limit")
        # Only legacy mode reads a 0 in a vector as none, which is how a queue is kept off the GPUs.
        zero_inherits = share == Share(Fraction(0), "") and (not legacy or name in ("memory", "cpu"))
        if share.mode == "w" or share == ALL or zero_inherits:
            del queue.maximum[name]


def _check_legacy(parent: Queue, conversion: Conversion) -> None:
    """By memory alone, as YARN's default calculator compares."""
    modes = {share.mode for child in parent.children for share in child.capacity.values()}
    if len(modes) > 1:
        conversion.note(parent.settings["queues"], "YARN mixes modes only if legacy-queue-mode.enabled is false")
        return
    total = _total(parent, "memory", "%")
    if total and abs(total - 100) > _TOLERANCE:
        raise BadSource(parent.settings["queues"], f"the capacities of these queues sum to {number(total)}%, not 100%")
    total, own = _total(parent, "memory", ""), _absolute(parent.capacity, "memory")
    if own and total > own:
        raise BadSource(
            parent.settings["queues"],
            f"these queues are guaranteed {number(total)} MiB, and their parent {number(own)}",
        )
    for child in parent.children:
        capacity, maximum = _absolute(child.capacity, "memory"), _absolute(child.maximum, "memory")
        if capacity and maximum and capacity > maximum:
            raise BadSource(child.settings["capacity"], "is above the queue's maximum-capacity")
        if maximum and (above := _absolute(parent.maximum, "memory")) and maximum > above:
            raise BadSource(child.settings["maximum-capacity"], "is above the parent's maximum-capacity")


def _scale_down(parent: Queue, name: str, mode: Mode, room: Fraction, slack: Fraction, conversion: Conversion) -> None:
    total = _total(parent, name, mode)
    if total <= room + slack:
        return
    conversion.warn(
        parent.settings["queues"],
        f"their capacities of {name} sum to {number(total)}{mode} of {number(room)}{mode}, and are scaled down",
    )
    for child in parent.children:
        if (share := child.capacity.get(name)) and share.mode == mode:
            child.capacity[name] = Share(Fraction(floor(1000 * share.value * room / total), 1000), mode)


def _total(parent: Queue, name: str, mode: Mode) -> Fraction:
    shares = (child.capacity.get(name) for child in parent.children)
    return sum((share.value for share in shares if share and share.mode == mode), Fraction(0))


def _absolute(shares: dict[str, Share], name: str) -> Fraction | None:
    share = shares.get(name)
    return share.value if share and not share.mode else None
