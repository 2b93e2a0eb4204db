"""Adds the compiled core to a wheel or an editable install, on a machine that can compile it."""

import os
import subprocess
import sys
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class CompileCore(BuildHookInterface[Any]):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        # pip's own search path leads to the build's requirements.
        paths = [str(Path(self.root, "events")), str(Path(self.root, "services")), os.environ.get("PYTHONPATH", "")]
        environment = os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, paths))}
        if subprocess.run([sys.executable, "-m", "allotter_services.native"], env=environment).returncode:
            self.app.display_warning("The core could not be compiled, so it will run as Python, which is slower.")
        elif version == "standard":
            build_data["artifacts"].append("/services/allotter_services/native/builds")
            build_data.update(pure_python=False, infer_tag=True)
