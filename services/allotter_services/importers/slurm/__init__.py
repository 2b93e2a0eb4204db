"""slurm.conf, gres.conf and `scontrol show nodes` as hosts and queues, and sacct's jobs as a log to replay."""

from operator import itemgetter
from statistics import fmean

from allotter.commands import Request, Tick
from allotter.times import format_time
from allotter_services.importers.conversion import Conversion, Event, event
from allotter_services.importers.slurm.accounting import is_accounting, read_runs
from allotter_services.importers.slurm.cluster import read_cluster
from allotter_services.importers.slurm.hosts import host_commands
from allotter_services.importers.slurm.jobs import Job, jobs_of
from allotter_services.importers.slurm.queues import configure_policy, queue_commands
from allotter_services.importers.slurm.records import read_records
from allotter_services.importers.sources import BadSource, Source


def convert(sources: list[Source], conversion: Conversion, *, by_account: bool = False) -> None:
    sources = list(map(_without_prompts, sources))
    accounts = [source for source in sources if is_accounting(source)]
    others = [source for source in sources if source not in accounts]
    cluster = read_cluster(read_records(others, conversion), conversion)
    runs = read_runs(accounts, conversion)
    jobs = jobs_of(runs, cluster, conversion, by_account=by_account) if runs else []
    place = (accounts or sources)[0].name
    if not (cluster.nodes or jobs):
        raise BadSource(place, "has no job that ran" if accounts else "has no NodeName line and no jobs")
    if by_account and not any(job.run.account for job in jobs):
        raise BadSource(place, "--queues accounts needs sacct's jobs, with the column Account")

    longest_runs: dict[str, float] = {}
    for job in jobs:
        longest_runs[job.group] = max(longest_runs.get(job.group, 0), job.seconds)
    setup = queue_commands(cluster, longest_runs, conversion, place, by_account=by_account)
    if cluster.nodes:
        configure_policy(cluster, conversion, others[0].name)
        setup += host_commands(cluster, conversion, is_past=bool(jobs))
    conversion.extend(_log(setup, jobs, conversion, place, has_hosts=bool(cluster.nodes)) if jobs else setup)


def _without_prompts(source: Source) -> Source:
    """A row of sacct's stays, though a job's name may look like a command line."""
    pairs = zip(source.lines(), source.without_prompts("sacct").lines(), strict=True)
    return Source(source.name, "".join(line if line.count("|") > 2 else kept for line, kept in pairs).encode())


def _log(setup: list[Event], jobs: list[Job], conversion: Conversion, place: str, *, has_hosts: bool) -> list[Event]:
    mean_wait = fmean(job.run.started - job.run.eligible for job in jobs) / 1000
    conversion.note(place, f"jobs imported: {len(jobs):,}. In Slurm they waited {mean_wait:,.0f} s on average to start")
    commands = [(jobs[0].run.eligible, command) for command in setup]
    commands += [(job.run.eligible, event(job.run.place, Request, job.request())) for job in jobs]
    if has_hosts:
        from allotter_services.importers.slurm.ticks import with_ticks  # loads the core

        commands = list(with_ticks(commands, conversion, place))
    else:
        conversion.note(place, "with no slurm.conf, a job that waits in `replay` ends late; `what-if` is exact")
        ends = {time + (job.length or 1) for job in jobs for time in (job.run.eligible, job.run.started)}
        commands = sorted([*commands, *((end, event(place, Tick, {})) for end in ends)], key=itemgetter(0))
    return [command | {"time": format_time(time)} for time, command in commands]
