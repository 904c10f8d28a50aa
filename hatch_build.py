"""Compiles the kernels into the wheel. If that fails, as without a C++ compiler, they are compiled on first use."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class KernelsHook(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        self.scratch = tempfile.TemporaryDirectory()
        command = [sys.executable, "-m", "labelvet_base.ahead", self.scratch.name]
        environment = os.environ | {"NUMBA_CPU_NAME": "generic"}  # a cluster's hosts may differ from this one
        if subprocess.run(command, cwd=self.root, env=environment, check=False).returncode:
            self.app.display_warning("labelvet's kernels could not be compiled now. They will be on first use.")
            return
        (extension,) = Path(self.scratch.name).iterdir()
        build_data["force_include"][str(extension)] = extension.name
        build_data.update(pure_python=False, infer_tag=True)

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        self.scratch.cleanup()
