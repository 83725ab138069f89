"""A recording of a real cluster, as `ykui record` keeps it in a .ykr file: its format, and reading it.

`read_recording(path)` gives a `Recording`, which `model.py` describes. Writing is the job of `ykui.record`.
"""
