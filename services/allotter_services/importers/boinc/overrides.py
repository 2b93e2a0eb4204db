"""app_config.xml: a user's changes to what apps use. Given alone, it is all that is known of them."""

from dataclasses import replace
from fractions import Fraction

from allotter_services.importers.boinc.elements import Element
from allotter_services.importers.boinc.plan_classes import PlanClasses
from allotter_services.importers.boinc.profiles import ANY_VENDOR, App, Version, vendor_named_in
from allotter_services.importers.conversion import Conversion
from allotter_services.importers.sources import BadSource


def apply_overrides(
    root: Element, apps: dict[str, App], plan_classes: PlanClasses, conversion: Conversion, *, may_add_apps: bool
) -> None:
    _refuse_stray_text(root)
    if root.number("project_max_concurrent"):
        conversion.warn(root.place, "project_max_concurrent has no equivalent: each profile has a cap of its own")
    if may_add_apps:
        _add_apps(root, apps, plan_classes)
    # In BOINC's order: what is said of a version wins over what is said of its app.
    for tag, name_tag, apply in (("app", "name", _override_app), ("app_version", "app_name", _override_version)):
        for record in root.records(tag):
            if app := apps.get(name := record.required(name_tag)):
                apply(record, app, conversion)
            else:
                conversion.warn(record.place, f"the app {name} is in no app_info.xml, so this has no effect")


def _refuse_stray_text(root: Element) -> None:
    for node, text in [(root.node, root.value), *((child, child.tail or "") for child in root.node)]:
        if text.strip():
            raise BadSource(Element(root.source, node).place, f"stray text {text.strip()!r:.60} follows this tag")


def _add_apps(root: Element, apps: dict[str, App], plan_classes: PlanClasses) -> None:
    """The apps and versions that the overrides imply."""
    for record in root.records("app_version"):
        app, plan_class = apps.setdefault(record.required("app_name"), App(record.place)), record.text("plan_class")
        if all(version.plan_class != plan_class for version in app.versions):
            vendor = vendor_named_in(plan_class) or (ANY_VENDOR if record.number("ngpus") else None)
            implied = Version(record.place, plan_class=plan_class, gpu_vendor=vendor, gpu=Fraction(1))
            app.versions += [replace(version) for version in plan_classes.get(plan_class, [implied])]
    for record in root.records("app"):
        app = apps.setdefault(record.required("name"), App(record.place))
        if record.find("gpu_versions") and not any(version.gpu_vendor for version in app.versions):
            app.versions.append(Version(record.place, gpu_vendor=ANY_VENDOR, gpu=Fraction(1)))


def _override_app(record: Element, app: App, conversion: Conversion) -> None:
    app.max_concurrent = int(record.number("max_concurrent") or 0) or None
    if not (usage := record.find("gpu_versions")):
        return
    gpu, cpu = usage.number("gpu_usage"), usage.number("cpu_usage")
    if gpu == 0:
        raise BadSource(usage.place, "<gpu_usage> must be above 0")
    if not (gpu and cpu):
        conversion.warn(usage.place, "BOINC skips gpu_usage and cpu_usage unless both are above 0; here they apply")
    for version in app.versions:
        if version.gpu_vendor:
            version.place, version.gpu = usage.place, gpu or version.gpu
            version.cpu = version.cpu if cpu is None else cpu


def _override_version(record: Element, app: App, conversion: Conversion) -> None:
    plan_class = record.text("plan_class")
    matching = [version for version in app.versions if version.plan_class == plan_class]
    if not matching:
        conversion.warn(record.place, f"no version has the plan_class {plan_class!r}, so this has no effect")
    for version in matching:
        version.place = record.place
        version.cpu = record.number("avg_ncpus") or version.cpu
        version.gpu = record.number("ngpus") or version.gpu
