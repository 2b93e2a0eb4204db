"""Chooses the allocations to evict so that a gang fits: none that could be spared, and none in vain."""

from collections.abc import Callable, Collection, Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from allotter_services.core.model.allocations import Allocation
from allotter_services.core.model.claims import Members, hosts_of
from allotter_services.core.model.resources import Tally
from allotter_services.core.placement.gangs import Filling, Gang, place_gang, place_within
from allotter_services.core.placement.kernels.layout import Array
from allotter_services.core.placement.misses import Miss
from allotter_services.core.scheduler.limits import Headroom, binding, budget_of, headrooms
from allotter_services.core.scheduler.pool import Pool
from allotter_services.core.scheduler.rights import Effort, Rights
from allotter_services.core.state.fit import misfit

_HOSTS_COMPARED = 8  # for each member of a small gang; a large one takes the first host that will do
_SMALL_GANG = 8
_PLACEMENTS_TO_SPARE = 4096  # members times victims, past which a large gang is not moved to spare one


class Clearing(NamedTuple):
    members: Members
    victims: list[Allocation]


class Clearer:
    """Works within a trial of the present view, which its caller opens and undoes."""

    def __init__(self, pool: Pool, asking: Allocation, gang: Gang, rights: Rights, effort: Effort) -> None:
        self._effort = effort
        self._ledger, self._asking, self._gang, self._rights = pool.ledger, asking, gang, rights
        self._placer = pool.matcher.present()
        self._view, self._columns = self._placer.view, self._placer.columns
        self._evicted: dict[str, Allocation] = {}
        self._short: set[str] = set()
        needed = gang.shape.least_charge
        shared = (entry.host for entry in self._columns.shared.values())
        self._shared = sorted(
            (host for host in shared if not needed.keys().isdisjoint(host.capacity())), key=lambda it: it.name
        )

    def clear(self, domain: Array, worth_clearing: Iterator[str]) -> Clearing | None:
        """Place the gang within `domain`, evicting only for the sake of these hosts, which are in order."""
        hosts = _Candidates(worth_clearing)
        with Filling(self._placer, self._gang) as filling:
            while len(filling.members) < self._gang.count:
                member = self._place(filling.budget, domain) or self._make_room(hosts, filling.budget, domain)
                if not member:
                    return None
                filling.add(member)
        members = tuple(filling.members)
        self._view.suppose(members, self._gang.shape.constraints.profile, -1)
        return self._spare(members) if self._make_headroom(self._gang.charge(members)) else None

    def _place(self, budget: Tally, among: Array) -> Members | None:
        outcome = place_within(self._placer, self._gang, budget, among)
        return None if isinstance(outcome, Miss) else outcome

    def _evict(self, victim: Allocation) -> None:
        self._view.suppose_ended(victim)
        self._evicted[victim.name] = victim

    def _restore(self, victim: Allocation) -> None:
        self._view.suppose_ended(victim, False)
        del self._evicted[victim.name]

    def _make_room(self, hosts: "_Candidates", budget: Tally, domain: Array) -> Members | None:
        """Evict for one member, on the host where that costs least among the first few where it is possible."""
        options: list[tuple[list[Allocation], Array, set[str]]] = []
        for name in hosts:
            among = domain if name in self._columns.shared else np.array([self._columns.entries[name].row], np.int64)
            short = self._lacking(name)
            if not (victims := self._victims_on(name, short, lambda: self._place(budget, among) is not None)):  # noqa: B023
                hosts.discard(name)
                self._effort.left -= 1
                if self._effort.left <= 0:
                    break
                continue
            options.append((victims, among, set(short)))
            is_cheapest = len(victims) == 1 and self._is_cheapest_there(victims[0], name)
            if is_cheapest or len(options) == (_HOSTS_COMPARED if self._gang.count <= _SMALL_GANG else 1):
                break
        if not options:
            return None
        victims, among, short_types = min(
            options, key=lambda option: (max(map(self._rights.cost, option[0])), len(option[0]))
        )
        self._short |= short_types
        for victim in victims:
            self._evict(victim)
        return self._place(budget, among)

    def _is_cheapest_there(self, victim: Allocation, name: str) -> bool:
        """Hosts come in order of their cheapest victim, so then no later one can do better."""
        others = (it for it in self._ledger.hosts[name].allocations.values() if it.name not in self._evicted)
        return all(self._rights.cost(victim) <= self._rights.cost(it) for it in others if self._rights.is_candidate(it))

    def _lacking(self, name: str) -> Tally:
        """By how much the host falls short of each type."""
        self._view.sync()
        free = self._view.levels.summary["total"][self._columns.entries[name].row].tolist()
        lacks = {
            kind: amount - free[self._columns.type_columns[kind]]
            for kind, amount in self._gang.shape.least_charge.items()
        }
        return {kind: amount for kind, amount in lacks.items() if amount > 0}

    def _victims_on(self, name: str, short: Tally, fits: Callable[[], bool]) -> list[Allocation] | None:
        residents = {
            it.name: it
            for host in (self._ledger.hosts[name], *self._shared)
            for it in reversed(host.allocations.values())
        }
        candidates = [it for it in residents.values() if it.name not in self._evicted and self._rights.is_candidate(it)]
        if not self._could_cover(name, candidates, short):
            return None
        allowed = sorted((it for it in candidates if self._may_add([it], short)), key=self._rights.cost)
        victims = self._fewest(allowed, fits)
        if not victims or self._may_add(victims, short):
            return victims
        # Together they would take a queue below its guarantee. Choose among as many as it can spare, in a few orders.
        largest = sorted(allowed, key=lambda it: [it.charge.get(kind, 0) for kind in short], reverse=True)
        for order in dict.fromkeys(
            [(*victims, *(it for it in allowed if it not in victims)), (*largest,), (*largest[::-1],)]
        ):
            within: list[Allocation] = []
            for victim in order:
                within += [victim] if self._may_add([*within, victim], short) else []
            if self._could_cover(name, within, short) and (
                victims := self._fewest(sorted(within, key=self._rights.cost), fits)
            ):
                return victims
        return None

    def _could_cover(self, name: str, candidates: list[Allocation], short: Tally) -> bool:
        """A quick bound, from charges, which are never less than what is claimed."""
        if self._shared or self._ledger.hosts[name].tree.frame.has_parts:
            return True
        return all(sum(it.charge.get(kind, 0) for it in candidates) >= amount for kind, amount in short.items())

    def _may_add(self, victims: list[Allocation], short: Collection[str]) -> bool:
        return self._rights.may_evict([*self._evicted.values(), *victims], {*self._short, *short})

    def _fewest(self, candidates: list[Allocation], fits: Callable[[], bool]) -> list[Allocation] | None:
        """Evict from the cheapest up until it fits, then spare from the dearest down. Leaves the view as it was."""
        with self._view.trial():
            victims = []
            for victim in candidates:
                self._view.suppose_ended(victim)
                victims.append(victim)
                if fits():
                    break
            else:
                return None
            for victim in victims[-2::-1]:
                mark = self._view.mark()
                self._view.suppose_ended(victim, False)
                if fits():
                    victims.remove(victim)
                else:
                    self._view.undo(mark)
            return victims

    def _headrooms(self) -> Iterator[Headroom]:
        ledger, asking, gone = self._ledger, self._asking, set(self._evicted.values())
        return headrooms(ledger, ledger.queues[asking.queue], asking.request.user, asking, gone)

    def _make_headroom(self, charge: Tally) -> bool:
        """Evict, anywhere, what stands between the gang and its limits."""
        while limit := binding(self._headrooms(), charge):
            helpful = (
                it
                for it in self._rights.candidates(self._effort)
                if limit.resource in it.charge and limit.covers(self._ledger, it)
            )
            victim = next(
                (it for it in helpful if it.name not in self._evicted and self._may_add([it], [limit.resource])), None
            )
            if victim is None:
                return False
            self._evict(victim)
        return True

    def _spare(self, members: Members) -> Clearing:
        """A later victim may have made an earlier one needless."""
        for victim in sorted(self._evicted.values(), key=self._rights.cost)[::-1]:
            self._restore(victim)
            limits = list(self._headrooms())
            instead = self._without(victim, members, limits)
            if instead and not binding(limits, self._gang.charge(instead)):
                members = instead
            else:
                self._evict(victim)
        return Clearing(members, list(self._evicted.values()))

    def _without(self, victim: Allocation, members: Members, limits: list[Headroom]) -> Members | None:
        """Where the gang goes now that the victim is back, if anywhere."""
        if self._gang.count > _SMALL_GANG:
            if not self._is_in_the_way(victim, members):
                return members
            if self._gang.count * len(self._evicted) > _PLACEMENTS_TO_SPARE:
                return None
        budget = budget_of(limits)
        budget |= {name: min(left, budget.get(name, left)) for name, left in self._gang.budget.items()}
        outcome = place_gang(self._placer, replace(self._gang, budget=budget))
        return None if isinstance(outcome, Miss) else outcome

    def _is_in_the_way(self, victim: Allocation, members: Members) -> bool:
        its_hosts = hosts_of(victim.members)
        near = tuple(member for member in members if not its_hosts.keys().isdisjoint(hosts_of((member,))))
        fault = misfit(near, self._ledger.hosts, self._ledger.types, lambda host: self._view.usage(host).copy())
        return bool(fault or (near and self._gang.shape.constraints.max_concurrent))


class _Candidates:
    """The hosts still worth trying, in order, read from their source no further than needed."""

    def __init__(self, source: Iterator[str]) -> None:
        self._source = source
        self._seen: set[str] = set()
        self._open: dict[str, None] = {}

    def __iter__(self) -> Iterator[str]:
        yield from list(self._open)
        for name in self._source:
            if name not in self._seen:
                self._seen.add(name)
                self._open[name] = None
                yield name

    def discard(self, name: str) -> None:
        del self._open[name]
