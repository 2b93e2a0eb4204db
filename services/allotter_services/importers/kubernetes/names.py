"""What a pool calls the things of a cluster. The importer and the scheduler agree on these."""

from hashlib import sha256

from allotter import limits
from allotter_services.importers.kubernetes.objects import Taint

MARK = "allotter/kubernetes"  # the key, in an allocation's metadata, that says it stands for pods
REPELLING = ("NoSchedule", "NoExecute")  # the effects of a taint that keep pods off

_TAINT_KEY_LENGTH = 180  # leaves room for a value and an effect


def fitted(name: str, length: int = limits.NAME_LENGTH) -> str:
    """A name past the limit is cut, and ends in a hash of the whole."""
    if len(name) <= length:
        return name
    return f"{name[: length - 13]}~{sha256(name.encode()).hexdigest()[:12]}"


def taint_name(key: str, value: str, effect: str) -> str:
    """As kubectl writes it."""
    key = fitted(key, _TAINT_KEY_LENGTH)
    return f"{key}={value}:{effect}" if value else f"{key}:{effect}"


def taint_names(taints: list[Taint]) -> list[str]:
    return sorted({taint_name(it.key, it.value, it.effect) for it in taints if it.effect in REPELLING})
