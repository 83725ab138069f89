"""The part of the report of `ykui diff --to` that names the quirks which make two releases decide differently.

A `Listing` is a heading with rows under it. The `CATALOGUE` describes each quirk in a sentence.
"""

from yksched.rules import CATALOGUE, Quirk
from ykui.diff.releases import Upgrade
from ykui.diff.trials import Effect
from ykui.diff.wording.parts import Listing, Part, Sentence


def upgrade_parts(upgrade: Upgrade, same_decisions: bool) -> list[Part]:
    """`upgrade` has the rules of both releases, and the `Effect` of each quirk that only one of them has.

    Trial runs have shown those effects. NOT_TRIED means that the time allowed for trials ran out first.
    """
    move = f"From YuniKorn {upgrade.before.release} to {upgrade.after.release}"
    if same_decisions:
        return [Sentence(f"{move}, nothing changes for this workload.")]
    causes = [_cause(quirk, upgrade) for quirk in upgrade.quirks_with(Effect.CHANGES_DECISIONS)]
    not_tried = [quirk.label for quirk in upgrade.quirks_with(Effect.NOT_TRIED)]
    if not causes and not not_tried:
        return [Sentence(f"{move}, decisions change. No behaviour causes that alone; it takes several together.")]
    return [
        Listing(f"{move}, these behaviours change decisions", causes),
        Listing("Behaviours that there was no time to try (--all tries every one)", not_tried, most=5),
    ]


def _cause(quirk: Quirk, upgrade: Upgrade) -> str:
    """Such as "no-backoff (in 1.7, not in 1.9; YUNIKORN-3121): ..."."""
    entry = CATALOGUE[quirk]
    having, lacking = upgrade.before, upgrade.after
    if not having.has(quirk):
        having, lacking = lacking, having
    where = f"in {having.release}, not in {lacking.release}"
    if entry.ticket:
        where += f"; {entry.ticket}"
    return f"{quirk.label} ({where}): {entry.sentence}"
