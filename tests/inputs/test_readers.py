"""`Fields` and `Item` read a value alike, and name its place."""

import pytest

from yksched import InputError
from yksched.reading import scalars
from yksched.reading.document import parse_documents
from yksched.reading.fields import Fields, Report
from yksched.reading.items import Item, Source

YAML = "pods:\n  - name: a\n  - name: b\n    count: %s\n"
JSON = '{"pods": [\n{"name": "a"},\n{"name": "b",\n"count": %s}]}'


def by_fields(text):
    report = Report("f")
    top = Fields(parse_documents(text, "f")[0], ("pods",), "", report)
    count = top.nested(top.items("pods")[1], ("name", "count")).read("count", scalars.whole_number(0, 9), 1)
    report.raise_any()
    return count


def by_item(text):
    (top,) = Source("f", text.encode()).items()
    return list(top["pods"])[1]["count"].number(1, highest=9)


@pytest.mark.parametrize("read", [by_fields, by_item])
@pytest.mark.parametrize("template", [YAML, JSON])
class TestBothReaders:
    @pytest.mark.parametrize(("written", "count"), [("7", 7), ('"7"', 7), ("null", 1)])
    def test_a_number(self, read, template, written, count):
        assert read(template % written) == count

    @pytest.mark.parametrize(
        ("written", "cause"),
        [
            ("10", "10 is not between 0 and the limit of 9"),
            ("true", "'true' is not a whole number"),
            ("[7]", "expected a single value, not a list or mapping"),
        ],
    )
    def test_a_fault(self, read, template, written, cause):
        with pytest.raises(InputError, match=f"^f:4: .*count: {cause}$"):
            read(template % written)

    def test_a_typo(self, read, template):
        with pytest.raises(InputError, match=r"^f:4: .*unknown key 'cuont'; did you mean 'count'\?$"):
            read(template.replace("count", "cuont") % 7)


def test_what_a_program_made_has_no_typos_and_no_lines():
    item = Item.of({"cuont": 7, "pods": [{"count": "many"}]}, "a reply")
    assert item["count"].number(1) == 1
    with pytest.raises(InputError, match=r"^a reply: pods\[0\].count: 'many' is not a whole number$"):
        next(iter(item["pods"]))["count"].number()
