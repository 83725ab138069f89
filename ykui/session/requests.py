"""An old name, kept until tests/simulator/test_time_travel.py has moved to the new one."""

from attrs import frozen


@frozen
class Query:
    table: str = "decisions"
    top: int | None = None
    height: int = 30


@frozen
class View:
    query: Query = Query()
