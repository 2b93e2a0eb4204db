"""The measures that need no server still run, at tiny sizes. Nothing here judges a time."""

import json
import math
from xml.etree import ElementTree

import pytest

from allotter.errors import AllotterError
from benchmarks.harness.commands import release
from benchmarks.harness.core import Core
from benchmarks.measures import MEASURES, WITHOUT_SERVERS, cache, packing
from benchmarks.report import Report, Row
from benchmarks.run import Run

IN_PROCESS = [name for name, module in MEASURES.items() if module in WITHOUT_SERVERS and module is not cache]


@pytest.fixture(scope="module")
def trace_folder(tmp_path_factory):
    """Files in the form of the openb trace."""
    folder = tmp_path_factory.mktemp("trace")
    nodes = [f"n{at},64000,262144,4,T4" for at in range(100)]
    (folder / "openb_node_list_gpu_node.csv").write_text("\n".join(["sn,cpu_milli,memory_mib,gpu,model", *nodes]))
    tasks = ["name,cpu_milli,memory_mib,num_gpu,gpu_milli", "half,2000,4096,1,500", "whole,4000,8192,1,1000"]
    for workload in packing.FGD:
        (folder / f"openb_pod_list_{workload}.csv").write_text("\n".join(tasks))
    return folder


@pytest.mark.parametrize("name", IN_PROCESS)
def test_a_measure_does_the_work_that_it_claims_and_gives_figures(name, trace_folder):
    with Run(trace_folder if name == "packing" else None, quick=True) as run:
        rows = list(MEASURES[name].measure(run))
    assert rows
    assert all(math.isfinite(row.value) for row in rows)


def test_the_measure_of_caches_reads_memory_before_and_after_its_requests():
    assert len(cache.resident_sizes(hosts=20, shapes=100)) == 2


def test_packing_without_the_trace_says_what_to_fetch():
    with Run(None, quick=True) as run, pytest.raises(AllotterError, match="kubernetes-scheduler-simulator"):
        list(packing.measure(run))


def test_commands_that_do_nothing_void_a_measure():
    with pytest.raises(AllotterError, match="void"):
        Core().decide([release("unknown")])


def test_the_chart_shows_our_scores_beside_the_published_ones():
    texts = set(ElementTree.fromstring(packing.chart(dict.fromkeys(packing.FGD, 91.23))).itertext())
    assert {"91.23", "95.39", "93.08", *packing.FGD} <= texts


@pytest.mark.parametrize(("quick", "verdicts"), [(False, [True, False, False, None]), (True, [None] * 4)])
def test_only_a_full_run_is_judged_against_the_targets(quick, verdicts):
    rows = [Row("a", "", 3, at_most=3), Row("b", "", 3.1, at_most=3), Row("c", "", 1, at_least=2), Row("d", "", 1)]
    report = Report("generated", quick, rows)
    assert [row["met"] for row in json.loads(report.json())["rows"]] == verdicts
    assert report.markdown().count("**no**") == verdicts.count(False)
