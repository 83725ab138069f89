"""Makes a scenario of what really happened in a cluster, and measures how well a run of it agrees with reality.

A reader of any kind of history builds an `ObservedHistory`. `converting.py` makes the scenario of it, and
`agreement.py` replays that and compares. A source that has no config of its own gives a `Seen`, which `finishing.py`
completes with the other inputs.
"""
