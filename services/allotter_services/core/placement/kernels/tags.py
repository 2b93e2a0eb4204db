"""Traits, labels and taints, and the selectors that test them.

A tag is three words: a key, a value, and the value as a number. A trait's value is 1. A selector is a count of clauses,
each a test, a scope, a key and a list. In a list of values, 0 stands for a provider that lacks the key.
"""

from allotter_services.core.placement.jit import inlined, step
from allotter_services.core.placement.kernels.layout import NONE, Array, Record, Tables

TAG = 3
NOT_A_NUMBER = -(2**63)
TEST, SCOPE, KEY, LIST = range(4)
# The list of `BETWEEN` is two bounds, that of `ANY_OF` is selectors end to end, and that of `TOLERATES` a pattern.
LISTED, NOT_LISTED, BETWEEN, ANY_OF, TOLERATES = range(5)
# Who has to pass, where a device is claimed: the host, one of the two, or both.
HOST, EITHER, BOTH = range(3)
_STAR = ord("*")


@inlined
def _find_tag(providers: Array, words: Array, root: int, provider: int, key: int) -> int:
    """On this provider or the nearest above it, or NONE. `root` is the row of its host's first provider."""
    while provider != NONE:
        row = providers[root + provider]
        for at in range(row.tags_at, row.tags_at + TAG * row.tags, TAG):
            if words[at] == key:
                return at
        provider = row.parent
    return NONE


@inlined
def tag_value(providers: Array, words: Array, root: int, provider: int, key: int) -> int:
    at = _find_tag(providers, words, root, provider, key)
    return 0 if at == NONE else int(words[at + 1])


@inlined
def is_listed(words: Array, at: int, value: int) -> bool:
    listed = False
    for item in range(at + 1, at + 1 + words[at]):
        listed |= words[item] == value
    return listed


@inlined
def _after(selector: Array, clause: int) -> int:
    return int(clause + LIST + 1 + selector[clause + LIST])


@step
def _passes(selector: Array, clause: int, tables: Tables, root: int, provider: int) -> bool:
    test, key = int(selector[clause + TEST]), selector[clause + KEY]
    at = _find_tag(tables.providers, tables.words, root, provider, key)
    if test == BETWEEN:
        return at != NONE and bool(selector[clause + LIST + 1] < tables.words[at + 2] <= selector[clause + LIST + 2])
    return is_listed(selector, clause + LIST, 0 if at == NONE else tables.words[at + 1]) == (test == LISTED)


@inlined
def _meets_clause(selector: Array, clause: int, tables: Tables, root: int, provider: int, with_host: bool) -> bool:
    scope = selector[clause + SCOPE]
    by_itself = _passes(selector, clause, tables, root, 0 if with_host and scope == HOST else provider)
    if not with_host or scope == HOST or by_itself == (scope == EITHER):
        return by_itself
    return _passes(selector, clause, tables, root, 0)


@step
def selects(selector: Array, at: int, tables: Tables, root: int, provider: int, with_host: bool) -> bool:
    """Whether a provider is selected: alone, or as a device that is claimed `with_host`."""
    clause = at + 1
    for _ in range(selector[at]):
        test, end = selector[clause + TEST], _after(selector, clause)
        is_met = test == TOLERATES or (
            test != ANY_OF and _meets_clause(selector, clause, tables, root, provider, with_host)
        )
        term = clause + LIST + 1
        while test == ANY_OF and term < end and not is_met:
            is_met, clauses, term = True, selector[term], term + 1
            for _ in range(clauses):
                is_met = is_met and _meets_clause(selector, term, tables, root, provider, with_host)
                term = _after(selector, term)
        if not is_met:
            return False
        clause = end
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
    if selects(selector, at, tables, root, 0, False):
        return True
    for index in range(1, host.providers):
        provider = tables.providers[root + index]
        for stock in tables.stocks[provider.stocks_at : provider.stocks_at + provider.stocks]:
            for need in needs:
                is_wanted = need.type == stock.type and is_of_device(tables.providers, root, index)
                if is_wanted and selects(selector, at, tables, root, index, True):
                    return True
    return False


@step
def tolerates(selector: Array, at: int, words: Array, taints_at: int) -> bool:
    """Whether a pattern of the selector matches each taint. Those are a count, and then lists of code points."""
    taint = taints_at + 1
    for _ in range(words[taints_at]):
        clause, is_matched = at + 1, False
        for _ in range(selector[at]):
            is_pattern = selector[clause + TEST] == TOLERATES
            is_matched = is_matched or (is_pattern and _matches(selector, clause + LIST, words, taint))
            clause = _after(selector, clause)
        if not is_matched:
            return False
        taint += 1 + words[taint]
    return True


@inlined
def _matches(selector: Array, pattern: int, words: Array, text: int) -> bool:
    """After a mismatch, the latest star takes one more character."""
    pattern_end, text_end = pattern + 1 + selector[pattern], text + 1 + words[text]
    pattern, text, star, taken = pattern + 1, text + 1, NONE, 0
    while text < text_end:
        if pattern < pattern_end and selector[pattern] == _STAR:
            pattern, star, taken = pattern + 1, pattern + 1, text
        elif pattern < pattern_end and selector[pattern] == words[text]:
            pattern, text = pattern + 1, text + 1
        elif star == NONE:
            return False
        else:
            pattern, text, taken = star, taken + 1, taken + 1
    while pattern < pattern_end and selector[pattern] == _STAR:
        pattern += 1
    return bool(pattern == pattern_end)
