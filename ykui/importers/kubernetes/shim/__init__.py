"""How YuniKorn's shim and its admission controller read labels, annotations and settings.

They ignore a bad value, and at most write a line to their log. An import ignores it too, and tells the user.
"""

YUNIKORN = "yunikorn.apache.org/"  # The prefix of YuniKorn's labels and annotations.
