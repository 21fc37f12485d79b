"""Has the Makefile build the shared library and the `neuma` program, for Hatchling to pack."""

import os
import re
import subprocess
import sys
import sysconfig
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class Make(BuildHookInterface[Any]):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        subprocess.run([os.environ.get("MAKE", "make"), "python"], cwd=self.root, check=True)
        program = "neuma.exe" if sys.platform == "win32" else "neuma"
        build_data["shared_scripts"] = {f"build/package/{program}": program}
        # The library is loaded through ctypes, so the wheel suits any Python 3.
        build_data["tag"] = "py3-none-" + re.sub(r"[-.]", "_", sysconfig.get_platform())
        build_data["pure_python"] = False
