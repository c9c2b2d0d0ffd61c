# SPDX-License-Identifier: MIT
"""A wheel holds the package, and the two libraries that it has been checked against."""
import os
import re
import subprocess
import sys
import sysconfig
from pathlib import Path

from setuptools import setup  # type: ignore[import]
from setuptools.command.build_py import build_py  # type: ignore[import]


class BuildWithLibraries(build_py):  # type: ignore[misc]
    def run(self) -> None:
        super().run()
        output = Path(self.get_finalized_command("build").build_temp)
        # With no TOOL_NEEDS, the libraries that only the command links to are not looked for.
        subprocess.run(["make", "-s", f"-j{os.cpu_count()}", f"O={output}", "TOOL_NEEDS=",
                        f"PYTHON={sys.executable}", "python"], check=True)
        # An editable install reads the sources where they are.
        package = Path("python" if getattr(self, "editable_mode", False) else self.build_lib)
        for library in output.glob("libdetpmu*.so.0"):
            self.copy_file(str(library), str(package / "detpmu" / library.name))


setup(version=re.findall(r"^VERSION := (.*)", Path("Makefile").read_text(), re.MULTILINE)[0],
      packages=["detpmu"], package_dir={"": "python"}, package_data={"detpmu": ["py.typed"]},
      include_package_data=False, license_files=["LICENSES/MIT"],
      cmdclass={"build_py": BuildWithLibraries},
      options={"bdist_wheel": {"plat_name": sysconfig.get_platform()}})
