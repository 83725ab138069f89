"""How YuniKorn's shim and its admission controller read labels, annotations and settings.

They pass over a bad value with at most a line in their log. An import does the same, and says so.
"""

YUNIKORN = "yunikorn.apache.org/"
