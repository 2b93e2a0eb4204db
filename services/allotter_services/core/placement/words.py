"""Names, tags and selectors as the words that kernels read. See `kernels.tags` for their form."""

from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache
from hashlib import blake2b
from typing import Any

from allotter_services.core.model.selectors import Selector, as_test, whole_number
from allotter_services.core.placement.kernels.tags import (
    ANY_OF,
    BETWEEN,
    BOTH,
    EITHER,
    HOST,
    LISTED,
    NOT_A_NUMBER,
    NOT_LISTED,
    TOLERATES,
)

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
    return [word_of("host"), word_of(name), NOT_A_NUMBER]


def name_words(name: str) -> list[int]:
    """Words that compare as the name does."""
    text = name.encode()
    chunks = (text[at : at + _BYTES_PER_WORD] for at in range(0, len(text), _BYTES_PER_WORD))
    return [int.from_bytes(chunk.ljust(_BYTES_PER_WORD, b"\0")) * 8 + len(chunk) for chunk in chunks]


def tag_words(traits: Iterable[str], labels: Mapping[str, str]) -> list[int]:
    tags = [(trait_key(trait), _PRESENT, NOT_A_NUMBER) for trait in traits]
    for key, value in labels.items():
        number = whole_number(value)
        tags.append((label_key(key), word_of(value), NOT_A_NUMBER if number is None else number))
    return [word for tag in tags for word in tag]


def list_words(items: list[int]) -> list[int]:
    return [len(items), *items]


def text_words(text: str) -> list[int]:
    return list_words([ord(character) for character in text])


def selector_words(*selectors: Selector, tolerates: Iterable[str] = ()) -> list[int]:
    """One selector for what passes all of these."""
    clauses = [clause for selector in selectors for clause in _clauses(selector)]
    clauses += [[TOLERATES, HOST, 0, *text_words(pattern)] for pattern in tolerates]
    return [len(clauses), *(word for clause in clauses for word in clause)]


def _clauses(selector: Selector) -> Iterator[list[int]]:
    yield from ([LISTED, HOST, trait_key(trait), 1, _PRESENT] for trait in selector.get("traits", ()))
    yield from ([LISTED, HOST, trait_key(trait), 1, _ABSENT] for trait in selector.get("without", ()))
    for key, condition in selector.get("labels", {}).items():
        yield from _label_clauses(label_key(key), as_test(condition))
    for part, test in (("hosts", LISTED), ("without_hosts", NOT_LISTED)):
        if part in selector:
            yield [test, HOST, word_of("host"), *_values(selector[part])]
    if "any_of" in selector:
        yield [ANY_OF, HOST, 0, *list_words([word for term in selector["any_of"] for word in selector_words(term)])]


def _label_clauses(key: int, test: dict[str, Any]) -> Iterator[list[int]]:
    """The host or its device may have what is asked for, but neither may have what is ruled out."""
    if "in" in test:
        yield [LISTED, EITHER, key, *_values(test["in"])]
    if "not_in" in test:
        yield [NOT_LISTED, BOTH, key, *_values(test["not_in"])]
    if "exists" in test:
        yield [NOT_LISTED, EITHER, key, 1, _ABSENT] if test["exists"] else [LISTED, BOTH, key, 1, _ABSENT]
    if "above" in test or "below" in test:
        yield [BETWEEN, EITHER, key, 2, test.get("above", NOT_A_NUMBER), test.get("below", 2**63) - 1]


def _values(values: list[str]) -> list[int]:
    return list_words([word_of(value) for value in values])
