"""The speed-ups of the simulator. None of them changes a decision or a tried count."""

from attrs import fields, frozen


@frozen
class Shortcuts:
    skip_idle_cycles: bool = True
    batch_arrivals: bool = True
    keep_order: bool = True  # Off: nodes, queues and apps are sorted from scratch in every cycle.
    fold_like_asks: bool = True  # When an ask fails, those just like it fail without being tried.
    remember_walks: bool = True
    remember_searches: bool = True
    prune_searches: bool = True  # Leave out the parts of a preemption search that cannot change its result.
    cache_user_limits: bool = True
    remember_refusals: bool = True


ALL_SHORTCUTS = Shortcuts()
PLAIN = Shortcuts(*(False for _ in fields(Shortcuts)))
