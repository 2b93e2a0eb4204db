"""The pool, given a pod's selectors and tolerations, admits just the nodes that the check before binding does."""

import random

from allotter_services.importers.conversion import Conversion
from allotter_services.importers.kubernetes.names import REPELLING, taint_name
from allotter_services.kubernetes.cluster.pod_spec import Toleration
from allotter_services.kubernetes.cluster.selectors import NODE_NAME, Requirement, meets
from allotter_services.kubernetes.errors import Unschedulable
from allotter_services.kubernetes.pool.where import patterns_of, where_of
from tests.importers.harness import Pool

VALUES = ["", "x", "4", "08", "16", "-1"]


def requirement(chance):
    operator = chance.choice(["In", "NotIn", "NotIn", "Exists", "DoesNotExist", "Gt", "Lt"])
    if operator.endswith("In") and chance.random() < 0.2:
        return Requirement(NODE_NAME, operator, (chance.choice(["h", "other"]),))
    count = 3 if operator.endswith("In") else int(len(operator) == 2)
    return Requirement(chance.choice("ab"), operator, tuple(chance.sample(VALUES, count)))


def test_selectors():
    chance, pool, outcomes = random.Random(1), Pool(Conversion()), []
    for _ in range(600):
        labels = {key: chance.choice(VALUES) for key in "ab" if chance.random() < 0.7}
        terms = [[requirement(chance) for _ in range(chance.randint(1, 2))] for _ in range(4)]
        affinity = [terms[: chance.randint(1, 2)], terms[2 : chance.randint(3, 4)]]
        outcomes.append(all(any(meets({**labels, NODE_NAME: "h"}, term) for term in each) for each in affinity))
        pool.with_host(resources={"cpu": 1000}, labels=labels)
        try:
            is_granted = bool(pool.claims(resources={"cpu": 1}, where=where_of(affinity)))
        except Unschedulable:
            is_granted = False
        assert is_granted == outcomes[-1], (labels, affinity)
    assert 50 < sum(outcomes) < 550


def test_tolerations():
    chance, pool, outcomes = random.Random(1), Pool(Conversion()), []
    keys, values = ["a", "ab", "b.example/a", "long" * 70], ["", "x", "xy"]
    for _ in range(400):
        taint = (chance.choice(keys), chance.choice(values), chance.choice(REPELLING))
        key, effect = chance.choice(["", *keys]), chance.choice(["", "PreferNoSchedule", *REPELLING])
        by_value = key and chance.random() < 0.5
        toleration = (
            Toleration(key, "Equal", chance.choice(values), effect)
            if by_value
            else Toleration(key, "Exists", "", effect)
        )
        outcomes.append(toleration.tolerates(*taint))
        pool.with_host(resources={"cpu": 1000}, taints=[taint_name(*taint)])
        assert bool(pool.claims(resources={"cpu": 1}, tolerates=patterns_of([toleration]))) == outcomes[-1]
    assert 30 < sum(outcomes) < 370
