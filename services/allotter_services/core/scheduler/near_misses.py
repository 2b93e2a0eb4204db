"""What a selector that no host meets may have been meant to say."""

from difflib import get_close_matches

from allotter_services.core.model.selectors import Selector
from allotter_services.core.state.ledger import Ledger

_HOSTS_READ = 2000
_NAMES_COMPARED = 200


def meant_tag(ledger: Ledger, selector: Selector) -> str | None:
    """A label, trait or host that the pool has, in place of the first that the selector names and the pool lacks."""
    labels: dict[str, set[str]] = {}
    traits: set[str] = set()
    for _, host in zip(range(_HOSTS_READ), ledger.hosts.values(), strict=False):
        traits.update(host.traits, *[provider.traits for provider in host.tree.providers if provider.traits])
        for own in (host.labels, *[provider.labels for provider in host.tree.providers if provider.labels]):
            for key, value in own.items():
                labels.setdefault(key, set()).add(value)
    for key, values in [it for it in selector.get("labels", {}).items() if isinstance(it[1], list)]:
        known = key if key in labels else _nearest(key, set(labels))
        if known and (known != key or labels[key].isdisjoint(values)):
            meant = _nearest(values[0], labels[known])
            return f"{known}={meant}" if meant else f"{known}={' or '.join(sorted(labels[known])[:3])}"
    for trait in selector.get("traits", ()):
        if trait not in traits:
            return _nearest(trait, traits)
    hosts = selector.get("hosts", ())
    return _nearest(hosts[0], set(ledger.hosts)) if hosts and ledger.hosts.keys().isdisjoint(hosts) else None


def _nearest(name: str, known: set[str]) -> str | None:
    """In any letter case, or as a part of it, as "H100" is of a model's full name; or else spelt much alike."""
    folded, by_folded = name.lower(), {other.lower(): other for other in sorted(known, reverse=True)}
    alike = [folded] if folded in by_folded else sorted(other for other in by_folded if folded in other)
    alike = alike or get_close_matches(folded[:100], sorted(by_folded)[:_NAMES_COMPARED], n=1)
    return by_folded[alike[0]] if alike else None
