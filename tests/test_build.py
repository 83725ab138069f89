"""What an install builds. `.ci/run` makes the compiled build itself."""

import ast
import shutil
import sys
import tarfile
import zipfile
from importlib.util import module_from_spec, spec_from_file_location

import pytest

from tests.support.recorded import ROOT
from tests.test_architecture import SOURCES, imports

_spec = spec_from_file_location("build_backend", ROOT / "sched/build_backend.py")
build_backend = module_from_spec(_spec)
_spec.loader.exec_module(build_backend)


@pytest.fixture(autouse=True)
def in_the_clone(monkeypatch):
    monkeypatch.chdir(ROOT)
    monkeypatch.delenv("YKUI_PURE", raising=False)


@pytest.fixture
def compiler_that_accepts_anything(monkeypatch):
    if sys.platform == "win32":
        pytest.skip("nothing is compiled on Windows")
    monkeypatch.setenv("CC", shutil.which("true"))


@pytest.mark.parametrize(("name", "value"), [("YKUI_PURE", "1"), ("CC", "no-such-compiler"), ("CC", "false")])
def test_a_pure_wheel_needs_no_mypy_and_fits_any_platform(name, value, monkeypatch, tmp_path):
    monkeypatch.setenv(name, value)
    assert build_backend.get_requires_for_build_wheel() == []
    wheel = build_backend.build_wheel(str(tmp_path))
    assert wheel.endswith("-py3-none-any.whl")
    files = zipfile.ZipFile(tmp_path / wheel).namelist()
    assert {"yksched/resources.py", "ykui/scenarios/pod-slots.yaml"} <= set(files)
    assert not [file for file in files if file.endswith((".so", "build_backend.py"))]


def test_with_a_compiler_a_failure_to_compile_is_an_error(compiler_that_accepts_anything, monkeypatch, tmp_path):
    assert "mypy>=2.5,<2.6" in build_backend.get_requires_for_build_wheel()
    monkeypatch.setattr(sys, "executable", shutil.which("false"))
    with pytest.raises(SystemExit, match="YKUI_PURE=1"):
        build_backend.build_wheel(str(tmp_path))


def test_an_editable_install_is_never_compiled(compiler_that_accepts_anything, monkeypatch, tmp_path):
    monkeypatch.setattr(sys, "executable", shutil.which("false"))
    assert not [name for name in build_backend.get_requires_for_build_editable() if name.startswith("mypy")]
    assert build_backend.build_editable(str(tmp_path)).endswith("-py3-none-any.whl")


def test_a_source_package_has_the_backend(tmp_path):
    with tarfile.open(tmp_path / build_backend.build_sdist(str(tmp_path))) as package:
        assert "sched/build_backend.py" in {name.partition("/")[2] for name in package.getnames()}


def test_each_pattern_of_files_to_compile_finds_some():
    assert [each for each in build_backend._COMPILED if not any((ROOT / "sched/yksched").glob(each))] == []


def classes_in(source):
    return [node for node in ast.parse(source).body if isinstance(node, ast.ClassDef)]


@pytest.mark.slow
def test_no_interpreted_class_derives_from_a_plain_compiled_one():
    """That would fail only when the compiled build makes such an object."""
    compiled = {".".join(path.with_suffix("").parts) for path in build_backend.compiled_files()}
    sealed = {
        f"{module}.{each.name}"
        for module in compiled
        for each in classes_in(SOURCES[module])
        if not each.decorator_list and "Protocol" not in map(ast.unparse, each.bases)
    }
    assert "yksched.engine.simulation.Simulation" in sealed
    for module in SOURCES.keys() - compiled:
        bases = {ast.unparse(base) for each in classes_in(SOURCES[module]) for base in each.bases}
        for name in imports(SOURCES[module]) if bases else ():
            package, _, imported = name.rpartition(".")
            assert not {f"{package}.{base}" for base in bases if base.partition(".")[0] == imported} & sealed, module
