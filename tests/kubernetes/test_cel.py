import msgspec
import pytest

from allotter_services.kubernetes.dra import cel
from allotter_services.kubernetes.dra.objects import ListedDevice
from allotter_services.kubernetes.errors import Unschedulable

DEVICE = {
    "name": "g0",
    "attributes": {
        "model": {"string": "H100"},
        "cores": {"int": 132},
        "mig": {"bool": False},
        "driver": {"version": "550.54.15+build"},
        "pci.example/root": {"string": "pci0"},
    },
    "capacity": {"memory": {"value": "80Gi"}},
}
VARIABLES = cel.variables_of("d.example", msgspec.convert(DEVICE, ListedDevice))
OWN, MEMORY = 'device.attributes["d.example"]', "device.capacity['d.example'].memory"


@pytest.mark.parametrize(
    "expression",
    [
        "device.driver == 'd.example'",
        f"{OWN}.model.lowerAscii().matches('^h1')",
        f"cel.bind(it, {OWN}, it.cores > 100 && !it.mig)",
        "device.attributes['pci.example'].root == 'pci0'",
        "!has(device.attributes['absent.example'].root) && !('absent.example' in device.attributes)",
        f"{OWN}.?absent.orValue(7) == 7",
        f"{MEMORY} == quantity('81920Mi')",
        f"{MEMORY}.isGreaterThan(quantity('80G')) && {MEMORY}.isLessThan(quantity('1e11'))",
        f"{MEMORY}.sub(quantity('79Gi')).add(1).asInteger() == 1073741825",
        "!quantity('1500m').isInteger() && quantity('1500m').asApproximateFloat() == 1.5",
        "isQuantity('1.5Ki') && !isQuantity('1KB')",
        f"{OWN}.driver == semver('550.54.15') && {OWN}.driver.minor() == 54",
        f"{OWN}.driver.compareTo(semver('550.9.100')) == 1",
        "semver('1.0.0-rc.2').isLessThan(semver('1.0.0-rc.10')) && semver('1.0.0-rc.10').isLessThan(semver('1.0.0'))",
        "!isSemver('v1.02') && semver('v1.02', true) == semver('1.2.0')",
    ],
)
def test_a_selector_means_what_it_means_to_kubernetes(expression):
    assert cel.selects(expression, VARIABLES)
    assert not cel.selects(f"!({expression})", VARIABLES)


@pytest.mark.parametrize(
    ("expression", "cause"),
    [
        (f"{OWN}.absent == 1", "absent"),
        (f"{OWN}.model", "no boolean"),
        (f"{MEMORY}.compareTo(semver('1.0.0')) == 0", "not a quantity"),
        ("isURL('x')", "cannot evaluate.*isURL"),
    ],
)
def test_a_selector_that_fails_selects_nothing_and_says_why(expression, cause):
    with pytest.raises(Unschedulable, match=cause):
        cel.selects(expression, VARIABLES)
