"""The speed-ups of the simulator. None of them changes a decision or a tried count."""

from attrs import fields, frozen


@frozen
class Shortcuts:
    skip_idle_cycles: bool = True
    batch_arrivals: bool = True
    keep_order: bool = True  # Off: nodes, queues and apps are sorted from scratch in every cycle.
    remember_walks: bool = True
    remember_searches: bool = True
    cache_user_limits: bool = True
    remember_refusals: bool = True


ALL_SHORTCUTS = Shortcuts()
PLAIN = Shortcuts(*(False for _ in fields(Shortcuts)))
