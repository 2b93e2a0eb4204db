"""Partitions or accounts as queues, and the cluster's settings as a policy."""

from allotter.commands import ConfigureQueue
from allotter_services.importers.conversion import Conversion, Data, Event, event
from allotter_services.importers.slurm import values
from allotter_services.importers.slurm.cluster import Cluster, some
from allotter_services.importers.slurm.hosts import partition_trait
from allotter_services.importers.slurm.records import Record
from allotter_services.importers.sources import BadSource

_CARRIED = {"partitionname", "nodes", "nodesets", "default", "maxtime", "state"}
_HARMLESS = {"hidden", "totalcpus", "totalnodes", "tres", "resumetimeout", "suspendtime", "suspendtimeout", "cpubind"}
_NEUTRAL = {"", "0", "all", "no", "none", "off", "n/a", "(null)", "unlimited", "infinite"}
_NEUTRAL_AT_ONE = {"prioritytier", "priorityjobfactor", "priority", "minnodes"}
# Of the cluster's settings, those that affect allocation.
_READ = (
    "licenses",
    "selecttype",
    "selecttypeparameters",
    "prioritytype",
    "priorityweightfairshare",
    "prioritydecayhalflife",
)
_LOST = {
    "accountingstorageenforce": "the limits of accounts, users and QOS are in Slurm's database, which is not read",
    "jobsubmitplugins": "no plugin rewrites requests",
    "preempttype": "nothing is evicted until you give queues guarantees, and set policy.preempt",
    "topologyplugin": "give the hosts a label for their switch, and ask with colocate",
    **dict.fromkeys(("defmempercpu", "defmempergpu", "defmempernode", "defcpupergpu"), "a profile can give defaults"),
    **dict.fromkeys(("maxmempercpu", "maxmempernode"), "a request may take all of a host's memory"),
    **dict.fromkeys(
        (f"priorityweight{factor}" for factor in ("assoc", "jobsize", "partition", "qos", "tres")),
        "a queue serves by a request's own priority, and then by age or recent use",
    ),
}


def queue_name(name: str) -> str:
    return name.replace(".", "_") or "default"


def configure_policy(cluster: Cluster, conversion: Conversion, place: str) -> None:
    policy: Data = {"preempt": False}
    if _is_fair(cluster):
        policy["order"] = "fair"
        if line := cluster.settings.get("prioritydecayhalflife"):
            if half_life := line.read("prioritydecayhalflife", values.seconds):
                policy["half_life"] = half_life
            else:
                conversion.warn(line.place, "use that never decays is not carried over; it halves in 7 days")
    conversion.configure(place, policy=policy)
    for key, line in cluster.settings.items():
        if key in _LOST and cluster.setting(key).rpartition("/")[2] not in (*_NEUTRAL, "default", "flat"):
            conversion.warn(line.place, f"{line.spellings[key]} is not carried over: {_LOST[key]}")
    if others := [line.spellings[key] for key, line in cluster.settings.items() if key not in (*_LOST, *_READ)]:
        conversion.note(place, f"passed over, as settings of Slurm's own daemons and plugins: {some(others)}")
    if cluster.setting("selecttype") == "select/linear":
        conversion.warn(cluster.settings["selecttype"].place, "requests share hosts, unless they ask for all of one")


def _is_fair(cluster: Cluster) -> bool:
    is_weighted = cluster.setting("priorityweightfairshare") not in _NEUTRAL
    return is_weighted and cluster.setting("prioritytype") != "priority/basic"


def queue_commands(
    cluster: Cluster, longest_runs: dict[str, float], conversion: Conversion, place: str, *, by_account: bool
) -> list[Event]:
    """`longest_runs` has the seconds of the longest job of each partition or account."""
    names = [*longest_runs] if by_account else [*(cluster.partitions | longest_runs)]
    if len(set(map(queue_name, names))) < len(names):
        raise BadSource(place, "two queues' names differ only in '.' and '_', and a queue's name cannot hold '.'")
    if not cluster.nodes:  # the hosts come from another import, whose tree this must not replace
        return [event(place, ConfigureQueue, {"name": queue_name(name)}) for name in names]
    common = {"order": "fair"} if _is_fair(cluster) else {}
    queues: Data = {queue_name(name): dict(common) for name in names}
    for name, record in cluster.partitions.items():
        terms = _terms(record, longest_runs, conversion, by_account) if record else {}
        if not by_account:
            queues[queue_name(name)] |= {"where": {"traits": [partition_trait(name)]}} | terms
    defaults = [name for name, it in cluster.partitions.items() if it and it.values.get("default", "").upper() == "YES"]
    if defaults and not by_account:
        queues.setdefault("default", queues[queue_name(defaults[-1])])
    if gone := [name for name in names if name and name not in cluster.partitions and not by_account]:
        conversion.warn(place, f"no file describes the partitions {some(gone)}, so their jobs run on any host")
    if queues:
        conversion.configure(place, queues=queues)
    return []


def _terms(record: Record, longest_runs: dict[str, float], conversion: Conversion, by_account: bool) -> Data:
    name, terms = record.values["partitionname"], dict[str, object]()
    lost = [
        record.spellings[key]
        for key, value in record.values.items()
        if (key not in _CARRIED | _HARMLESS or (by_account and key == "maxtime"))
        and value.lower() not in _NEUTRAL
        and not (key in _NEUTRAL_AT_ONE and value == "1")
    ]
    if lost:
        conversion.warn(record.place, f"not carried over for {name}: {', '.join(lost)}")
    if not by_account and (limit := record.read("maxtime", values.seconds, "UNLIMITED")):
        terms["max_duration"] = max(limit, longest_runs.get(name, 0))
        if terms["max_duration"] != limit:
            conversion.note(record.place, f"{name} allows {terms['max_duration']} s, as a job ran past its MaxTime")
    if (state := record.values.get("state", "UP").upper()) != "UP":
        if longest_runs:
            conversion.note(record.place, f"{name} is {state} now, but takes jobs in the replay")
        else:
            terms["stopped"] = True
    return terms
