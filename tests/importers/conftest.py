import pytest
import yaml

from tests.importers.objects import CASES, NODES
from yksched import load_scenario


class Importing:
    """Runs `ykui import`, and keeps what it `said` and the `text` that it wrote."""

    def __init__(self, ykui, write, folder):
        self._ykui = ykui
        self._write = write
        self._output = folder / "s.yaml"

    def __call__(self, *objects, flags=NODES):
        return self.files(self._write("in.yaml", yaml.safe_dump_all(objects)), *flags)

    def files(self, *arguments):
        result = self._ykui("import", *arguments, "-o", self._output.name, "--force")
        assert result.code == 0, result.err
        self.said = result.out
        self.text = self._output.read_text()
        return load_scenario(self._output)

    def error(self, *arguments):
        result = self._ykui("import", *arguments, "-o", self._output.name)
        assert result.code == 2 and not self._output.exists()
        return result.err


@pytest.fixture
def imported(ykui, write, tmp_path):
    return Importing(ykui, write, tmp_path)


@pytest.fixture
def case(imported):
    return lambda name, flags="": imported.files(CASES / name, *flags.split())
