"""Placement policies. Each scores a host, and a provider within it; lower is better."""

from dataclasses import dataclass
from enum import IntEnum

from allotter_services.core.placement.bundles import Bundle
from allotter_services.core.placement.jit import inlined
from allotter_services.core.placement.kernels.layout import NONE, Array, Levels, Program, Record, Tables
from allotter_services.core.placement.kernels.stranding import WorkloadModel, loss

_FULL = 2**20


class Rule(IntEnum):
    LEAST_STRANDED = 0
    BEST_FIT = 1
    SPREAD = 2


@dataclass(frozen=True, eq=False)
class Policy(Bundle):
    rule: int
    levels: Levels
    model: WorkloadModel


@inlined
def host_score(tables: Tables, program: Program, policy: Policy, host: int) -> int:
    if policy.rule == Rule.LEAST_STRANDED:
        return loss(tables, policy.levels, program, policy.model, host, NONE)
    if policy.rule == Rule.BEST_FIT:
        return _scarcest_left(program, policy.levels.summary, host)
    score = 0
    for need in program.needs:
        has = policy.levels.summary[host, need.type]
        score = max(score, _FULL - _fraction(has.total - need.total, has.capacity) if has.capacity else 0)
    return score


@inlined
def provider_score(tables: Tables, program: Program, policy: Policy, slot: Record, entry: Record, left: int) -> int:
    """`left` is what the provider has free of the slot's first type."""
    provider = tables.providers[entry.row]
    if slot.device == NONE:
        return -left if policy.rule == Rule.SPREAD else left
    spare = min(policy.levels.standing[entry.row].spare, _FULL - 1)
    if policy.rule == Rule.SPREAD and not slot.whole:
        return -spare
    if slot.whole:  # keep the larger devices for those who need them
        size = 0
        for stock in tables.stocks[provider.stocks_at : provider.stocks_at + provider.stocks]:
            size += stock.capacity >> 8 if stock.device == slot.device else 0
        return size
    if policy.rule == Rule.BEST_FIT:
        return int(spare)
    lost = loss(tables, policy.levels, program, policy.model, entry.host, entry.row)
    return lost * _FULL + spare


@inlined
def _scarcest_left(program: Program, summary: Array, host: int) -> int:
    """The smallest fraction that the host would have left of any of its types."""
    smallest = _FULL
    for kind in range(summary.shape[1]):
        has = summary[host, kind].capacity
        if has:
            left = summary[host, kind].total
            for need in program.needs:
                left -= need.total if need.type == kind else 0
            smallest = min(smallest, _fraction(left, has))
    return smallest


@inlined
def _fraction(part: int, whole: int) -> int:
    """In parts of 2**20, and never below 0."""
    if part <= 0:
        return 0
    return part * _FULL // whole if whole < 2**42 else part // (whole // _FULL)
