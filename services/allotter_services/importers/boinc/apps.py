"""app_info.xml: the apps of a project, and the versions of each."""

from dataclasses import replace
from fractions import Fraction

from allotter.amounts import UNITS
from allotter_services.importers.boinc.elements import Element
from allotter_services.importers.boinc.plan_classes import PlanClasses
from allotter_services.importers.boinc.profiles import App, Version, vendor_of
from allotter_services.importers.conversion import Conversion
from allotter_services.importers.sources import BadSource


def read_apps(roots: list[Element], plan_classes: PlanClasses, conversion: Conversion) -> dict[str, App]:
    apps: dict[str, App] = {}
    for root in roots:
        for record in root.records("app"):
            apps.setdefault(record.required("name"), App(record.place))
        for record in root.records("app_version"):
            app = apps.setdefault(record.required("app_name"), App(record.place))
            plan_class = record.text("plan_class")
            bases = plan_classes.get(plan_class) or [Version(record.place, plan_class=plan_class)]
            app.versions += [_version(record, base, conversion) for base in bases]
    for name, app in apps.items():
        if not app.versions:
            conversion.note(app.place, f"{name} has no version, so its profile takes one core")
    return apps


def _version(record: Element, base: Version, conversion: Conversion) -> Version:
    """What a version states goes before what its plan class does."""
    version = replace(base, place=record.place, number=str(int(record.number("version_num") or 0) or ""))
    version.cpu = record.number("avg_ncpus") or version.cpu
    coprocessors = [element for element in record.descendants() if element.tag == "coproc"]
    if len(coprocessors) > 1:
        raise BadSource(coprocessors[1].place, "a version uses one type of GPU, so it has one <coproc>")
    for coprocessor in coprocessors:
        count = coprocessor.number("count")
        if count != 0:
            version.gpu_vendor, version.gpu = vendor_of(coprocessor.required("type")), count or Fraction(1)
    if gpu_bytes := record.number("gpu_ram"):
        version.gpu_memory = gpu_bytes / UNITS["Mi"]
        if not version.gpu_vendor:
            conversion.warn(record.place, "gpu_ram is left out, because the version has no <coproc>")
        elif version.gpu_memory < 1:
            conversion.note(record.place, "gpu_ram is in bytes, and this is less than 1 MiB")
    return version
