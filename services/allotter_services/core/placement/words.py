"""Names, tags and selectors as the words that kernels read. See `kernels.tags` for their form."""

from collections.abc import Iterable, Mapping
from functools import lru_cache
from hashlib import blake2b

from allotter_services.core.model.selectors import Selector

_ABSENT, _PRESENT = 0, 1
_BYTES_PER_WORD = 7  # so that a word is never negative


@lru_cache(maxsize=2**14)
def word_of(text: str) -> int:
    """A hash in place of a table of names, which would grow with every name ever seen."""
    return max(2, int.from_bytes(blake2b(text.encode(), digest_size=8).digest()) >> 1)


def label_key(key: str) -> int:
    return word_of(f"label {key}")


def trait_key(trait: str) -> int:
    return word_of(f"trait {trait}")


def host_tag(name: str) -> list[int]:
    """A host's name is a tag of its root, so that a selector can test it."""
    return [word_of("host"), word_of(name)]


def name_words(name: str) -> list[int]:
    """Words that compare as the name does."""
    text = name.encode()
    chunks = (text[at : at + _BYTES_PER_WORD] for at in range(0, len(text), _BYTES_PER_WORD))
    return [int.from_bytes(chunk.ljust(_BYTES_PER_WORD, b"\0")) * 8 + len(chunk) for chunk in chunks]


def tag_words(traits: Iterable[str], labels: Mapping[str, str]) -> list[int]:
    tags = [(trait_key(trait), _PRESENT) for trait in traits]
    tags += [(label_key(key), word_of(value)) for key, value in labels.items()]
    return [word for tag in tags for word in tag]


def list_words(items: list[int]) -> list[int]:
    return [len(items), *items]


def selector_words(*selectors: Selector) -> list[int]:
    """One selector for what passes all of these."""
    clauses: list[tuple[int, list[int]]] = []
    for selector in selectors:
        clauses += [(trait_key(trait), [_PRESENT]) for trait in selector.get("traits", ())]
        clauses += [(trait_key(trait), [_ABSENT]) for trait in selector.get("without", ())]
        clauses += [(label_key(key), list(map(word_of, values))) for key, values in selector.get("labels", {}).items()]
        clauses += [(word_of("host"), list(map(word_of, selector["hosts"])))] if "hosts" in selector else []
    return [len(clauses), *(word for key, values in clauses for word in (key, *list_words(values)))]
