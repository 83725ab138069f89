"""A switch for each shortcut. No switch changes a decision or a tried count.

Each shortcut names a benchmark that gains from it, here or in the docstring of its cache.
"""

from typing import Final

from attrs import fields, frozen


@frozen
class Shortcuts:
    """Which shortcuts a run takes."""

    # Of the engine and the workload.
    skip_idle_cycles: bool = True  # Jump over cycles that would go as the last one did. `churn` gains.
    skip_backoffs: bool = True  # Jump over periods in which apps only back off. `year-of-backoffs` gains.
    batch_arrivals: bool = True  # The pods of a group arrive in one action. `throughput-many-apps` gains.
    # Of the state.
    keep_order: bool = True  # Nodes, queues and apps stay sorted between cycles. `throughput-many-apps` gains.
    cache_user_limits: bool = True  # An app keeps its account until that is closed. `user-limit-cached` gains.
    defer_wildcards: bool = True  # A user's copy of a limit for "*" is made when it is needed. `check-wide` gains.
    # Of the passes.
    batch_asks: bool = True  # Identical asks are judged together. If off, the passes are the plain ones.
    remember_failed_visits: bool = True  # A tally of a leaf's asks stands in for a visit that would fail.
    remember_walks: bool = True  # Nodes that refused a shape are not asked again until they change.
    remember_scores: bool = True  # A user's policy is not asked about a node again until the node changes.
    remember_refusals: bool = True  # An app that its user's limit refused is skipped until the usage changes.
    skip_unused_ledgers: bool = True  # Users and groups are not charged in a run that has no limit for any.
    # Of preemption.
    remember_searches: bool = True  # A search for victims that failed is not run again until something changes.
    prune_searches: bool = True  # Leave out the parts of a search that cannot change its result.
    skip_futile_attempts: bool = True  # No ask tries preemption in a run in which no queue has a guarantee.
    skip_futile_retries: bool = True  # Attempts that must fail are made without running the idle cycles around them.
    skip_idle_retries: bool = True  # Jump over whole rounds of attempts that all fail.

    @property
    def skips_visits(self) -> bool:
        """A tally needs the remembered walks, and the accounts to learn that it is out of date."""
        return self.remember_failed_visits and self.remember_walks and self.cache_user_limits

    @property
    def makes_retries_alone(self) -> bool:
        """`skip_futile_retries` needs each leaf's schedule of retries, which only skipped visits keep."""
        return self.skip_futile_retries and self.batch_asks and self.skips_visits


ALL_SHORTCUTS: Final = Shortcuts()
# For a run that is explained, or that may be given a guarantee. Both need to know when each ask last tried preemption.
WITH_ALL_ATTEMPTS: Final = Shortcuts(skip_futile_attempts=False)
PLAIN: Final = Shortcuts(*(False for _ in fields(Shortcuts)))
