"""The work of cycles in words: its causes, and the phases on which time is spent."""

from yksched.explain.work.causes import Cause, Outcome, Part, Work
from yksched.explain.work.latency import Phase
from yksched.scheduler.cycle import Pass
from yksched.scheduler.gates import Gate
from yksched.scheduler.predicates import Veto
from ykui.wording.terms import VETOES
from ykui.wording.text import plural

PHASES = {
    Phase.SORTING: "sorting apps, queues",
    Phase.CHECKS: "checking apps, pods",
    Phase.NODES: "trying nodes",
    Phase.RESERVING: "reserving a node",
    Phase.PREEMPTION: "seeking victims",
}
_VERDICTS: dict[Veto | Gate | Outcome, str] = {
    Gate.PLACEHOLDER: "waiting for a placeholder",
    Gate.USER_LIMIT: "above a user's or group's limit",
    Gate.QUEUE_LIMIT: "above the queue's headroom",
    Veto.TOO_SMALL: "too large for any open node",
    Outcome.TAKEN: "placed",
    Outcome.NO_OPEN_NODE: "with no open node to try",
    Outcome.REQUIRED_NODE: "bound to one node",
    Outcome.REFUSED_BY_QUEUE: "refused by the queue's maximum",
    Outcome.NOT_SAMPLED: "outside the sample",
}
_QUEUES_SHOWN = 2
_SHARE_WORTH_NAMING = 0.1


def short_count(number: float) -> str:
    """At most five characters, such as 9,310, 16.7k or 450k."""
    for unit, size in (("G", 1e9), ("M", 1e6), ("k", 1e3)):
        if number >= max(0.9995 * size, 10_000):
            return f"{number / size:.3g}{unit}"
    return f"{number:,.0f}"


def percent(share: float) -> str:
    """Only all is 100%, and only nothing is 0%."""
    if 0 < share < 0.005:
        return "<1%"
    return ">99%" if 0.995 <= share < 1 else f"{share:.0%}"


def cause_label(cause: Cause) -> str:
    if cause.verdict is Outcome.NOT_SAMPLED:
        return "tries outside the sample"
    if cause.verdict in _VERDICTS:
        pods = "reserved pods" if cause.during is Pass.RESERVED else "pods"
        return f"{pods} {_verdict(cause)}"
    return f"nodes {_verdict(cause)}" + (", reserved pass" if cause.during is Pass.RESERVED else "")


def _verdict(cause: Cause) -> str:
    return _VERDICTS.get(cause.verdict) or VETOES[Veto(cause.verdict)]


def sources(part: Part) -> str:
    """Such as "in root.etl 51%, root.ml 29%, 3 more; etl-4/executor 12%"."""
    if part.top_source is None:
        return ""
    queues = [f"{path} {percent(share)}" for path, share in part.queues[:_QUEUES_SHOWN]]
    if len(part.queues) > _QUEUES_SHOWN:
        queues.append(f"{len(part.queues) - _QUEUES_SHOWN:,} more")
    where = f"in {', '.join(queues)}" if len(queues) > 1 else f"in {part.queues[0][0]}"
    source, share = part.top_source
    return f"{where}; {source.app}/{source.group} {percent(share)}" if share >= _SHARE_WORTH_NAMING else where


def cycle_sentence(work: Work) -> str:
    """The largest causes of one cycle's work: how many apps tried how many nodes, where, and what came of it."""
    if not work.parts:
        return "nothing was tried"
    if len(work.parts) == 1:
        return _clause(work.parts[0], "all " if work.totals.apps > 1 or work.totals.nodes > 1 else "")
    first, second, *others = work.parts
    clauses = [_clause(first), _clause(second, says_where=len(second.queues) > 1 or _where(first) != _where(second))]
    if others:
        tries = plural(sum(part.tries for part in others), "try", "tries")
        clauses.append(f"{tries} with {plural(len(others), 'other cause')}")
    return "; ".join(clauses)


def _clause(part: Part, quantifier: str = "", *, says_where: bool = True) -> str:
    if part.cause.verdict is Outcome.TAKEN:
        return f"1 node took {part.example}"
    return f"{_tried(part)}{_where(part) if says_where else ''}, {quantifier}{_verdict(part.cause)}"


def _where(part: Part) -> str:
    return f" in {part.queues[0][0]}" if len(part.queues) == 1 else f" in {len(part.queues):,} queues"


def _tried(part: Part) -> str:
    if not part.walks:
        return plural(part.apps, "app")
    walker = "reserved pod" if part.cause.during is Pass.RESERVED else "pod"
    walkers = plural(part.walks, "app" if part.walks == part.apps > 1 else walker)
    if part.nodes % part.walks:
        return f"{plural(part.nodes, 'node')} for {walkers}"
    return f"{walkers} × {plural(part.nodes // part.walks, 'node')}"


def method(work: Work) -> str:
    return "exact" if work.sampled is None else f"≈ split from a sample of {work.sampled:,}, totals exact"


def cycles_text(cycles: range) -> str:
    if len(cycles) > 1:
        return f"cycles {cycles[0]:,}–{cycles[-1]:,}"
    return f"cycle {cycles[0]:,}" if cycles else "no cycle"
