"""Keeps the best host at hand while scores change. Leaf `size + host` of the tree is the host itself."""

from allotter_services.core.placement.jit import inlined, step
from allotter_services.core.placement.kernels.layout import Array, Ranking, Tables
from allotter_services.core.placement.kernels.scores import verdict_of


@inlined
def better(scores: Array, tables: Tables, one: int, other: int) -> int:
    """The host with the lower score, or else the earlier name."""
    if scores[one] != scores[other]:
        return one if scores[one] < scores[other] else other
    return one if is_named_first(tables, one, other) else other


@inlined
def is_named_first(tables: Tables, one: int, other: int) -> bool:
    first, second = tables.hosts[one], tables.hosts[other]
    for word in range(min(first.name_words, second.name_words)):
        difference = tables.words[first.name_at + word] - tables.words[second.name_at + word]
        if difference:
            return bool(difference < 0)
    return bool(first.name_words < second.name_words)


@inlined
def _play(ranking: Ranking, tables: Tables, node: int) -> int:
    size, left, right = len(ranking.scores), 2 * node, 2 * node + 1
    one = left - size if left >= size else ranking.tree[left]
    other = right - size if right >= size else ranking.tree[right]
    return better(ranking.scores, tables, one, other)


@step
def play_all(ranking: Ranking, tables: Tables) -> None:
    for verdict in range(len(ranking.tally)):
        ranking.tally[verdict] = 0
    for score in ranking.scores:
        ranking.tally[verdict_of(score)] += 1
    for node in range(len(ranking.scores) - 1, 0, -1):
        ranking.tree[node] = _play(ranking, tables, node)


@inlined
def set_score(ranking: Ranking, tables: Tables, host: int, score: int) -> None:
    if ranking.scores[host] == score:
        return
    ranking.tally[verdict_of(ranking.scores[host])] -= 1
    ranking.tally[verdict_of(score)] += 1
    ranking.scores[host] = score
    node = (len(ranking.scores) + host) // 2
    while node:
        winner = _play(ranking, tables, node)
        if winner == ranking.tree[node] and winner != host:
            return
        ranking.tree[node] = winner
        node //= 2
