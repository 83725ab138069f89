"""One model of a real cluster, with the code that polls it, records it and reads a recording back.

Times are milliseconds since 1970 on the scheduler's clock, unless a name says seconds.
"""
