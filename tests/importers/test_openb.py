import pytest

from allotter_services.importers.openb import host_commands, task_commands
from allotter_services.importers.sources import BadSource, Source
from tests.importers.harness import Pool, data_of, imported

NODES = "sn,cpu_milli,memory_mib,gpu,model\nplain,32000,262144,0,\nfast,96000,393216,2,V100\nslow,64000,262144,2,T4\n"
HEADER = "name,cpu_milli,memory_mib,num_gpu,gpu_milli,gpu_spec,qos,creation_time,deletion_time\n"


def test_a_node_is_a_host_labelled_with_its_model():
    assert [command["data"] for command in host_commands(Source("nodes", NODES.encode()))][:2] == [
        {"name": "plain", "resources": {"cpu": 32, "memory": 262144}},
        {"name": "fast", "resources": {"cpu": 96, "memory": 393216, "gpu": 2}, "labels": {"model": "V100"}},
    ]


def test_gpu_milli_is_a_share_only_of_a_single_gpu():
    tasks = Source("tasks", f"{HEADER}a,3152,5600,1,460,,LS,0,1\nb,0,1,8,1000,,LS,0,1\nc,500,1,0,0,,BE,0,1".encode())
    assert [command["data"]["resources"] for command in task_commands(tasks)] == [
        {"cpu": 3.152, "memory": 5600, "gpu": 0.46},
        {"memory": 1, "gpu": 8},
        {"cpu": 0.5, "memory": 1},
    ]


def test_a_task_runs_only_on_the_models_it_lists():
    pool = Pool(imported("openb", NODES, f"{HEADER}a,1000,1,2,1000,P100|T4|T4,LS,0,"))
    assert pool.decisions[-1]["data"]["members"][0]["host"] == "slow"


def test_within_a_second_departures_come_first_but_never_before_their_own_arrival():
    tasks = f"{HEADER}late,1,1,0,0,,LS,60,\nbrief,1,1,0,0,,LS,60,60\nearly,1,1,0,0,,LS,5,60\n"
    events = imported("openb", tasks, NODES).events()[3:]
    assert [(event["time"][-6:], event["type"].rpartition(".")[2], event["data"]["name"]) for event in events] == [
        ("00:05Z", "request", "early"),
        ("01:00Z", "release", "early"),
        ("01:00Z", "request", "late"),
        ("01:00Z", "request", "brief"),
        ("01:00Z", "release", "brief"),
    ]


def test_tasks_without_the_time_columns_arrive_in_order_and_stay():
    conversion = imported("openb", "name,cpu_milli,memory_mib,num_gpu,gpu_milli\nb,1,1,0,0\na,1,1,0,0\n")
    assert [request["name"] for request in data_of(conversion, "allocation.request")] == ["b", "a"]
    assert data_of(conversion, "allocation.release") == []


@pytest.mark.parametrize(
    "saved",
    [
        NODES.replace(",", ";"),
        NODES.replace(",", "\t"),
        NODES.replace(",", ", "),
        "\ufeff" + NODES.replace("\n", "\r\n"),
        "Our nodes\n\n" + NODES + ",,,,\n",
        NODES.replace("sn,cpu_milli", '"SN","CPU Milli"'),
        NODES.replace("32000", "32000.0"),
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(saved):
    assert imported("openb", saved).events() == imported("openb", NODES).events()


@pytest.mark.parametrize(
    ("text", "fault"),
    [
        (NODES.replace("96000", "96.000"), "line 3: cpu_milli is '96.000'"),
        (NODES.replace("96000", "-1"), "line 3: cpu_milli is '-1'"),
        (NODES.replace("96000", "96,000"), "line 3: has 6 values, and the header has 5"),
        (NODES.replace("slow", "fast"), "line 4: fast is already listed at file1, line 3"),
        (NODES.replace("slow", "a/b"), "line 4: name: 'a/b' holds '/'"),
        (NODES.replace("slow", '"slow'), "line 4: is not valid CSV"),
        (NODES + "Total,192000,917504,4,", "line 5: is a row of totals"),
        (NODES.replace("memory_mib", "memory"), "line 1: found no header"),
        (f"{HEADER}a,1,1,0,0,,LS,9,8", "line 2: deletion_time is before creation_time"),
        (f"{HEADER}a,1,1,1,2000,,LS,0,1", "line 2: gpu_milli is the share of one GPU"),
    ],
)
def test_a_bad_row_is_refused_with_its_line(text, fault):
    with pytest.raises(BadSource, match=f"file1, {fault}"):
        imported("openb", text)
