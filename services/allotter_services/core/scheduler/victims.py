"""Chooses who is to move so that a gang fits: the cheapest that will do, none in vain, and none who could be spared."""

from typing import Final

import numpy as np

from allotter_services.core.model.allocations import Allocation
from allotter_services.core.model.claims import Members, claims_of
from allotter_services.core.model.resources import Tally
from allotter_services.core.placement.clearing import WAIT, Clearing
from allotter_services.core.placement.gangs import ORDERS_TRIED, Filling, moved_first
from allotter_services.core.placement.kernels.layout import UNLIMITED, Array
from allotter_services.core.placement.misses import Miss
from allotter_services.core.placement.occupants import Occupant, hosts_under, occupants_of, owner_of
from allotter_services.core.placement.placer import NO_BUDGET
from allotter_services.core.placement.shapes import Shape, gang_of
from allotter_services.core.scheduler.agenda import HOSTS_PER_STEP
from allotter_services.core.scheduler.limits import Limit, binding
from allotter_services.core.scheduler.rights import BORROWED, NEVER, OWN
from allotter_services.core.scheduler.sparing import SubsetSearch, spare
from allotter_services.core.scheduler.trial import Selection, Trial

_FEW_CANDIDATES: Final = 16  # so few that every set of them is compared
_MOST_ON_ONE_HOST: Final = 200
_MOST_RETRIES: Final = 4
_MEMBERS_RETRIED: Final = 128  # in all of those together
_DOMAINS_COMPARED: Final = 8  # after so many, only a cheaper tier is of interest
_NOMINATIONS_LOOKED_AT: Final = 64
_STEPS_PER_HOST: Final = 200  # one that the kernels offered in vain
_STEPS_PER_DOMAIN: Final = 20


class VictimSearch:
    def __init__(self, trial: Trial, clearing: Clearing) -> None:
        self._trial, self._clearing = trial, clearing
        self._is_doubtful = False  # whether another set might be cheaper, or work where none was found
        self._left_out: list[str] = []
        self._first_host: str | None = None  # that the present try used
        self._order = [0] if trial.gang.is_uniform else trial.gang.largest_first()
        self.was_refused = False  # whether the rights refused a set that the kernels offered

    def run(self, among: Array) -> Selection | None:
        trial, gang = self._trial, self._trial.gang
        if binding(trial.limits, gang.least_charge):
            trial.is_for_limits_only = True
            has_headroom = self._make_headroom(gang.least_charge)
            trial.reset()
            if not has_headroom and not self._is_doubtful:
                return None
        domains = list(trial.placer.columns.domains(gang.colocate).values()) if gang.colocate else [among]
        if gang.colocate and len(among):
            domains = [rows for rows in [np.intersect1d(domain, among) for domain in domains] if len(rows)]
        best: Selection | None = None
        compared = 0
        for domain in domains:
            trial.placer.effort.spend(_STEPS_PER_DOMAIN)
            dearest = NEVER if best is None else best.cost[0] - (compared >= _DOMAINS_COMPARED)
            if (found := self._with_retries(domain, among, dearest)) is not None:
                best, compared = found if best is None or found.cost < best.cost else best, compared + 1
        if self._is_doubtful and trial.rights.query.reach != WAIT and (candidates := self._few_candidates(best)):
            for occupant in candidates:
                trial.move(occupant)
            best = SubsetSearch(trial, among, best).best
            trial.reset()
        return best

    def _with_retries(self, domain: Array, among: Array, dearest: int) -> Selection | None:
        """The cheapest host may use up what a lender can spare, or be charged past a limit. Then it is left out."""
        trial, self._left_out, orders = self._trial, [], 1
        while True:
            order = self._order
            found = self._in_domain(domain, among, dearest)
            trial.reset()
            self._clearing.leave()
            if found is None and self._order != order and orders < ORDERS_TRIED:
                orders += 1
                continue
            host, retries = self._first_host, len(self._left_out) + 1
            may_help = trial.limits or (trial.gang.count > 1 and trial.rights.query.owed)
            if found is not None or host is None or not may_help or trial.placer.effort.left <= 0:
                return found
            if retries > _MOST_RETRIES or retries * trial.gang.count > _MEMBERS_RETRIED:
                return None
            self._left_out.append(host)
            trial.placer.effort.spend(_STEPS_PER_HOST + (len(domain) or len(trial.ledger.hosts)) // HOSTS_PER_STEP)

    def _in_domain(self, domain: Array, among: Array, dearest: int) -> Selection | None:
        trial, self._first_host = self._trial, None
        self._free_shared_providers()
        members = self._fill(domain, dearest)
        if members is None:
            return None
        if trial.rights.query.reach == WAIT:
            return trial.selection(members)
        if trial.limits and not self._make_headroom(trial.ledger.charger.charge(members)):
            cheaper = trial.place(among)  # on devices that are charged less
            if cheaper is None:
                return None
            members = cheaper
        if self._is_doubtful and (len(trial.moved) > 1 or trial.limits):
            members = spare(trial, members, self._with_vacated(among))
        if trial.is_allowed(members):
            return trial.selection(members)
        self._is_doubtful = self.was_refused = True
        return None

    def _with_vacated(self, among: Array) -> Array:
        """Those who go for headroom also free room, on hosts where there was none."""
        trial = self._trial
        if not (len(among) and trial.limits) or trial.rights.booking is not None:
            return among
        return np.union1d(among, trial.placer.columns.rows_of([name for it in trial.moved for name in hosts_under(it)]))

    def _fill(self, domain: Array, dearest: int) -> Members | None:
        """Place the members one by one, each where room costs least."""
        trial, clearing = self._trial, self._clearing
        gang, placer = trial.gang, trial.placer
        clearing.tables.sync()
        for occupant in [*trial.moved, trial.lifted] if trial.lifted else trial.moved:
            self._note_moved(occupant)
        filling = Filling(placer, gang, {})
        placer.view.note_gang(trial.kept, +1)
        for at in self._order:
            filling.turn_to(at)
            if not self._fill_component(filling, domain, dearest):
                self._order = self._order if gang.is_uniform else moved_first(self._order, at)
                filling.close()
                return None
        members = filling.close()
        if gang.count > 1:
            placer.view.suppose(members, gang.constraints.profile, -1)
        return members

    def _fill_component(self, filling: Filling, domain: Array, dearest: int) -> bool:
        trial, clearing, part = self._trial, self._clearing, filling.component
        gang, placer, fence = trial.gang, trial.placer, trial.rights.fence
        if not clearing.enter(placer, trial.rights.query, gang, part, domain, dearest, UNLIMITED):
            return False
        self._is_doubtful = self._is_doubtful or gang.count > 1
        for name in self._left_out:
            clearing.strike_out(name)
        while len(filling.members) < part.count and (found := clearing.cheapest(placer, part.shape, dearest)):
            host, moved = found
            if fence is not None and fence.is_starting_on(host) and placer.view.heed_fence_on([host]):
                placer.effort.spend(_STEPS_PER_DOMAIN)
                continue  # it may take more victims than the kernels thought
            if (member := self._place_on(part.shape, host, moved)) is None:
                placer.effort.spend(_STEPS_PER_HOST)
                clearing.strike_out(host)
                continue
            self._first_host = self._first_host or host
            if gang.count == 1:
                filling.members += member  # no other follows, so the view need not know
                break
            for occupant in moved:
                self._note_moved(occupant)
            filling.add(member)
            if placer.view.gang_size_on(host) == gang.constraints.max_per_host:
                clearing.strike_out(host)
        return len(filling.members) == part.count

    def _place_on(self, shape: Shape, host: str, moved: list[Occupant]) -> Members | None:
        """The kernels know no exact items, caps or rights for certain. If they were wrong, `moved` is changed."""
        trial, placer = self._trial, self._trial.placer
        among = placer.columns.rows_of([host])
        if placer.view.gang_size_on(host) >= (shape.constraints.max_per_host or UNLIMITED):
            return None
        for occupant in moved:
            trial.move(occupant)
        # The kernels take the guest of several holds for everyone's.
        if not any(isinstance(it, Allocation) and it.grant.lent_by and trial.rights.tier(it) == NEVER for it in moved):
            member = placer.place(shape, NO_BUDGET, among)
            if not isinstance(member, Miss) and (trial.gang.count > 1 or trial.limits or trial.is_allowed(member)):
                return member
            self.was_refused = self.was_refused or not isinstance(member, Miss)
        for occupant in moved:
            trial.restore(occupant)
        alone = Trial(trial.ledger, placer, trial.rights, gang_of(shape, 1), [])
        candidates = self._candidates_on(host)
        for occupant in sorted(candidates, key=lambda it: self._lacks_its_items(shape, it))[:_MOST_ON_ONE_HOST]:
            alone.move(occupant)
        best = SubsetSearch(alone, among, None).best
        alone.reset()
        moved[:] = best.moved if best else []
        for occupant in moved:
            trial.move(occupant)
        return best.members if best else None

    def _lacks_its_items(self, shape: Shape, occupant: Occupant) -> bool:
        """Whether it has none of the items that the request names."""
        for (_, name), wanted in shape.exact_items.items():
            for claim in claims_of(occupant.members):
                if name in claim.amounts.items and wanted & claim.amounts.items[name]:
                    return False
        return True

    def _note_moved(self, occupant: Occupant) -> None:
        rights, lender = self._trial.rights, None
        if rights.query.owed and isinstance(occupant, Allocation) and BORROWED <= rights.tier(occupant) < OWN:
            lender = self._trial.ledger.queue(occupant.queue)
        self._clearing.note_moved(occupant, lender)

    def _candidates_on(self, name: str) -> list[Occupant]:
        """The cheapest first."""
        trial, occupants = self._trial, occupants_of(self._trial.ledger.hosts[name])
        return self._cheapest_first([it for it in occupants if it not in trial.moved and it is not trial.lifted])

    def _cheapest_first(self, occupants: list[Occupant]) -> list[Occupant]:
        costs = sorted([(self._trial.cost_of(it), at) for at, it in enumerate(occupants)])
        return [occupants[at] for cost, at in costs if cost[0] != NEVER]

    def _free_shared_providers(self) -> None:
        """Any host might draw on them, so they are cleared first. Those who need not have moved are spared later."""
        trial, gang = self._trial, self._trial.gang
        for kind in sorted(trial.placer.columns.shared_types.intersection(gang.least_charge)):
            for name in sorted(trial.placer.columns.shared):
                host = trial.ledger.hosts[name]
                cells = [cell for cell, of_type in enumerate(host.lots.cell_types) if of_type == kind]
                wanted = gang.least_charge[kind]
                candidates = iter(self._candidates_on(name) if cells else [])
                while wanted > self._free_of(name, cells) and (occupant := next(candidates, None)) is not None:
                    self._is_doubtful = True
                    if kind in occupant.charge and trial.may_also_move(occupant):
                        trial.move(occupant)

    def _free_of(self, name: str, cells: list[int]) -> int:
        host = self._trial.ledger.hosts[name]
        taken = self._trial.placer.view.usage(host).cells
        return max([host.lots.cell_sizes[cell] - taken[cell] for cell in cells], default=0)

    def _make_headroom(self, charge: Tally) -> bool:
        """Move, wherever they are, those who stand between the gang and its limits."""
        for limit in self._trial.limits:
            if charge.get(limit.resource, 0) > max(0, limit.left) and not self._relieve(limit, charge[limit.resource]):
                return False
        return True

    def _relieve(self, limit: Limit, amount: int) -> bool:
        trial, rights = self._trial, self._trial.rights
        if amount > limit.most - limit.held or not limit.covers(rights.standings, rights.asking):
            return False
        runs = rights.running_candidates(limit.standing)
        run: list[Occupant] | None = self._pending(limit)
        while run is not None and trial.placer.effort.left > 0:
            trial.placer.effort.spend(len(run))
            counted = [it for it in run if limit.resource in it.charge and limit.covers(rights.standings, owner_of(it))]
            for occupant in self._cheapest_first(counted):
                if occupant in trial.moved:
                    continue
                self._is_doubtful = True
                if owner_of(occupant).queue == rights.asking.queue or trial.may_also_move(occupant):
                    trial.move(occupant)
                    if amount <= limit.left:
                        return True
            following = next(runs, None)
            run = None if following is None else [it for it in following if it.name not in rights.standings.leaving]
        return False

    def _pending(self, limit: Limit) -> list[Occupant]:
        """The latest nominations that would yield, and victims that have no other use."""
        trial, found = self._trial, list[Occupant]()
        for at, earmark in enumerate(reversed(trial.ledger.earmarks.values()) if limit.incoming else []):
            if at == _NOMINATIONS_LOOKED_AT:
                break
            if earmark.is_nomination and trial.rights.tier(earmark) != NEVER:
                found += [earmark, *earmark.victims.values()]
        if limit.leaving > limit.incoming:
            found += sorted(trial.rights.standings.leaving.values(), key=lambda it: it.id)
        return found

    def _few_candidates(self, best: Selection | None) -> list[Occupant]:
        """All whom it may move, or none if they are many."""
        trial = self._trial
        found: dict[Occupant, None] = dict.fromkeys(best.moved if best else [])
        if len(found) + len(trial.ledger.earmarks) > 4 * _FEW_CANDIDATES:
            return []
        for run in trial.rights.running_candidates(None):
            found.update(dict.fromkeys(run))
            if len(found) > _FEW_CANDIDATES:
                return []
        found.update({it: None for it in trial.ledger.earmarks.values() if it is not trial.lifted})
        found.update(dict.fromkeys(sorted(trial.rights.standings.leaving.values(), key=lambda it: it.id)))
        candidates = self._cheapest_first(list(found))
        return candidates if len(candidates) <= _FEW_CANDIDATES else []
