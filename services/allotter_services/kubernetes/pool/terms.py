"""On whose account pods run: the queue, the priority and the other terms of their allocation."""

from allotter.times import parse_duration, to_seconds
from allotter_services.kubernetes.api.connection import Json
from allotter_services.kubernetes.cluster.pods import Pod
from allotter_services.kubernetes.cluster.state import Cluster
from allotter_services.kubernetes.errors import Unschedulable
from allotter_services.kubernetes.pool.mirror import Mirror

QUEUE = "allotter/queue"
QUEUES = "allotter/queues"
DURATION = "allotter/duration"
PREEMPTIBLE = "allotter/preemptible"


def queue_of(pods: list[Pod], cluster: Cluster, mirror: Mirror) -> str:
    named = {pod.labels[QUEUE] for pod in pods if pod.labels.get(QUEUE)}
    if len(named) > 1:
        raise Unschedulable(f"the pods of the gang name different queues: {', '.join(sorted(named))}")
    name, own_queue = pods[0].namespace, mirror.leaf_named(pods[0].namespace)
    queue = named.pop() if named else own_queue or "default"
    if (namespace := cluster.namespaces.get(name)) is None:
        raise Unschedulable(f"the namespace {name} has not been seen yet")
    if (text := namespace.metadata.annotations.get(QUEUES)) is not None:
        allowed = text.replace(",", " ").split()
        if not any(queue == it or queue.startswith(f"{it}.") for it in allowed):
            cause = f"the namespace {name} may not use the queue {queue}"
            raise Unschedulable(f"{cause}; its {QUEUES} allows {', '.join(allowed) or 'none'}")
    return queue


def terms_of(pods: list[Pod]) -> Json:
    """A gang has the lowest priority of its pods, and the longest duration."""
    terms: Json = {"user": pods[0].namespace, "priority": min(pod.spec.priority for pod in pods)}
    if durations := [_seconds(pod.annotations[DURATION]) for pod in pods if DURATION in pod.annotations]:
        terms["duration"] = max(durations)
    return terms | {"preemptible": min(map(_is_preemptible, pods))}


def _seconds(text: str) -> float:
    try:
        return to_seconds(parse_duration(text))
    except ValueError as error:
        raise Unschedulable(f"the annotation {DURATION}: {error}") from None


def _is_preemptible(pod: Pod) -> bool:
    if (text := pod.annotations.get(PREEMPTIBLE, "true").strip().lower()) not in ("true", "false"):
        raise Unschedulable(f"the annotation {PREEMPTIBLE} is {text!r:.60}, and must be true or false")
    return text == "true"
