import pytest

from allotter_services.importers.sources import BadSource
from tests.importers.harness import Pool, configured, imported


def tags(**values):
    return "".join(f"<{tag}> {value} </{tag}>\n" for tag, value in values.items())


def version(number=1, gpu=None, count=1, **values):
    coprocessor = {"coproc": tags(type=gpu, count=count)} if gpu else {}
    return tags(app_version=tags(app_name="pulse", version_num=number, **coprocessor, **values))


def app_info(*versions):
    return tags(app_info=tags(app=tags(name="pulse")) + "".join(versions))


def plan_classes(**values):
    return tags(plan_classes=tags(plan_class=tags(name="class", **values)))


def pc(conversion, vendor="nvidia", memory="1Gi"):
    resources = {"cpu": 16, "gpu": 1, "gpu_memory": memory}
    return Pool(conversion).with_host(resources=resources, labels={"gpu_vendor": vendor})


def profile(*files):
    return configured(imported("boinc", *files), "profiles")["pulse"]


PULSE = app_info(version(gpu="CUDA", count=".1", avg_ncpus=0.85, gpu_ram="314572800.000000"))


def test_gpu_memory_lets_three_jobs_share_a_card_that_has_shares_for_ten():
    assert pc(imported("boinc", PULSE)).grants(profile="pulse") == 3


def test_the_vendor_may_be_a_label_of_the_gpu_and_must_match():
    card = {"name": "card", "resources": {"gpu": 1, "gpu_memory": "1Gi"}, "labels": {"gpu_vendor": "nvidia"}}
    assert Pool(imported("boinc", PULSE)).with_host(resources={"cpu": 4}, children=[card]).claims(profile="pulse")
    assert not pc(imported("boinc", PULSE), vendor="amd").claims(profile="pulse")


def test_versions_are_alternatives_with_gpus_first_and_newer_first():
    gpus = [version(number, "ATI", plan_class="ati14") for number in (601, 602)]
    conversion = imported("boinc", app_info(version(600, avg_ncpus=0), *gpus))
    alternatives = configured(conversion, "profiles")["pulse"]["alternatives"]
    assert [alternative["name"] for alternative in alternatives] == ["602 ati14", "601 ati14", "600"]
    pool = pc(conversion, vendor="amd")
    assert [len(pool.claims(profile="pulse")) for _ in range(2)] == [2, 1]


@pytest.mark.parametrize(("share", "jobs"), [(0.333333, 3), (0.3334, 2), (0.0625, 16), (0.05, 20)])
def test_a_share_finer_than_thousandths_still_fits_as_many_jobs(share, jobs):
    conversion = imported("boinc", app_info(version(gpu="NVIDIA", count=share, avg_ncpus=0.01)))
    assert pc(conversion).grants(profile="pulse") == jobs


def test_overrides_reach_only_gpu_versions_and_those_of_a_version_win():
    info = app_info(version(), version(gpu="CUDA", plan_class="a"), version(gpu="CUDA", plan_class="b"))
    of_version = tags(app_version=tags(app_name="pulse", plan_class="b", ngpus=0.25, avg_ncpus=0))
    of_app = tags(app=tags(name="pulse", gpu_versions=tags(gpu_usage=0.5, cpu_usage=0.4)))
    first, second, third = profile(tags(app_config=of_version + of_app), info)["alternatives"]
    assert [(one["resources"]["cpu"], one["groups"][0]["resources"]["gpu"]) for one in (first, second)] == [
        (0.4, 0.5),
        (0.4, 0.25),
    ]
    assert third == {"name": "1", "resources": {"cpu": 1}}


def test_overrides_alone_make_a_profile_with_its_cap_on_each_host():
    app = tags(name="pulse", max_concurrent=2, gpu_versions=tags(gpu_usage=0.25, cpu_usage=1))
    conversion = imported("boinc", tags(app_config=tags(app=app, project_max_concurrent=9)))
    assert pc(conversion, vendor="intel").grants(profile="pulse") == 2
    assert "project_max_concurrent" in conversion.warnings[0]


@pytest.mark.parametrize(
    ("plan_class", "vendor"),
    [("fastcuda90", "nvidia"), ("OCLnvidiaPPS", "nvidia"), ("atiGFN", "amd"), ("openclintel_gpu", "intel"),
     ("native_mt", None), ("amd64", None), ("avx_intel", None)],
)  # fmt: skip
def test_a_vendor_is_sought_anywhere_in_a_plan_classs_name(plan_class, vendor):
    pulse = profile(tags(app_config=tags(app_version=tags(app_name="pulse", plan_class=plan_class))))
    assert [group["where"]["labels"]["gpu_vendor"] for group in pulse.get("groups", ())] == (
        [[vendor]] if vendor else []
    )


@pytest.mark.parametrize(
    ("text", "note"),
    [
        (
            tags(app_config=tags(app_version=tags(app_name="a", ncpus=1))),
            "<ncpus> has no effect in <app_version>; did you mean 'avg_ncpus'?",
        ),
        (
            tags(app_config=tags(app=tags(name="a", gpu_usage=1))),
            "<gpu_usage> has no effect in <app>; it belongs in <gpu_versions>",
        ),
        (app_info(version(avg_cpus=2)), "<avg_cpus> has no effect in <app_version>; did you mean 'avg_ncpus'?"),
    ],
)
def test_a_tag_that_boinc_skips_is_named(text, note):
    assert [said.partition(": ")[2] for said in imported("boinc", text).notes] == [note]


def test_an_override_of_an_unknown_app_is_warned_of():
    conversion = imported("boinc", PULSE, tags(app_config=tags(app=tags(name="other", max_concurrent=1))))
    assert list(configured(conversion, "profiles")) == ["pulse"]
    assert "the app other is in no app_info.xml" in conversion.warnings[0]


def test_a_negative_ngpus_fills_the_card_by_memory():
    conversion = imported("boinc", plan_classes(gpu_type="nvidia", ngpus=-1, gpu_ram_used_mb=300, avg_ncpus=0.1))
    assert pc(conversion).grants(profile="class") == 3


def test_a_plan_class_supplies_what_a_version_leaves_out():
    spec = plan_classes(gpu_type="intel_gpu", min_gpu_ram_mb=512, gpu_ram_used_mb=256, mem_usage_base_mb=100)
    pulse = profile(app_info(version(plan_class="class", avg_ncpus=0.2)), spec)
    assert pulse["resources"] == {"cpu": 0.2, "memory": 100}
    assert pulse["groups"] == [
        {"resources": {"gpu": 1, "gpu_memory": 512}, "where": {"labels": {"gpu_vendor": ["intel"]}}}
    ]


def test_host_filters_and_cpu_frac_are_warned_of_by_name():
    conversion = imported(
        "boinc", plan_classes(gpu_type="ati", min_driver_version=1, cpu_feature="sse3", cpu_frac=0.01)
    )
    assert "min_driver_version, cpu_feature" in conversion.warnings[0]
    assert "cpu_frac" in conversion.warnings[1]


@pytest.mark.parametrize(
    "flaw", ["<cuda/>", "<cuda>", "<!-- a -- b -->", "<cmdline>--a & b</cmdline>", "<flops>1</flop>", "<x>a < b</x>"]
)
def test_a_file_need_not_be_well_formed(flaw):
    assert profile(PULSE.replace("<coproc>", f"{flaw}<coproc>")) == profile(PULSE)


@pytest.mark.parametrize(
    ("text", "fault"),
    [
        (PULSE.replace("0.85", "0,85"), "line 8: <avg_ncpus> is '0,85'"),
        (PULSE.replace(".1", "1.5"), "line 3: 1.5 GPUs can never be placed"),
        (PULSE.partition("<gpu_ram>")[0], "line 8: ends before </app_info>"),
        (PULSE.replace("</app>", ""), "line 3: <app_version> starts before an earlier tag is closed"),
        ("<app_config>\noops</app_config>", "line 1: stray text 'oops'"),
        ("<cc_config></cc_config>", "line 1: holds no <app_info>"),
    ],
)
def test_what_cannot_be_understood_is_refused_with_its_line(text, fault):
    with pytest.raises(BadSource, match=f"file1, {fault}"):
        imported("boinc", text)


def test_an_entity_is_not_read_from_outside(tmp_path):
    (tmp_path / "outside").write_text("leaked")
    text = f'<!DOCTYPE a [<!ENTITY x SYSTEM "{(tmp_path / "outside").as_uri()}">]>' + PULSE.replace("pulse", "&x;")
    assert list(configured(imported("boinc", text), "profiles")) == ["&x;"]
