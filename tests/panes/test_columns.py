"""What the columns show, and that each sorts by it."""

from tests.support.building import app, config, node, pods, scenario
from tests.support.panes import TABLE_REQUESTS, state_of
from yksched.engine.time_machine import END
from ykui.playback.cursor import Cursor
from ykui.tui.widgets.table_model import Query


def test_the_guarantee_of_gpus_sorts_by_the_guarantee_and_not_by_the_usage():
    queues = [{"name": name, "resources": {"guaranteed": {"gpu": gpus}}} for name, gpus in (("a", 1), ("b", 3))]
    nodes = [{"name": "n", "capacity": {"gpu": 4}}]
    busy = app("busy", {"name": "p", "resources": {"gpu": 2}})
    cursor = Cursor(scenario(config=config(*queues), nodes=nodes, apps=[busy]))
    cursor.go_to(END)

    def sorted_by(column):
        query = Query(top=0, height=9, sort_column=column, descending=True)
        return TABLE_REQUESTS["queues"](query).answer(state_of(cursor))

    gpu_usage = [heading.title for heading in sorted_by(0).headings].index("gpu")
    assert sorted_by(gpu_usage).rows[-1].subject.name == "root.b"
    assert [row.subject.name for row in sorted_by(gpu_usage + 1).rows] == ["root.b", "root.a", "root"]


def test_a_finished_app_ran_from_its_first_start_to_its_last_end():
    # The pods take turns on the only node, from 1m 2.5s to 11m 2.5s. The run goes on long after that.
    apps = [app("done", pods("p", 1, count=2, duration="5m"), at="1m"), app("later", pods("p", 1), at="1h")]
    cursor = Cursor(scenario(nodes=[node("n", 1)], apps=apps))
    cursor.go_to(END)
    page = TABLE_REQUESTS["apps"](Query(top=0, height=9)).answer(state_of(cursor))
    ran = [heading.title for heading in page.headings].index("ran")
    (done,) = (row for row in page.rows if row.subject.name == "done")
    assert done.cells[ran].text == "10m"
