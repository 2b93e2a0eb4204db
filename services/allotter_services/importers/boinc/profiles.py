"""An app with its versions, and the profile that it becomes."""

import math
import re
from dataclasses import dataclass, field
from fractions import Fraction

from allotter.amounts import THOUSANDTHS
from allotter_services.importers.conversion import Data, number, without_empty
from allotter_services.importers.sources import BadSource

ANY_VENDOR = "*"
_VENDORS = {"nvidia": "nvidia", "cuda": "nvidia", "amd": "amd", "ati": "amd", "intel": "intel", "apple": "apple"}


@dataclass
class Version:
    """One way to run an app. Memory is in MiB."""

    place: str
    number: str = ""
    plan_class: str = ""
    cpu: Fraction = Fraction(1)
    memory: Fraction | None = None
    gpu_vendor: str | None = None  # None if it uses no GPU
    gpu: Fraction | None = None  # None if its share follows from gpu_memory
    gpu_memory: Fraction | None = None

    @property
    def name(self) -> str:
        return " ".join(filter(None, (self.number, self.plan_class))) or ("gpu" if self.gpu_vendor else "cpu")


@dataclass
class App:
    place: str
    versions: list[Version] = field(default_factory=list)
    max_concurrent: int | None = None


def vendor_of(gpu_type: str) -> str:
    """From a coprocessor's type: NVIDIA, CUDA, ATI, intel_gpu, or a name that BOINC does not know either."""
    return _VENDORS.get(gpu_type.lower().removesuffix("_gpu"), gpu_type.lower())


def vendor_named_in(plan_class: str) -> str | None:
    """BOINC seeks these anywhere in a plan class's name: cuda92, cudaSieve, opencl_ati_101."""
    name = plan_class.lower()
    any_gpu = re.search(r"opencl|gpu|metal", name)
    # Its server would also take native_mt and amd64 for AMD's GPUs, which their hosts do not.
    sought = [
        "cuda",
        "nvidia",
        r"ati(?!ve|on|ng|le|c(?![a-z]))",
        r"amd(?!64)",
        *(("intel", "apple") if any_gpu else ()),
    ]
    found = next((match[0] for pattern in sought if (match := re.search(pattern, name))), None)
    return _VENDORS[found] if found else ANY_VENDOR if any_gpu and "nogpu" not in name.replace("_", "") else None


def profile(app: App) -> Data:
    """GPU versions come first, or a free core would always win; of two versions of one plan class, the newer."""
    first_listed = {version.plan_class: index for index, version in reversed(list(enumerate(app.versions)))}
    versions = sorted(
        app.versions or [Version(app.place)],
        key=lambda version: (not version.gpu_vendor, first_listed.get(version.plan_class), -int(version.number or 0)),
    )
    if len(versions) == 1:
        identity = {"version_num": versions[0].number or None, "plan_class": versions[0].plan_class or None}
        needs = {**_needs(versions[0]), "metadata": without_empty(identity)}
    else:
        needs = {"alternatives": [{"name": version.name, **_needs(version)} for version in versions]}
    return without_empty({**needs, "max_concurrent": app.max_concurrent})


def _needs(version: Version) -> Data:
    resources = _amounts(cpu=version.cpu, memory=version.memory)
    if not version.gpu_vendor:
        return {"resources": resources}
    # A group tests the device with what it inherits, so the label may be on the host or on the GPU.
    where = None if version.gpu_vendor == ANY_VENDOR else {"labels": {"gpu_vendor": [version.gpu_vendor]}}
    group = {"resources": _amounts(gpu=_share(version), gpu_memory=version.gpu_memory), "where": where}
    return without_empty({"resources": resources, "groups": [without_empty(group)]})


def _share(version: Version) -> Fraction | None:
    """In thousandths. Requests round up, which would fit only two jobs of 0.3333 on a GPU."""
    share = version.gpu
    if not share:
        return None
    if share > 1 and share % 1:
        raise BadSource(version.place, f"{number(share)} GPUs can never be placed: use a share of one, or whole ones")
    above = Fraction(math.ceil(share * THOUSANDTHS), THOUSANDTHS)
    return above if 1 // above == 1 // share else Fraction(max(math.floor(share * THOUSANDTHS), 1), THOUSANDTHS)


def _amounts(**amounts: Fraction | None) -> Data:
    return {name: number(amount) for name, amount in amounts.items() if amount}
