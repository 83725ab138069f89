"""How ykui knows its own report. This is apart from the page, because Plotly is slow to import."""

from yksched.files import OutputKind

FIRST_LINES = b"<!DOCTYPE html>\n<!-- A report from ykui. -->\n"
REPORT_FILE = OutputKind("a report from ykui", lambda beginning: beginning.startswith(FIRST_LINES))
