"""The switches of the shortcuts. A `Simulation` is given one `Shortcuts` value, which its scheduler keeps.

Tests turn each switch off in turn, and all of them, and require the same traces.
"""

from attrs import fields, frozen


@frozen
class Shortcuts:
    """Which shortcuts a run takes."""

    skip_idle_cycles: bool = True  # Jump over cycles that would go just as the last one did.
    skip_idle_retries: bool = True  # Jump over whole rounds of preemption attempts that all fail.
    skip_futile_retries: bool = True  # Futile attempts are made without running the idle cycles around them.
    repeat_idle_cycles: bool = True  # A cycle that runs only because an attempt is due repeats no other check.
    batch_arrivals: bool = True  # The pods of a group arrive in one action.
    keep_order: bool = True  # If off, nodes, queues and apps are sorted from scratch in every cycle.
    fold_like_asks: bool = True  # Like asks are judged together. If off, the passes are the plain ones.
    remember_stalls: bool = True  # A leaf in which nothing could start is passed over until that can change.
    tally_reservations: bool = True  # A count of a leaf's reservations stands in for a visit of the reserved pass.
    remember_walks: bool = True  # Nodes that refused a shape are not asked again until they change.
    remember_searches: bool = True  # A search for victims that failed is not run again until something changes.
    prune_searches: bool = True  # Leave out the parts of a search that cannot change its result.
    cache_user_limits: bool = True  # An app keeps its records in the ledgers at hand.
    skip_futile_attempts: bool = True  # No ask tries preemption in a run in which no queue has a guarantee.
    skip_unused_ledgers: bool = True  # Users and groups are not charged in a run that has no limit for any.
    remember_refusals: bool = True  # An app that its user's limit refused is passed over until usage falls.

    @property
    def keeps_stalls(self) -> bool:
        """Whether stalls are used. A stall needs the remembered walks and accounts, to learn that it is out of date."""
        return self.remember_stalls and self.remember_walks and self.cache_user_limits

    @property
    def makes_retries_alone(self) -> bool:
        """Whether futile_retries.py is used. It needs each leaf's schedule of retries, which goes with the stalls."""
        return self.skip_futile_retries and self.fold_like_asks and self.keeps_stalls


ALL_SHORTCUTS = Shortcuts()
# For a run that is explained, or that may be given a guarantee. Both need to know when each ask last tried preemption.
WITH_ALL_ATTEMPTS = Shortcuts(skip_futile_attempts=False)
PLAIN = Shortcuts(*(False for _ in fields(Shortcuts)))
