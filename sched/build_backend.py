"""Builds ykui with hatchling, and compiles the simulator's core with mypyc. An editable install is never compiled."""

import os
import shlex
import subprocess
import sys
import sysconfig
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from hatchling.build import build_editable, build_sdist, build_wheel, get_requires_for_build_editable
from hatchling.builders.hooks.plugin.interface import BuildHookInterface

__all__ = ["build_editable", "build_sdist", "build_wheel", "get_requires_for_build_editable"]

_SOURCES = Path(__file__).parent
# mypyc changes what it accepts from one minor release to the next. The last two give it the types that we use.
_REQUIREMENTS = ["mypy>=2.5,<2.6", "setuptools>=75", "attrs>=23.2", "types-PyYAML"]
_NEWEST_PYTHON = (3, 15)  # That this mypy can compile for.

_COMPILED = [
    "cluster/**/*.py",
    "scheduler/**/*.py",
    "engine/backoffs.py",
    "engine/controllers.py",
    "engine/cycle_log.py",
    "engine/idling.py",
    "engine/simulation.py",
    "results/collector.py",
    "results/fleet.py",
    "results/meters.py",
    "results/series.py",
    "results/tallies.py",
    "explain/waits/causes.py",
    "explain/waits/lives.py",
    "explain/waits/recorder.py",
    "reading/document.py",
    "reading/fields.py",
    "reading/items.py",
    "reading/scalars.py",
    "reading/yaml_writing.py",
    "scenario/keys.py",
    "scenario/reading.py",
    "scenario/validation.py",
    "scenario/values.py",
    "scenario/writing.py",
    "constraints.py",
    "decisions.py",
    "resources.py",
    "sharing.py",
    "trace.py",
    "units.py",
]
_NOT_COMPILED = ["__init__.py", "views.py"]  # A policy's views override how attributes are read and set.


def get_requires_for_build_wheel(config_settings: dict[str, Any] | None = None) -> list[str]:
    return _REQUIREMENTS if _will_compile() else []


class CompilingHook(BuildHookInterface):
    """Adds the binaries to a wheel. They are made outside the clone, where they cannot hide a later edit."""

    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if version == "editable" or not _will_compile():
            return
        self._scratch = TemporaryDirectory()  # It is deleted with the hook.
        if subprocess.run([sys.executable, __file__, self._scratch.name], cwd=_SOURCES).returncode:
            sys.exit("ykui's core could not be compiled. Set YKUI_PURE=1 to install it as pure Python.")
        build_data["force_include"][str(Path(self._scratch.name, "lib"))] = ""
        build_data["pure_python"] = False
        build_data["infer_tag"] = True


def _will_compile() -> bool:
    if os.environ.get("YKUI_PURE", "0") not in ("", "0"):
        return False
    is_usual_python = sys.implementation.name == "cpython" and not sysconfig.get_config_var("Py_GIL_DISABLED")
    return is_usual_python and sys.version_info[:2] <= _NEWEST_PYTHON and _has_compiler()


def _has_compiler() -> bool:
    """Whether Python's C compiler works, and finds Python's headers, which Debian and Fedora pack separately."""
    if sys.platform == "win32":
        return False
    compiler = shlex.split(os.environ.get("CC") or sysconfig.get_config_var("CC"))
    command = [*compiler, "-I", sysconfig.get_path("include"), "-fsyntax-only", "-x", "c", "-"]
    try:
        return subprocess.run(command, input=b"#include <Python.h>\n", capture_output=True).returncode == 0
    except OSError:
        return False


def compiled_files() -> list[Path]:
    found = {path for pattern in _COMPILED for path in (_SOURCES / "yksched").glob(pattern)}
    return sorted(path.relative_to(_SOURCES) for path in found if path.name not in _NOT_COMPILED)


def _compile(scratch: Path) -> None:
    from mypyc.build import mypycify
    from setuptools import Distribution

    options = ["--config-file=", f"--cache-dir={os.devnull}", "--follow-imports=silent", "--ignore-missing-imports"]
    extensions = mypycify(
        [*options, *map(str, compiled_files())],
        target_dir=str(scratch / "c"),
        group_name="yksched.core",
        opt_level="1",  # Higher levels take longer to compile, and run no faster.
        debug_level="0",
    )
    for extension in extensions:
        # A fused multiply-add rounds differently, and rounding decides ties between nodes.
        # A new compiler's new warning should not stop an install.
        extension.extra_compile_args = [*extension.extra_compile_args, "-ffp-contract=off", "-Wno-error"]
    distribution = Distribution({"ext_modules": extensions})
    command = distribution.get_command_obj("build_ext")
    command.build_lib = str(scratch / "lib")
    command.build_temp = str(scratch / "objects")
    command.parallel = os.cpu_count()
    distribution.run_command("build_ext")


if __name__ == "__main__":
    _compile(Path(sys.argv[1]))
