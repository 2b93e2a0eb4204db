"""The environment variables that tell a command what it was granted."""

import re

import msgspec

from allotter import AllotterError, Grant
from allotter.decisions import Claim

_GPU_TYPES = {"gpu", "gpu_memory", "vgpu"}
_FPGA_TYPES = {"fpga", "fpga_region"}
_BY_INDEX = re.compile(r"gpu([0-9]+)")


def member_variables(grant: Grant, rank: int) -> dict[str, str]:
    """Each is set even if empty, so that none is inherited from an outer run, and no GPU means none."""
    member = grant.members[rank]
    gpus = [claim for claim in member["claims"] if claim["resources"].keys() & _GPU_TYPES]
    fpgas = [claim for claim in member["claims"] if claim["resources"].keys() & _FPGA_TYPES]
    devices = list(dict.fromkeys(map(_cuda_name, gpus)))
    variables = {
        "ALLOTTER_ALLOCATION": grant.name,
        "ALLOTTER_ALLOCATION_ID": grant.allocation_id,
        "ALLOTTER_HOSTS": ",".join(member["host"] for member in grant.members),
        "ALLOTTER_RANK": str(rank),
        "ALLOTTER_CLAIMS": msgspec.json.encode(member["claims"]).decode(),
        "ALLOTTER_GPU_SHARE": _amounts(gpus, "gpu"),
        "ALLOTTER_GPU_MEMORY": _amounts(gpus, "gpu_memory"),
        "ALLOTTER_FPGAS": ",".join(claim["provider"].partition("/")[2] for claim in fpgas),
        "ALLOTTER_FPGA_FUNCTIONS": ",".join(claim.get("function", "") for claim in fpgas),
        "ALLOTTER_FPGA_PROGRAM": ",".join(claim.get("program", "") for claim in fpgas),
        "CUDA_VISIBLE_DEVICES": ",".join(devices),
        "PET_NPROC_PER_NODE": str(len(devices) or 1),
    }
    # Unless told, CUDA numbers the fastest GPU first, and nvidia-smi goes by the bus.
    return variables | {"CUDA_DEVICE_ORDER": "PCI_BUS_ID"} if any(map(str.isdigit, devices)) else variables


def member_defaults(grant: Grant, rank: int) -> dict[str, str]:
    """JAX takes 75% of a card as it starts, which on a shared one is its neighbours' memory."""
    gpus = [claim for claim in grant.members[rank]["claims"] if claim["resources"].keys() & {"gpu", "gpu_memory"}]
    is_shared = gpus and any(share != "1" for share in _amounts(gpus, "gpu").split(","))
    return {"XLA_PYTHON_CLIENT_PREALLOCATE": "false"} if is_shared else {}


def rendezvous_variables(size: int, rank: int, address: str, port: int) -> dict[str, str]:
    """torchrun takes its options from the `PET_` ones. The others serve a gang's script that is run without it."""
    place = {"NNODES": str(size), "NODE_RANK": str(rank), "MASTER_ADDR": address, "MASTER_PORT": str(port)}
    for_torchrun = {f"PET_{name}": value for name, value in place.items()}
    return for_torchrun | place | {"WORLD_SIZE": str(size), "RANK": str(rank)} if size > 1 else for_torchrun


def _cuda_name(claim: Claim) -> str:
    path = claim["provider"].partition("/")[2]
    if (name := path.rpartition("/")[2]).startswith(("GPU-", "MIG-")):
        return name
    # Deeper down, as under NUMA nodes, each parent may count from gpu0.
    if numbered := _BY_INDEX.fullmatch(path):
        return numbered[1]
    raise AllotterError(
        f"cannot tell which GPU {claim['provider']!r} is; in the inventory, name each by its UUID, as `allotter agent` "
        "does, or as gpu0, gpu1... directly under its host"
    )


def _amounts(gpus: list[Claim], kind: str) -> str:
    """One for each device, though several claims may be on it."""
    totals: dict[str, float] = {}
    for claim in gpus:
        amount, device = claim["resources"].get(kind), _cuda_name(claim)
        totals[device] = totals.get(device, 0) + (amount if isinstance(amount, int | float) else 0)
    return ",".join(f"{total:.12g}" if total else "" for total in totals.values())
