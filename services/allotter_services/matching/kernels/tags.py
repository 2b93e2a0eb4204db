"""Traits, labels and the selectors that test them.

A tag is two words, a key and a value; a trait's value is 1. A selector is a list of clauses, each a key and
a list of the values that it accepts, in which 0 stands for a provider that lacks the key.
"""

from allotter_services.matching.jit import inlined, step
from allotter_services.matching.kernels.layout import NONE, Array


@inlined
def tag_value(providers: Array, words: Array, root: int, provider: int, key: int) -> int:
    """The value on this provider or the nearest above it, or 0. `root` is the row of its host's first provider."""
    while provider != NONE:
        row = providers[root + provider]
        for at in range(row.tags_at, row.tags_at + 2 * row.tags, 2):
            if words[at] == key:
                return int(words[at + 1])
        provider = row.parent
    return 0


@inlined
def is_listed(words: Array, at: int, value: int) -> bool:
    listed = False
    for item in range(at + 1, at + 1 + words[at]):
        listed |= words[item] == value
    return listed


@step
def selects(selector: Array, at: int, providers: Array, words: Array, root: int, provider: int) -> bool:
    clause = at + 1
    for _ in range(selector[at]):
        if not is_listed(selector, clause + 1, tag_value(providers, words, root, provider, selector[clause])):
            return False
        clause += 2 + selector[clause + 1]
    return True
