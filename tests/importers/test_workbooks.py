"""Tables in .xlsx workbooks."""

import io
import zipfile
from datetime import datetime, time, timedelta

import openpyxl
import pytest

from yksched.units import HOUR, MINUTE
from ykui.importers.table import workbook

MAP = ("--map", "app=Job,at=Submitted,duration=Runtime,cpu=Cores")
HEADING = ["Job", "Submitted", "Runtime", "Cores"]
ETL = ["etl", datetime(2026, 3, 4, 9), time(1, 30), 1.125]


def saved(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        sheet.sheet_state = "hidden" if title == "Old" else "visible"
        for row in rows:
            sheet.append(row)
    stream = io.BytesIO()
    book.save(stream)
    return stream.getvalue()


def rewritten(data, change):
    """The workbook with the XML of its first sheet changed."""
    stream = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(data)) as old, zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED) as new:
        for name in old.namelist():
            new.writestr(name, change(old.read(name)) if name.endswith("sheet1.xml") else old.read(name))
    return stream.getvalue()


def work(scenario):
    return [(app.id, app.at, app.pods[0].duration, app.pods[0].resources["vcore"]) for app in scenario.apps]


def test_cells_keep_their_meaning_whatever_their_type(imported, write):
    rows = [
        ["Jobs of March"],
        [],
        HEADING,
        [*ETL, None, "a remark at the side"],
        [7.0, datetime(2026, 3, 4, 9, 10), timedelta(hours=26), 0.1 + 0.2],
        ["text", "04.03.2026 10:00", "20 min", "1,5"],
        ["long", datetime(2026, 3, 4, 11), datetime(1900, 1, 1, 6), 2],  # 30:00 in the format h:mm.
        ["Total", None, None, "=SUM(D4:D7)"],
    ]
    assert work(imported.files(write("jobs.xlsx", saved(Jobs=rows)), *MAP)) == [
        ("etl", 0, 90 * MINUTE, 1125),
        ("7", 10 * MINUTE, 26 * HOUR, 300),
        ("text", HOUR, 20 * MINUTE, 1500),
        ("long", 2 * HOUR, 30 * HOUR, 2000),
    ]


def test_each_visible_sheet_is_a_table(imported, write):
    data = saved(
        About=[["Ask", "Ann"]],
        March=[HEADING, ETL],
        April=[HEADING, ["report", datetime(2026, 4, 1), "1h", 1]],
        Old=[HEADING, ["old", *ETL[1:]]],
        Nodes=[["Name", "Cores", "RAM (GiB)"], ["big", 8, 32]],
    )
    scenario = imported.files(write("all.xlsx", data).name, *MAP, "--map", "node=Name,cpu=Cores,memory=RAM (GiB)")
    assert ([app.id for app in scenario.apps], scenario.nodes[0].name) == (["etl", "report"], "big")
    assert "Hidden sheets: all.xlsx[Old]" in imported.said and "lack the columns: all.xlsx[About]" in imported.said


def test_sacct_in_a_workbook_needs_no_map(imported, write):
    rows = [["JobID", "User", "Submit", "Elapsed", "NCPUS"], [5, "ann", *ETL[1:3], 2], [5.0, None, *ETL[1:3], 2]]
    assert work(imported.files(write("sacct.xlsx", saved(Jobs=rows)))) == [("5", 0, 90 * MINUTE, 2000)]


def test_a_sheet_that_understates_its_size_is_read_whole(imported, write):
    data = rewritten(saved(Jobs=[HEADING, ETL]), lambda xml: xml.replace(b'ref="A1:D2"', b'ref="A1:A1"'))
    assert len(imported.files(write("jobs.xlsx", data), *MAP).apps) == 1


def test_a_fault_names_the_sheet_the_row_and_the_column(imported, write):
    write("jobs.xlsx", saved(About=[], Jobs=[HEADING, ETL, [*ETL[:3], "#REF!"]]))
    assert "jobs.xlsx[Jobs]:3: column Cores: '#REF!'" in imported.error("jobs.xlsx", *MAP)
    assert "needs --map" in imported.error("jobs.xlsx")


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda xml: xml[:-40], "is a damaged workbook"),
        (lambda xml: xml + b" " * 2**20, "limit of 1 MiB when it is unpacked"),
        (lambda xml: xml.replace(b'r="D2"', b'r="XFD2"'), "limit of 10,000 cells"),
        (lambda xml: xml.replace(b'<row r="2"', b'<row r="999999999"'), "limit of 10,000 cells"),
    ],
)
def test_a_damaged_or_huge_workbook_is_refused(imported, write, monkeypatch, change, cause):
    monkeypatch.setattr(workbook, "_MOST_BYTES", 2**20)
    monkeypatch.setattr(workbook, "_MOST_CELLS", 10_000)
    assert cause in imported.error(write("jobs.xlsx", rewritten(saved(Jobs=[HEADING, ETL]), change)).name, *MAP)
