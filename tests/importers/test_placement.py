"""Against a real Placement, which is also the judge of what still fits."""

import pytest

from allotter.errors import AllotterError
from allotter_services.importers.conversion import Conversion
from allotter_services.importers.placement import convert
from allotter_services.local.ports import LOOPBACK, claim_port
from tests.importers.harness import Pool, data_of
from tests.importers.placement_server import TOKEN, running_placement
from tests.support.cli import json_lines, run_cli

RACK = "0a0a0a0a-0000-4000-8000-000000000000"
FUNCTION = "d8424dc4-a4a3-c413-f89e-433683f9040b"


@pytest.fixture(scope="module")
def placement(tmp_path_factory):
    with running_placement(tmp_path_factory.mktemp("placement")) as placement:
        cpus = {"total": 10, "reserved": 2, "allocation_ratio": 1.5, "max_unit": 8}
        memory = {"total": 8192, "reserved": 512, "min_unit": 1024, "step_size": 512}
        placement.add("cn1", traits=["HW_CPU_X86_AVX2"], VCPU=cpus, MEMORY_MB=memory)
        placement.add("numa/0", "cn1", aggregates=[RACK], CUSTOM_QAT={"total": 4})
        placement.add("cards", "numa/0", PGPU={"total": 4, "reserved": 1})
        loaded = f"CUSTOM_FPGA_FUNCTION_ID_INTEL_{FUNCTION.upper().replace('-', '_')}"
        placement.add("arria", "cn1", traits=[loaded], FPGA={"total": 2})
        placement.add("cn2", PCPU={"total": 8}, PGPU={"total": 1})
        placement.add("off", traits=["COMPUTE_STATUS_DISABLED"], CUSTOM_UNIQUE={"total": 1})
        placement.add("nfs", traits=["MISC_SHARES_VIA_AGGREGATE"], aggregates=[RACK], DISK_GB={"total": 100})
        placement.allocate({"cn1": {"VCPU": 5, "MEMORY_MB": 2048}, "cards": {"PGPU": 1}, "nfs": {"DISK_GB": 30}})
        placement.allocate({"cards": {"PGPU": 1}, "cn2": {"PCPU": 6, "PGPU": 1}})
        placement.allocate({"nfs": {"DISK_GB": 10}})
        placement.put("cn2", inventories={"PCPU": {"total": 4, "max_unit": 2}, "PGPU": {"total": 1}})
        yield placement


@pytest.fixture(scope="module")
def conversion(placement):
    conversion = Conversion()
    convert(placement.url, TOKEN, conversion)
    return conversion


@pytest.mark.parametrize(
    ("fits", "does_not"),
    [
        ({"VCPU": 7}, {"VCPU": 8}),
        ({"MEMORY_MB": 5632}, {"MEMORY_MB": 6144}),
        ({"MEMORY_MB": 1024}, {"MEMORY_MB": 512}),
        ({"MEMORY_MB": 1536}, {"MEMORY_MB": 1500}),
        ({"PGPU": 1}, {"PGPU": 2}),
        ({"FPGA": 1, "CUSTOM_QAT": 4}, {"FPGA": 1, "CUSTOM_QAT": 5}),
        ({"VCPU": 1, "DISK_GB": 60}, {"VCPU": 1, "DISK_GB": 61}),
        ({"VCPU": 1}, {"PCPU": 1}),
    ],
)
def test_what_fits_after_the_import_is_what_fits_in_placement(placement, conversion, fits, does_not):
    for asked, expected in ((fits, True), (does_not, False)):
        resources = {name: amount for name, amount in asked.items() if name != "DISK_GB"}
        resources["disk"] = f"{asked.get('DISK_GB', 0)}Gi"
        assert placement.has_candidates(asked) == expected
        assert bool(Pool(conversion).claims(resources=resources)) == expected


def test_every_consumer_is_adopted_with_a_member_on_each_of_its_hosts(conversion):
    adopted = data_of(conversion, "allocation.adopt")
    assert sorted(sorted(member["host"] for member in one["members"]) for one in adopted) == [
        ["cn1"],
        ["cn1"],
        ["cn1", "cn2"],
    ]
    assert {(one["user"], one["metadata"]["project_id"]) for one in adopted} == {("u1", "p1")}
    assert conversion.warnings == []


def test_trees_traits_aggregates_and_loaded_functions_carry_over(conversion):
    pool = Pool(conversion)
    pool.send("pool.configure", functions={FUNCTION: {}})
    groups = [
        {"resources": {"gpu": 1}, "where": {"traits": [f"aggregate:{RACK}"]}},
        {"resources": {"fpga": 1}, "function": FUNCTION},
    ]
    claims = pool.claims(where={"traits": ["HW_CPU_X86_AVX2"]}, groups=groups)
    assert {claim["provider"]: claim.get("program") for claim in claims} == {
        "cn1/numa_0/cards/gpu2": None,
        "cn1/arria/fpga0": None,
    }


def test_a_shared_provider_serves_only_the_hosts_of_its_aggregates(conversion):
    assert not Pool(conversion).with_host(resources={"vgpu": 1}).claims(resources={"vgpu": 1, "disk": 1})


def test_a_disabled_host_takes_no_work_until_it_is_resumed(conversion):
    pool = Pool(conversion)
    assert not pool.claims(resources={"CUSTOM_UNIQUE": 1})
    pool.send("host.resume", name="off")
    assert pool.claims(resources={"CUSTOM_UNIQUE": 1})


def test_the_command_takes_a_url_and_a_token(placement, conversion):
    assert json_lines(run_cli("import", "placement", placement.url, "--token", TOKEN).stdout) == conversion.events()


def test_a_refusal_names_the_url_and_never_the_token(placement):
    with pytest.raises(AllotterError, match=f"{placement.url}/resource_providers: answers 403") as refusal:
        convert(placement.url, "not-an-admin", Conversion())
    assert "not-an-admin" not in str(refusal.value)


def test_a_server_that_is_down_is_named():
    with pytest.raises(AllotterError, match=rf"{LOOPBACK}:\d+/resource_providers: does not answer"):
        convert(f"http://{LOOPBACK}:{claim_port()}", TOKEN, Conversion())
