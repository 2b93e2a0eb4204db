"""Jobs as requests. Each arrives when it became eligible, and its `duration` is the time that it ran."""

import math
import re
from collections import Counter, defaultdict
from dataclasses import dataclass
from fractions import Fraction
from itertools import groupby

from allotter import limits
from allotter.times import to_seconds
from allotter_services.importers.conversion import Conversion, Data, number, without_empty
from allotter_services.importers.slurm import values
from allotter_services.importers.slurm.accounting import Run, Tres
from allotter_services.importers.slurm.cluster import Cluster, some
from allotter_services.importers.slurm.gres import SHARES
from allotter_services.importers.slurm.hosts import gres_trait, licences_of, partition_trait
from allotter_services.importers.slurm.queues import queue_name
from allotter_services.importers.sources import BadSource

_MEASURES = {"node", "billing", "energy", "fs/disk", "vmem", "pages", "gres/gpumem", "gres/gpuutil"}
_REQUEUED = ("REQUEUED", "PREEMPTED", "NODE_FAIL")
_REQUEUED_WITHIN = 600_000  # a requeue resets Submit to about the end of the run before
_ALL_OF = re.compile(r"[\w.:+-]+(?:[&,][\w.:+-]+)*")


@dataclass(slots=True)
class Job:
    name: str
    run: Run  # its first
    needs: Data
    group: str  # its partition or account
    length: int
    state: str

    @property
    def seconds(self) -> float:
        return to_seconds(self.length or 1)  # sacct counts whole seconds, and a duration is never 0

    def request(self) -> Data:
        metadata = {key: text for key, text in (("account", self.run.account), ("state", self.state)) if text}
        terms = {"name": self.name, "queue": queue_name(self.group), "user": self.run.user or None}
        return without_empty(terms | self.needs | {"duration": self.seconds, "metadata": metadata})


def jobs_of(runs: list[Run], cluster: Cluster, conversion: Conversion, *, by_account: bool) -> list[Job]:
    """In order of arrival. A job that was requeued is one request, for as long as all its runs."""
    reader, jobs = _Needs(cluster, conversion, by_account), []
    latest: dict[str, tuple[Job, Run]] = {}
    uses, requeued = Counter[str](), dict[str, None]()
    for run in sorted(runs, key=lambda run: run.started):
        needs, group = reader.of(run), run.account if by_account else run.partition
        job, earlier = latest.get(run.job, (None, None))
        if job and earlier and _goes_on(earlier, run) and (job.needs, job.group) == (needs, group):
            job.length, job.state, requeued[job.name] = job.length + run.length, run.state, None
        else:
            uses[run.job] += 1
            name = run.job if uses[run.job] == 1 else f"{run.job}#{uses[run.job]}"
            jobs.append(job := Job(name, run, needs, group, run.length, run.state))
        latest[run.job] = job, run
    if requeued:
        conversion.note(runs[0].place, f"requeued, so imported as one request for all its runs: {some([*requeued])}")
    reader.report(runs)
    return sorted(jobs, key=lambda job: (job.run.eligible, [*map(int, re.findall(r"\d{1,18}", job.name))]))


def _goes_on(earlier: Run, run: Run) -> bool:
    """Ids come round again, so a later row may be another job."""
    return earlier.state in _REQUEUED or run.submitted <= earlier.started + earlier.length + _REQUEUED_WITHIN


class _Needs:
    """With no nodes to go by, a job asks for all that it held."""

    def __init__(self, cluster: Cluster, conversion: Conversion, by_account: bool) -> None:
        self._cluster, self._conversion, self._by_account = cluster, conversion, by_account
        nodes = cluster.nodes.values()
        self._gres = {it.name: it.is_consumed for node in nodes for it in node.gres}
        self._models = {it.type.lower(): it.type for node in nodes for it in node.gres if it.name == "gpu"}
        self._features = {feature for node in nodes for feature in node.features}
        self._licences = licences_of(cluster)
        has_memory = not nodes or any(node.record.values.get("realmemory", "1") != "1" for node in nodes)
        self._counts_memory = has_memory and "memory" in (cluster.setting("selecttypeparameters") or "memory")
        self._losses: defaultdict[str, list[Run]] = defaultdict(list)

    def of(self, run: Run) -> Data:
        count = int(run.held.get("node", 0)) or len(_nodes_of(run)) or 1
        if count > limits.SLURM_NODES:
            raise BadSource(run.place, f"the job has more than {limits.SLURM_NODES:,} nodes")
        traits = self._constraints(run)
        members = self._members(run, count, traits)
        if self._by_account and run.partition in self._cluster.partitions:
            traits.append(partition_trait(run.partition))
        where = without_empty({"traits": traits, "labels": self._labels(run)})
        groups = [(resources, len(list(same))) for resources, same in groupby(members)]
        if len(groups) == 1:
            needs: Data = {"resources": groups[0][0], "count": count if count > 1 else None}
        else:
            parts = [{"name": str(at), "resources": it, "count": many} for at, (it, many) in enumerate(groups)]
            needs = {"components": parts}
        return without_empty(needs | {"where": where, "max_per_host": 1 if count > 1 else None})

    def report(self, runs: list[Run]) -> None:
        for loss, its in self._losses.items():
            self._conversion.warn(its[0].place, f"{loss}: {some([run.job for run in its])}")
        if not self._counts_memory:
            self._conversion.note(runs[0].place, "this cluster does not schedule memory, so jobs ask for none")
        if "gpu" in self._gres and not any(_total(run.held, name) for run in runs for name in ("gpu", *SHARES)):
            cause = "sacct shows them only if AccountingStorageTRES has gres/gpu"
            self._conversion.warn(runs[0].place, f"no job has GPUs; {cause}")

    def _members(self, run: Run, count: int, traits: list[str]) -> list[Data]:
        """sacct gives a job's totals. Cores and memory are divided evenly, and devices as evenly as they go."""
        even: dict[str, Fraction | int] = {}
        whole: dict[str, int] = {}
        first: dict[str, int] = {}
        for name in dict.fromkeys(name.partition(":")[0] for name in run.held if name not in _MEASURES):
            family, _, kind = name.partition("/")
            if name == "cpu":
                even["cpu"] = _thousandths(run.held[name] / count)
            elif name == "mem":
                even["memory"] = math.floor(run.held[name] / count) if self._counts_memory else 0
            elif family == "gres" and kind in SHARES:
                even |= {} if _total(run.held, "gpu") else self._share(run, kind, count)
            elif family == "gres" and not self._gres.get(kind, True):
                traits.append(gres_trait(kind))
            elif family == "gres" and (kind in self._gres or kind == "gpu" or not self._cluster.nodes):
                whole[self._conversion.declare(run.place, kind)] = _total(run.held, kind)
            elif name in self._licences:
                first[name] = int(run.held.get(name, 0))
            else:
                self._losses[f"no file says who has {name}, so these jobs ask for none"].append(run)
        shared = {name: number(amount) for name, amount in even.items() if amount}
        return [
            shared
            | {name: part for name, total in whole.items() if (part := total // count + (at < total % count))}
            | ({} if at else first)
            for at in range(count)
        ]

    def _share(self, run: Run, kind: str, count: int) -> dict[str, Fraction | int]:
        """How much of a GPU a shard is depends on the node."""
        node = next((self._cluster.nodes[name] for name in _nodes_of(run) if name in self._cluster.nodes), None)
        if node is None or not node.count(kind):
            self._losses[
                f"no file says how much of a GPU a {kind} is on their node, so these jobs ask for none"
            ].append(run)
            return {}
        share = Fraction(_total(run.held, kind) * node.count("gpu"), count * node.count(kind))
        return {"gpu": math.ceil(share) if share > 1 else max(_thousandths(share), Fraction(1, 1000))}

    def _labels(self, run: Run) -> Data:
        """A job is bound to a model only if it asked for one."""
        asked = [name.partition(":")[2] for name in run.asked if name.startswith("gres/gpu:")]
        if self._cluster.nodes and not all(model in self._models for model in asked):
            self._losses["no node has their type of GPU, so these jobs take any"].append(run)
            return {}
        return {"model": [self._models.get(model, model) for model in asked]} if asked else {}

    def _constraints(self, run: Run) -> list[str]:
        if not run.constraints:
            return []
        features = re.split("[&,]", run.constraints)
        if _ALL_OF.fullmatch(run.constraints) and (not self._cluster.nodes or self._features.issuperset(features)):
            return features
        self._losses["constraints other than a list of known features are not carried over"].append(run)
        return []


def _total(tres: Tres, gres: str) -> int:
    """`gres/gpu=2,gres/gpu:a100=2` is two GPUs."""
    typed = sum(amount for name, amount in tres.items() if name.startswith(f"gres/{gres}:"))
    return int(tres.get(f"gres/{gres}", typed))


def _thousandths(amount: Fraction) -> Fraction:
    return Fraction(math.floor(amount * 1000), 1000)


def _nodes_of(run: Run) -> list[str]:
    try:
        return values.names(run.nodes)
    except ValueError as error:
        raise BadSource(run.place, f"nodelist: {error}") from None
