"""Names the tags that BOINC skips in silence, since one is most often a misspelt or misplaced setting."""

from allotter.commands.parsing import suggestion
from allotter_services.importers.boinc.elements import Element
from allotter_services.importers.conversion import Conversion

# For each kind of file, the tags that hold settings, and the tags that BOINC reads within each.
_READ = {
    "app_config": {
        "app_config": "app app_version project_max_concurrent report_results_immediately",
        "app": "name max_concurrent gpu_versions fraction_done_exact report_results_immediately",
        "gpu_versions": "gpu_usage cpu_usage",
        "app_version": "app_name plan_class avg_ncpus ngpus cmdline",
    },
    "app_info": {
        "app_info": "app app_version file file_info",
        "app": "name user_friendly_name non_cpu_intensive fraction_done_exact sporadic",
        "app_version": "app_name version_num platform plan_class avg_ncpus max_ncpus coproc gpu_ram flops api_version "
        "cmdline file_ref file_prefix dont_throttle needs_network is_wrapper",
        "coproc": "type count",
    },
    "plan_classes": {"plan_classes": "plan_class"},
}


def note_skipped_tags(root: Element, conversion: Conversion) -> None:
    read = {holder: tags.split() for holder, tags in _READ[root.tag].items()}

    def check(holder: Element) -> None:
        for child in holder.children():
            if child.tag not in read[holder.tag]:
                home = next((other for other, tags in read.items() if child.tag in tags), None)
                longer = [tag for tag in read[holder.tag] if child.tag in tag]  # ncpus is avg_ncpus, not ngpus
                hint = f"; it belongs in <{home}>" if home else suggestion(child.tag, longer or read[holder.tag])
                conversion.note(child.place, f"<{child.tag}> has no effect in <{holder.tag}>{hint}")
            elif child.tag in read:
                check(child)

    check(root)
