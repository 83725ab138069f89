import pytest

from tests.support.building import scenario_text
from tests.why.helpers import NO_HURRY


@pytest.fixture
def why(ykui, write):
    """Gives the JSON of `ykui why` for a scenario with these keys."""

    def ask(pod, *options, **keys):
        path = write("scenario.yaml", scenario_text(**keys))
        return ykui("why", path, pod, "--json", *NO_HURRY, *options).json

    return ask
