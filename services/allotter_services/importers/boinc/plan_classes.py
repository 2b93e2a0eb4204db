"""plan_class_spec.xml: what a job of each class uses."""

from fractions import Fraction

from allotter_services.importers.boinc.elements import Element
from allotter_services.importers.boinc.profiles import Version, vendor_of
from allotter_services.importers.conversion import Conversion

PlanClasses = dict[str, list[Version]]  # a name that is defined twice has two ways to run

_CARRIED_OVER = {
    "name", "disabled", "gpu_type", "ngpus", "gpu_ram_used_mb", "min_gpu_ram_mb", "avg_ncpus", "max_threads",
    "mem_usage_base_mb", "mem_usage_per_cpu_mb", "cpu_frac",
}  # fmt: skip
_WITHOUT_EFFECT = {"projected_flops_scale", "gpu_peak_flops_scale", "nthreads_cmdline", "memory_size_cmdline"}


def read_plan_classes(roots: list[Element], conversion: Conversion) -> PlanClasses:
    classes: PlanClasses = {}
    for record in (record for root in roots for record in root.records("plan_class")):
        name = record.required("name")
        if (disabled := record.find("disabled")) and disabled.value != "0":
            conversion.note(record.place, f"{name} is disabled, and is left out")
            continue
        lost = dict.fromkeys(tag.tag for tag in record.descendants() if tag.tag not in _CARRIED_OVER | _WITHOUT_EFFECT)
        if lost:
            conversion.warn(record.place, f"{name}: no equivalent for {', '.join(lost)}; use traits or labels")
        version = Version(record.place, plan_class=name)
        _read_cpu(record, version, conversion)
        if gpu_type := record.text("gpu_type"):
            version.gpu_vendor = "intel" if gpu_type.lower().startswith("intel") else vendor_of(gpu_type)
            _read_gpu(record, version, conversion)
        classes.setdefault(name, []).append(version)
    return classes


def _read_cpu(record: Element, version: Version, conversion: Conversion) -> None:
    cores, threads = record.number("avg_ncpus"), record.number("max_threads")
    version.cpu = cores or threads or Fraction(1)
    if not cores and threads and threads > 1:
        conversion.warn(record.place, f"{version.name}: max_threads is taken in full, not fitted to each host")
    if not cores and record.number("cpu_frac") is not None:
        conversion.warn(
            record.place, f"{version.name}: cpu_frac needs the speed of each host, so a job takes a core; set avg_ncpus"
        )
    base, per_core = record.number("mem_usage_base_mb") or 0, record.number("mem_usage_per_cpu_mb") or 0
    version.memory = base + version.cpu * per_core


def _read_gpu(record: Element, version: Version, conversion: Conversion) -> None:
    count, least = record.number("ngpus", signed=True) or Fraction(1), record.number("min_gpu_ram_mb") or Fraction(0)
    version.gpu_memory = record.number("gpu_ram_used_mb") or least
    if count < 0 and version.gpu_memory:
        version.gpu = None  # the job takes the share of the device that it takes of its memory
    else:
        version.gpu = count if count > 0 else Fraction(1)
    if version.gpu and version.gpu >= 1:
        version.gpu_memory = max(version.gpu_memory, least)  # of a whole device, this is the least it must have
    elif least > version.gpu_memory:
        conversion.warn(record.place, f"{version.name}: min_gpu_ram_mb has no equivalent for a share of a GPU")
