"""How hosts, and the operator's labels, traits and taints on them, differ from the files."""

from collections.abc import Iterator
from functools import cached_property

from allotter.commands import ConfigureHost, RemoveInventory, UpdateInventory
from allotter_services.applying.plans import Change, Data, Plan, event
from allotter_services.applying.wanted import Wanted
from allotter_services.core.model.resources import ResourceTypes, Tally, add_to
from allotter_services.views.keys import Table
from allotter_services.views.results import Contents


class Fleet:
    """A live pool's hosts, and what is reserved and claimed on each."""

    def __init__(self, contents: Contents) -> None:
        self._contents = contents
        self.hosts, self.reservations = (
            {row["name"]: row for row in contents.rows(table)} if table in contents.encoded else {}
            for table in (Table.HOSTS, Table.RESERVATIONS)
        )
        self.reserved_on: dict[str, list[Data]] = {}
        for row in self.reservations.values():
            self.reserved_on.setdefault(row["host"], []).append(row)

    @cached_property
    def claims_on(self) -> dict[str, list[tuple[str, Data]]]:
        """Each claim with its allocation's name. A member also claims its host, even if it takes nothing of it."""
        claims: dict[str, list[tuple[str, Data]]] = {}
        for row in self._contents.rows(Table.ALLOCATIONS):
            for member in row["members"]:
                for claim in ({"provider": member["host"]}, *member["claims"]):
                    claims.setdefault(claim["provider"].partition("/")[0], []).append((row["name"], claim))
        return claims


def plan_reports(plan: Plan, fleet: Fleet, wanted: Wanted) -> Iterator[Data]:
    types = ResourceTypes(plan.resource_types)
    for name, report in wanted.reports.items():
        if report is None:
            continue
        row, new_row = fleet.hosts.get(name), wanted.host_rows[name]
        before = row and _description(row, fleet.reserved_on.get(name, []), types)
        after = _description(new_row, wanted.reserved_on[name], types)
        if before and report.generation is None:
            before.pop("generation", None)
        if before == after:
            continue
        if row and not row["silent"] and report.generation is not None and report.generation < row.get("generation", 0):
            plan.faults.append(f"generation {report.generation} of {name} is older than {row['generation']}")
        revoked = _revoked(fleet, new_row) if row else []
        gone = [path for path in (before or {}).get("providers", ()) if path not in after["providers"]]
        plan.changes.append(Change("host", name, before, after, (*_each("removes", gone), *_each("revokes", revoked))))
        yield event(UpdateInventory, report.model_dump(exclude_unset=True) | {"replace": bool(revoked)})


def plan_removals(plan: Plan, fleet: Fleet, wanted: Wanted) -> Iterator[Data]:
    for name, report in wanted.reports.items():
        if report is None and name in fleet.hosts:
            work = sorted({holder for holder, _ in fleet.claims_on.get(name, ())})
            reserved = [f"reservation {row['name']}" for row in fleet.reserved_on.get(name, ())]
            plan.changes.append(Change("host", name, {}, None, (*_each("removes", reserved), *_each("revokes", work))))
            yield event(RemoveInventory, {"name": name})


def plan_tags(plan: Plan, fleet: Fleet, wanted: Wanted) -> Iterator[Data]:
    for name, given in wanted.tags.items():
        present = {"labels": {}, "traits": [], "taints": []} | fleet.hosts.get(name, {}).get("configured", {})
        after = given | {field: sorted(set(given[field])) for field in ("traits", "taints") if field in given}
        if (before := {field: present[field] for field in given}) != after:
            plan.changes.append(Change("labels of host", name, before, after))
            yield event(ConfigureHost, {"name": name, **given})


def _stock(row: Data) -> object:
    terms = {field: value for field, value in row.items() if field not in ("used", "reserved")}
    return terms if len(terms) > 1 else terms["total"]


def _description(row: Data, dynamic: list[Data], types: ResourceTypes) -> Data:
    """What a host's row says of its report."""
    providers = {
        it["name"]: {"resources": {name: _stock(stock) for name, stock in it["resources"].items()}}
        | {field: it[field] for field in ("labels", "traits", "taints", "healthy", "reported_function") if field in it}
        for it in row["providers"]
    }
    fields = {field: row[field] for field in ("ttl", "shared_with", "generation") if field in row}
    return {"providers": providers, "reservations": _static_reservations(row, dynamic, types)} | fields


def _static_reservations(row: Data, dynamic: list[Data], types: ResourceTypes) -> Data:
    """The sums by role, since which device one lies on depends on what ran when it was reported."""
    sums: dict[str, Tally] = {}
    for provider in row["providers"]:
        for name, stock in provider["resources"].items():
            for lot in stock.get("reserved", ()):
                if "reservation" not in lot:
                    add_to(sums.setdefault(lot["role"], {}), types.read({name: lot["total"]}).held)
    for claim in (claim for reservation in dynamic for claim in reservation["claims"]):
        if claim.get("role") in sums and "reservation" not in claim:  # carved out of a static one
            add_to(sums[claim["role"]], types.read(claim["resources"]).held)
    return {role: {"resources": types.write(held)} for role, held in sums.items()}


def _revoked(fleet: Fleet, row: Data) -> list[str]:
    providers = {it["name"]: it for it in row["providers"] if it.get("healthy", True)}

    def is_lost(claim: Data) -> bool:
        provider = providers.get(claim["provider"])
        return provider is None or claim.get("function") not in (None, provider.get("function"))

    return sorted({holder for holder, claim in fleet.claims_on.get(row["name"], ()) if is_lost(claim)})


def _each(verb: str, names: list[str]) -> list[str]:
    return [f"{verb} {', '.join(names)}"] if names else []
