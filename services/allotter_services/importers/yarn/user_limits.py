"""YARN caps a user at a multiple of the queue's guarantee; allotter, at an amount or a part of the queue's limit."""

import re
from fractions import Fraction

from allotter_services.importers.sources import BadSource
from allotter_services.importers.yarn.labels import has_label_capacity
from allotter_services.importers.yarn.properties import Property
from allotter_services.importers.yarn.resource_types import NUMBER
from allotter_services.importers.yarn.tree import ALL, Queue, Share

UserLimits = dict[str, dict[str, Share]]  # by the leaf's path, then by type


def user_limits(root: Queue, type_names: list[str], default: Property | None) -> UserLimits:
    """`default` is the scheduler's own factor. A leaf does not inherit that of a queue above it."""
    caps: UserLimits = {}
    default_factor = _factor(default, Fraction(1))

    def descend(queue: Queue, name: str, guarantee: Share | None, limit: Share) -> None:
        """`guarantee` and `limit` are amounts, or percentages of the pool."""
        for child, own in zip(queue.children, _guarantees(queue, name, guarantee), strict=True):
            descend(child, name, own, _within(limit, child.maximum.get(name, ALL)))
        if queue.children or has_label_capacity(queue):  # on a label's hosts, a user's cap is another
            return
        factor = _factor(queue.settings.get("user-limit-factor"), default_factor)
        if guarantee and factor and (cap := _cap(guarantee, factor, limit)):
            caps.setdefault(queue.path, {})[name] = cap

    for name in type_names:
        descend(root, name, ALL, ALL)
    return caps


def _factor(setting: Property | None, default: Fraction | None) -> Fraction | None:
    if setting is None:
        return default
    if not re.fullmatch(rf"{NUMBER}|-1(\.0*)?", setting.value, re.A):
        raise BadSource(setting, "is not a number, or -1 for no cap")
    return None if setting.value.startswith("-") else Fraction(setting.value)


def _guarantees(parent: Queue, name: str, whole: Share | None) -> list[Share | None]:
    """Each child's guarantee, or None where it depends on the size of the pool in more than proportion."""
    shares = [child.capacity.get(name, Share(Fraction(0), "%")) for child in parent.children]
    absolute, percent, weights = (sum(share.value for share in shares if share.mode == mode) for mode in ("", "%", "w"))
    if whole is None or (absolute and whole.mode):
        return [None if share.mode else share for share in shares]
    rest = Share(max(whole.value - absolute, Fraction(0)), whole.mode)
    per_weight = Fraction(max(100 - percent, 0)) / (weights or 1)
    percentages = [Share(share.value * per_weight, "%") if share.mode == "w" else share for share in shares]
    return [_within(rest, share) for share in percentages]


def _within(whole: Share, part: Share) -> Share:
    return Share(whole.value * part.value / 100, whole.mode) if part.mode else part


def _cap(guarantee: Share, factor: Fraction, limit: Share) -> Share | None:
    cap = guarantee.value * factor
    if not guarantee.mode:
        return Share(cap, "") if cap else None
    return Share(100 * cap / limit.value, "%") if limit.mode and 0 < cap < limit.value else None
