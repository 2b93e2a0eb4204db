"""The recent use of users and queues, for a fair order: a mean of their charge over time, in which the past decays.

It is all in integers, and changes only when work starts or ends, so it does not depend on when it is read.
"""

from math import isqrt
from typing import Final

from allotter.times import DAY
from allotter_services.core.model.allocations import Allocation
from allotter_services.core.model.resources import Tally, add_to
from allotter_services.core.state.queues import Queue

Key = tuple[str, str | None]  # a queue's path, and a user, or None for the whole queue

_BITS: Final = 48  # after the point
_STEPS: Final = 256  # in a half-life, between which decay is taken as linear
_SHARE_BITS: Final = 60


def _decay_table() -> list[int]:
    factor = 1 << (_BITS - 1)
    for _ in range(_STEPS.bit_length() - 1):
        factor = isqrt(factor << _BITS)
    return [factor**step >> _BITS * (step - 1) if step else 1 << _BITS for step in range(_STEPS)] + [1 << (_BITS - 1)]


_DECAY: Final = _decay_table()


class Account:
    """`level` tends towards `rate`, the present charge."""

    def __init__(self, at: int) -> None:
        self.at = at
        self.level: Tally = {}
        self.rate: Tally = {}

    def level_at(self, now: int, half_life: int) -> Tally:
        halvings, rest = divmod(max(0, now - self.at), half_life)
        step, within = divmod(rest * _STEPS, half_life)
        decay = (_DECAY[step] - (_DECAY[step] - _DECAY[step + 1]) * within // half_life) >> min(halvings, _BITS + 1)
        level = {name: amount * ((1 << _BITS) - decay) for name, amount in self.rate.items()}
        for name, amount in self.level.items():
            level[name] = level.get(name, 0) + (amount * decay >> _BITS)
        return {name: amount for name, amount in level.items() if amount}


class RecentUse:
    """Kept only where an order is fair, and from when it became so."""

    def __init__(self, half_life: int) -> None:
        self.accounts: dict[Key, Account] = {}
        self.swept_on = 0  # the day on which those that had decayed to nothing were last removed
        self._half_life, self._by_queue = half_life, False

    def share(self, key: Key, now: int, capacity: Tally) -> int:
        """Its dominant share of the pool. It is read a millisecond on, so that what has just started breaks a tie."""
        account, share = self.accounts.get(key), 0
        for name, amount in account.level_at(now + 1, self._half_life).items() if account is not None else ():
            if name in capacity:
                share = max(share, (amount << (_SHARE_BITS - _BITS)) // capacity[name])
        return min(share, 1 << _SHARE_BITS)

    def post(self, allocation: Allocation, leaf: Queue, sign: int, now: int) -> None:
        if now // DAY > self.swept_on:
            self.swept_on, half_life = now // DAY, self._half_life
            self.accounts = {key: it for key, it in self.accounts.items() if it.rate or it.level_at(now, half_life)}
        keys: list[Key] = [(queue.path, None) for queue in leaf.lineage] if self._by_queue else []
        if leaf.is_fair:
            keys.append((leaf.path, allocation.request.user))
        for key in keys:
            account = self.accounts.get(key) or self.accounts.setdefault(key, Account(now))
            account.level, account.at = account.level_at(now, self._half_life), now
            add_to(account.rate, allocation.charge, sign)

    def restart(self, queues: dict[str, Queue], by_queue: bool, half_life: int, now: int) -> None:
        """Under a new configuration. Live allocations are then to be posted again."""
        before, self.accounts = self.accounts, {}
        for (path, user), account in before.items():
            if path in queues and (by_queue if user is None else queues[path].is_fair):
                kept = self.accounts[path, user] = Account(now)
                kept.level = account.level_at(now, self._half_life)
        self._half_life, self._by_queue = half_life, by_queue
