import pytest

from allotter import AllotterError, Grant
from allotter_services.runner.indexes import format_indexes, parse_array
from allotter_services.runner.variables import member_variables


def variables(*claims):
    data = {"name": "a", "allocation_id": "1", "members": [{"host": "n1", "claims": list(claims)}]}
    return member_variables(Grant({"data": data}), 0)


def claim(path, more=None, **resources):
    return {"provider": f"n1/{path}", "resources": resources, **(more or {})}


@pytest.mark.parametrize(
    ("claims", "devices", "shares", "order"),
    [
        ([], "", "", None),
        ([claim("numa0/GPU-a", gpu=1), claim("numa1/GPU-b", gpu=1)], "GPU-a,GPU-b", "1,1", None),
        ([claim("GPU-a/MIG-c", vgpu=1)], "MIG-c", "", None),
        ([claim("gpu10", gpu=0.1), claim("gpu10", gpu=0.2)], "10", "0.3", "PCI_BUS_ID"),
    ],
)
def test_gpus_are_named_as_cuda_knows_them(claims, devices, shares, order):
    names = ("CUDA_VISIBLE_DEVICES", "ALLOTTER_GPU_SHARE", "CUDA_DEVICE_ORDER")
    assert list(map(variables(*claims).get, names)) == [devices, shares, order]


@pytest.mark.parametrize("path", ["left", "numa1/gpu0", "GPU-a/mig1"])
def test_a_gpu_that_cannot_be_told_is_never_guessed(path):
    with pytest.raises(AllotterError, match=f"cannot tell which GPU 'n1/{path}'"):
        variables(claim(path, gpu=1))


def test_fpgas_come_with_their_functions_and_what_must_be_programmed():
    given = variables(
        claim("card0/r0", {"function": "gzip"}, fpga_region=1),
        claim("card1", {"function": "aes", "program": "aes"}, fpga=1),
    )
    names = ("ALLOTTER_FPGAS", "ALLOTTER_FPGA_FUNCTIONS", "ALLOTTER_FPGA_PROGRAM")
    assert [given[name] for name in names] == ["card0/r0,card1", "gzip,aes", ",aes"]


def test_an_array_is_written_as_in_slurm():
    assert parse_array("0-15:4%2") == ([0, 4, 8, 12], 2)
    assert format_indexes(parse_array("7, 1-3,2,9-10").indexes) == "1-3,7,9-10"


@pytest.mark.parametrize("text", ["", "3-1", "0-5:0", "0-5%0", "0-5%", "1,,2", "-1", "0-999999999999"])
def test_a_bad_array_is_refused(text):
    with pytest.raises(AllotterError, match="--array: "):
        parse_array(text)
