"""A decision as one line for people to read."""

from collections.abc import Iterator

from allotter.decisions import RELEASED, REVOKED, Claim, Decision, Member
from allotter_services.cli.spelling import amounts_text
from allotter_services.cli.terminal import plain

_MEMBERS_SHOWN = 4
_CLAIMS_SHOWN = 9
_TIMES = {"deadline": "deadline", "lease_until": "leased until", "starts_at": "starts at", "ends_at": "ends at"}


def decision_line(decision: Decision) -> str:
    """Safe to print: control characters are spelt out. A type that is not known gets a line too."""
    kind = decision["type"].removeprefix("allotter.")
    line = f"{decision['id']:>6}  {decision['time'][:19]}Z  {kind:<20}  {decision.get('subject', '')}"
    return plain(f"{line}  {'; '.join(_details(decision))}".rstrip())


def member_text(member: Member, most: int | None = None) -> str:
    """Such as `n1 cpu=2, n1/gpu0 gpu=0.5`."""
    return _some([_claim_text(claim) for claim in member["claims"]], most, ", ") or member["host"]


def times_to_come(decision: Decision) -> list[str]:
    if decision["type"] in (RELEASED, REVOKED):
        return []
    return [f"{words} {decision['data'][field]}" for field, words in _TIMES.items() if field in decision["data"]]


def _details(decision: Decision) -> Iterator[str]:
    data = decision["data"]
    if outcome := data.get("outcome") or data.get("state"):
        yield outcome
    if reason := data.get("reason"):
        yield f"{reason['code']}: {reason['message']}"
    elif members := data.get("members"):
        yield _some([member_text(member, _CLAIMS_SHOWN) for member in members], _MEMBERS_SHOWN, " | ")
    if victims := data.get("victims"):
        yield f"evicts {_some(victims, _MEMBERS_SHOWN, ', ')}"
    if "searches" in data:
        yield f"left for the next tick: queues {len(data['queues'])}, searches {len(data['searches'])}"
    if "role" in data and "host" in data:
        yield f"for {data['role']} on {data['host']}"
    if "selected" in data:
        yield f"hosts selected: {data['selected']}"
    if data.get("taints"):
        yield f"taints {_some(data['taints'], _MEMBERS_SHOWN, ', ')}"
    if decision["type"].startswith("allotter.booking."):
        yield f"queue {data['queue']}"
    if "expected_start" in data:
        yield f"expected to start at {data['expected_start']}"
    yield from times_to_come(decision)


def _claim_text(claim: Claim) -> str:
    words = [claim["provider"], *amounts_text(claim["resources"])]
    if "role" in claim:
        words.append(f"(reserved for {claim['role']})")
    if "function" in claim:
        words.append(f"({'program' if 'program' in claim else 'runs'} {claim['function']})")
    return " ".join(words)


def _some(items: list[str], most: int | None, separator: str) -> str:
    shown = items[:most]
    return separator.join([*shown, f"and {len(items) - len(shown)} more"] if len(shown) < len(items) else shown)
