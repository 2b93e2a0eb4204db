"""Which decisions people want to hear of, and what they are told of each."""

from allotter import Decision, decisions
from allotter_services.views.results import Row

_HOSTS_NAMED = 3
# Questions, refusals, heartbeats and the allocator's notes to itself: none changes who has what.
_ROUTINE = {
    decisions.EXPLAINED,
    decisions.PREVIEWED,
    decisions.REJECTED,
    decisions.IGNORED,
    decisions.RENEWED,
    decisions.NOTICES_CHANGED,
    decisions.WORK_DEFERRED,
    decisions.TIMER_POSTPONED,
}
_TOLD = ("allocation_id", "user", "queue", "deadline", "starts_at", "ends_at", "role", "host")


def is_news(decision: Decision) -> bool:
    if decision["type"] == decisions.INVENTORY_UPDATED:
        return "report" in decision["data"]
    return decision["type"] not in _ROUTINE


def in_brief(decision: Decision) -> Row:
    """Only fields that every reader may see."""
    data = decision["data"]
    brief = {"id": decision["id"], "time": decision["time"], "type": decision["type"], "subject": decision["subject"]}
    reason = {"reason": brief_reason(data["reason"])} if "reason" in data else {}
    return brief | {field: data[field] for field in _TOLD if field in data} | reason | hosts_in_brief(data)


def brief_reason(reason: Row) -> Row:
    return {"code": reason["code"], "message": reason["message"]}


def hosts_in_brief(work: Row) -> Row:
    hosts = list(dict.fromkeys(member["host"] for member in work.get("members", ())))
    return {"hosts": hosts[:_HOSTS_NAMED], "host_count": len(hosts)}
