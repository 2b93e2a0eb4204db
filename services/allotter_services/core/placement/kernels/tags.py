"""Traits, labels and the selectors that test them.

A tag is two words, a key and a value; a trait's value is 1. A selector is a list of clauses, each a key and
a list of the values that it accepts, in which 0 stands for a provider that lacks the key.
"""

from allotter_services.core.placement.jit import inlined, step
from allotter_services.core.placement.kernels.layout import NONE, Array, Record, Tables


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


@step
def selects_device(selector: Array, at: int, tables: Tables, root: int, provider: int) -> bool:
    """Whether each clause is met by the host or, if it tests a label, by this provider."""
    clause = at + 1
    for _ in range(selector[at]):
        key, is_label = selector[clause], selector[clause + 2] > 1
        if not is_listed(selector, clause + 1, tag_value(tables.providers, tables.words, root, 0, key)) and not (
            is_label and is_listed(selector, clause + 1, tag_value(tables.providers, tables.words, root, provider, key))
        ):
            return False
        clause += 2 + selector[clause + 1]
    return True


@inlined
def is_of_device(providers: Array, root: int, provider: int) -> bool:
    """Whether it is a device, or a part of one."""
    while provider != NONE and not providers[root + provider].is_device:
        provider = providers[root + provider].parent
    return provider != NONE


@step
def may_select(selector: Array, at: int, needs: Array, tables: Tables, host: Record) -> bool:
    """Whether the selector is met by the host, or by one of its devices that has a type in `needs`."""
    root = host.providers_at
    if selects(selector, at, tables.providers, tables.words, root, 0):
        return True
    for index in range(1, host.providers):
        provider = tables.providers[root + index]
        for stock in tables.stocks[provider.stocks_at : provider.stocks_at + provider.stocks]:
            for need in needs:
                is_wanted = need.type == stock.type and is_of_device(tables.providers, root, index)
                if is_wanted and selects_device(selector, at, tables, root, index):
                    return True
    return False
