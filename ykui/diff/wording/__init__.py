"""A report in words. `page.py` puts the parts in their order."""
