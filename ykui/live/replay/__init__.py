"""Shows a recording in the debugger, for `ykui watch night.ykr`."""
