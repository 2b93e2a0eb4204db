"""BOINC: apps, a user's overrides and a project's plan classes, as profiles."""

from collections import defaultdict

from allotter_services.importers.boinc.apps import read_apps
from allotter_services.importers.boinc.elements import Element, read_root
from allotter_services.importers.boinc.overrides import apply_overrides
from allotter_services.importers.boinc.plan_classes import read_plan_classes
from allotter_services.importers.boinc.profiles import App, profile
from allotter_services.importers.boinc.tags import note_skipped_tags
from allotter_services.importers.conversion import Conversion
from allotter_services.importers.sources import Source


def convert(sources: list[Source], conversion: Conversion) -> None:
    roots: dict[str, list[Element]] = defaultdict(list)
    for source in sources:
        root = read_root(source)
        note_skipped_tags(root, conversion)
        roots[root.tag].append(root)
    plan_classes = read_plan_classes(roots["plan_classes"], conversion)
    apps = read_apps(roots["app_info"], plan_classes, conversion)
    for overrides in roots["app_config"]:
        apply_overrides(overrides, apps, plan_classes, conversion, may_add_apps=not roots["app_info"])

    in_use = {version.plan_class for app in apps.values() for version in app.versions}
    for name, plan_class in plan_classes.items():
        if name not in in_use and name not in apps:
            apps[name] = App(plan_class[0].place, plan_class)
    for name, app in apps.items():
        conversion.configure(app.place, profiles={name: profile(app)})
