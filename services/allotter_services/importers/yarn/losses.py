"""The scheduler's settings that affect allocation and carry over in part or not at all."""

import re
from typing import NamedTuple

from allotter_services.importers.conversion import Conversion
from allotter_services.importers.yarn.tree import PREFIX, Queue


class _Loss(NamedTuple):
    key: str  # a pattern for the part of the key after the queue's path
    harmless: str  # a pattern for the values at which nothing is lost
    instead: str


_OFF = r"-1(\.0*)?|0"
_LOSSES = [
    _Loss("user-limit-factor", _OFF, "carries over as user_limit, which binds only requests that name their user"),
    _Loss("minimum-user-limit-percent", r"100(\.0*)?", "has no equivalent: a queue is not divided among its users"),
    _Loss(r"user-settings\..+\.weight", r"1(\.0*)?", "has no equivalent: users have no weights"),
    _Loss(r"maximum-applications|global-queue-max-application|(user\..+\.)?max-parallel-apps", "-1",
          "has no equivalent: limits are on resources, not on the number of requests"),
    _Loss(r"(accessible-node-labels\..+\.)?maximum-am-resource-percent", r"1(\.0*)?",
          "has no equivalent: there are no application masters"),
    _Loss(r"maximum-allocation(-mb|-vcores)?", "-1", "has no equivalent: a queue does not bound a single request"),
    _Loss(r"(maximum|default)-application-lifetime", _OFF, "has no equivalent on a queue: give requests a duration"),
    _Loss("default-application-priority", "0", "has no equivalent on a queue: give requests a priority"),
    _Loss("priority", "0", "has no equivalent: the queue furthest below its guarantee is served first"),
    _Loss("ordering-policy", "fifo|utilization", "has no equivalent: requests go by priority, then age"),
    _Loss("acl_submit_applications|acl_application_max_priority", r"\*",
          "has no equivalent on a queue: the gateway's tokens say who may submit"),
    _Loss("accessible-node-labels", r"\*", "carries over only to hosts that have their node label as a trait"),
    _Loss(r"accessible-node-labels\.[^.]+\.(maximum-)?capacity", r"(100|0)(\.0*)?|-1",
          "has no equivalent: guarantees and limits are of the whole pool, not of a label"),
    _Loss("default-node-label-expression", "", "carries over only as a profile named after each leaf queue"),
    _Loss(r"queue-mappings|workflow-priority-mappings|mapping-rule-json(-file)?", "",
          "has no equivalent: a request names its queue and priority"),
    _Loss(r"auto-create-child-queue\.enabled|auto-queue-creation-v2\.enabled|reservable", "false",
          "has no equivalent: every queue is configured"),
]  # fmt: skip


def warn_of_queue_losses(root: Queue, conversion: Conversion) -> None:
    for queue in root.walk():
        for key, setting in queue.settings.items():
            loss = next((loss for loss in _LOSSES if re.fullmatch(loss.key, key)), None)
            if key == "user-limit-factor" and queue.children and setting.name != f"{PREFIX}{key}":
                conversion.note(setting, "has no effect: YARN reads it only on a leaf, and no leaf inherits it")
            elif loss and not re.fullmatch(loss.harmless, setting.value, re.I):
                conversion.warn(setting, loss.instead)
