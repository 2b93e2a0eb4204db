import re
import zipfile
from pathlib import Path

from hatchling.builders.wheel import WheelBuilder

from allotter.settings import Settings

ROOT = Path(__file__).parents[2]


def test_the_wheel_holds_every_file_of_both_packages(tmp_path):
    [wheel] = WheelBuilder(str(ROOT)).build(directory=str(tmp_path), versions=["standard"])
    sources = {
        file.relative_to(package.parent).as_posix()
        for package in (ROOT / "events/allotter", ROOT / "services/allotter_services")
        for file in package.rglob("*")
        if file.is_file() and "__pycache__" not in file.parts and not file.name.startswith(".")
    }
    assert "allotter_services/local/kafka-pom.xml" in sources
    with zipfile.ZipFile(wheel) as archive:
        assert sources <= set(archive.namelist())
    is_compiled = any("/native/builds/" in name for name in sources)
    assert wheel.endswith("-any.whl") != is_compiled


def test_the_manual_gives_every_setting_with_its_default():
    manual = (ROOT / "docs/running.md").read_text()
    documented = dict(re.findall(r"^\| `ALLOTTER_(\w+)` \|[ `]*(.*?)[ `]*\|", manual, re.MULTILINE))
    assert documented == {name.upper(): str(field.default or "") for name, field in Settings.model_fields.items()}
