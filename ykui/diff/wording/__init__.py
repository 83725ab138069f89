"""The words of the report of `ykui diff`. `page.py` puts the parts of the report in their order."""
