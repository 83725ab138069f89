"""Where the time went along a chain of apps, as text and as JSON."""

from typing import Any

from yksched.explain.chains import Link, slowest_link
from ykui.wording.clock import Clock
from ykui.wording.text import Section, plural, section, span
from ykui.wording.waits import cause_text

_LINKS_SHOWN = 12


def chain_section(chain: list[Link], clock: Clock) -> list[Section]:
    """Of a long chain, it shows both ends and the links that lost the most."""
    if not chain:
        return []
    by_loss = sorted(chain[1:-1], key=lambda link: -link.lost_time)
    shown = {link.app for link in (chain[0], chain[-1], *by_loss[: _LINKS_SHOWN - 2])}
    width = max(map(len, shown))
    rows = [f"  {link.app:<{width}}  {_story(link, clock)}" for link in chain if link.app in shown]
    if len(chain) > len(shown):
        rows.append(f"  and {plural(len(chain) - len(shown), 'link')} in between that lost no more than these")
    return section("Its chain, the earliest first", [*rows, _verdict(chain)])


def _story(link: Link, clock: Clock) -> str:
    if link.submitted is None:
        return "not submitted"
    parts = [f"after a delay of {span(link.delay)}"] if link.delay else []
    if link.failed is not None:
        parts.append(f"from {clock.short(link.submitted)}, failed at {clock.short(link.failed)}")
    elif link.finished is None:
        parts.append(f"from {clock.short(link.submitted)}, not finished")
    else:
        parts.append(f"{clock.short(link.submitted)} to {clock.short(link.finished)}")
    losses = []
    if link.waited and link.cause:
        losses.append(f"waited {span(link.waited)} ({cause_text(link.cause)})")
    if link.lost_pods:
        work = f", which set it back {span(link.setback)}" if link.setback else ""
        losses.append(f"lost {plural(link.lost_pods, 'pod')}{work}")
    return f"{', '.join(parts)}: {'; '.join(losses) or 'did not wait'}"


def _verdict(chain: list[Link]) -> str:
    slowest = slowest_link(chain)
    if slowest is None and chain[-1].submitted is None:
        return "So far no link has waited for room or lost work."
    if slowest is None:
        return "No link waited for room or lost work, so no other config would shorten the chain."
    lost = sum(link.lost_time for link in chain)
    share = "all" if slowest.lost_time == lost else span(slowest.lost_time)
    return f"The chain spent {span(lost)} on waiting and lost work, {share} of it in {slowest.app}."


def chain_json(chain: list[Link], remedies_for: str) -> dict[str, Any]:
    links = [link._asdict() | {"cause": link.cause and cause_text(link.cause)} for link in chain]
    return {"chain": links, "remedies_for": remedies_for} if chain else {}
