"""How ykui recognises a report that it wrote, so that it replaces no other file by mistake.

This is apart from `page.py`, because that needs Plotly, which is slow to import.
"""

from yksched.files import OutputKind

FIRST_LINES = b"<!DOCTYPE html>\n<!-- A report from ykui. -->\n"
REPORT_FILE = OutputKind("a report from ykui", lambda beginning: beginning.startswith(FIRST_LINES))
