"""Variants of a scenario: with other values for some settings, or with other luck."""

from yksched.variants.luck import original_id, with_luck
from yksched.variants.overrides import check_override, with_overrides

__all__ = ["check_override", "original_id", "with_luck", "with_overrides"]
