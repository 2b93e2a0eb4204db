"""Node selectors and tolerations, as a request's `where` and `tolerates`."""

import math
from collections.abc import Iterable, Iterator
from itertools import chain, product

from allotter_services.importers.kubernetes.names import REPELLING, fitted, taint_name
from allotter_services.kubernetes.api.connection import Json
from allotter_services.kubernetes.cluster.pod_spec import Toleration
from allotter_services.kubernetes.cluster.selectors import NODE_NAME, AnyOf, Requirement
from allotter_services.kubernetes.errors import Unschedulable, Unsupported

_MOST_TERMS = 64


def where_of(affinity: Iterable[AnyOf]) -> Json:
    """A node must meet one term of each. Those that offer a choice are multiplied out."""
    choices = [terms for terms in affinity if len(terms) != 1]
    if math.prod(map(len, choices)) > _MOST_TERMS:
        raise Unsupported(f"node affinity that, with that of the volumes, has over {_MOST_TERMS} terms")
    where = _selector(it for terms in affinity if len(terms) == 1 for it in terms[0])
    any_of = [it for terms in product(*choices) if (it := _selector(chain(*terms))) is not None]
    if where is None or not any_of:
        raise Unschedulable("no node can meet its nodeSelector, its node affinity and that of its volumes together")
    return where | {"any_of": any_of} if all(any_of) else where


def patterns_of(tolerations: Iterable[Toleration]) -> list[str]:
    """Each ends in an effect, so that no pod tolerates a taint of the pool's own."""
    return sorted({pattern for toleration in tolerations for pattern in _patterns(toleration)})


def _patterns(toleration: Toleration) -> Iterator[str]:
    values = {"Exists": ("", "*"), "Equal": (toleration.value,)}.get(toleration.operator, ())
    for effect in REPELLING:
        if toleration.effect in ("", effect):
            yield from (taint_name(toleration.key or "*", value, effect) for value in values)


def _selector(requirements: Iterable[Requirement]) -> Json | None:
    """None if they contradict each other."""
    by_key: dict[str, list[Requirement]] = {}
    for requirement in requirements:
        by_key.setdefault(requirement.key, []).append(requirement)
    tests = {fitted(key): test for key, each in sorted(by_key.items()) if (test := _test(key, each))}
    if len(tests) < len(by_key):
        return None
    name = tests.pop(NODE_NAME, {})
    labels = {key: test.get("in", test) for key, test in tests.items()}
    parts = {"labels": labels, "hosts": name.get("in"), "without_hosts": name.get("not_in")}
    return {part: value for part, value in parts.items() if value}


def _test(key: str, requirements: list[Requirement]) -> Json | None:
    by_operator: dict[str, list[Requirement]] = {}
    for requirement in requirements:
        by_operator.setdefault(requirement.operator, []).append(requirement)
    if "In" in by_operator:
        values = {it for it in by_operator["In"][0].values if all(each.is_met_by({key: it}) for each in requirements)}
        return {"in": sorted(values)} if values else None
    if "DoesNotExist" in by_operator:
        return {"exists": False} if all(it.is_met_by({}) for it in requirements) else None
    test: Json = {"exists": True} if "Exists" in by_operator else {}
    if "NotIn" in by_operator:
        test["not_in"] = sorted({value for it in by_operator["NotIn"] for value in it.values})
    for operator, name, strictest in (("Gt", "above", max), ("Lt", "below", min)):
        bounds = [it.bound for it in by_operator.get(operator, ()) if it.bound is not None]
        if len(bounds) < len(by_operator.get(operator, ())):
            return None
        if bounds:
            test[name] = strictest(bounds)
    return test
