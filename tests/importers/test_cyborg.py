import pytest

from allotter_services.importers.sources import BadSource
from tests.importers.harness import Pool, configured, imported

GZIP = {
    "name": "gzip",
    "groups": [
        {
            "resources:CUSTOM_ACCELERATOR_FPGA": "1",
            "trait:CUSTOM_FPGA_INTEL": "required",
            "trait:CUSTOM_OLD": "forbidden",
            "accel:function_id": "3AFB",
        },
        {"resources:CUSTOM_QAT": "2", "resources:DISK_GB": "1"},
    ],
}


def test_a_profile_is_granted_a_card_with_its_traits_and_told_to_program_it():
    cards = {"a-xilinx": [], "b-old": ["CUSTOM_FPGA_INTEL", "CUSTOM_OLD"], "c-intel": ["CUSTOM_FPGA_INTEL"]}
    children = [{"name": name, "resources": {"fpga": 1}, "traits": traits} for name, traits in cards.items()]
    pool = Pool(imported("cyborg", GZIP)).with_host(resources={"CUSTOM_QAT": 9, "disk": "9Gi"}, children=children)
    claims = {claim["provider"]: claim for claim in pool.claims(profile="gzip")}
    assert claims["h/c-intel"]["program"] == "3AFB"
    assert claims["h"]["resources"] == {"CUSTOM_QAT": 2, "disk": 1024}
    assert not pool.claims(profile="gzip")


@pytest.mark.parametrize("wrapped", [[GZIP], {"device_profiles": [GZIP]}, {"device_profile": GZIP}])
def test_profiles_are_read_however_they_are_wrapped(wrapped):
    assert imported("cyborg", wrapped).events() == imported("cyborg", GZIP).events()


def test_a_function_fits_where_the_traits_common_to_its_groups_hold():
    group = {"resources:FPGA": 1, "trait:A": "required", "accel:bitstream_id": "b1"}
    conversion = imported("cyborg", {"name": "two", "groups": [{**group, "trait:B": "required"}, group]})
    assert configured(conversion, "functions") == {"b1": {"where": {"traits": ["A"]}}}


def test_other_accel_keys_are_warned_of():
    conversion = imported("cyborg", {"name": "p", "groups": [{"resources:PGPU": "1", "accel:attach_target": "host"}]})
    assert conversion.warnings == ["file1: p: accel:attach_target=host has no equivalent"]


@pytest.mark.parametrize(
    ("group", "fault"),
    [
        ({"resources:FPGA": "one"}, "line 5: resources:FPGA=one is not"),
        ({"resources:FPGA": "1", "trait:A": "preferred"}, "line 6: trait:A=preferred is not"),
        ({"trait:A": "required"}, "line 4: the group has no resources"),
        ({"resources:FPGA": "1", "resources:PGPU": "1"}, "line 4: one provider is not both fpga and gpu"),
    ],
)
def test_a_bad_group_is_refused_with_its_line(group, fault):
    with pytest.raises(BadSource, match=f"file1, {fault}"):
        imported("cyborg", {"name": "p", "groups": [group]})
