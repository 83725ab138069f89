"""The results of benchmarks."""

from collections.abc import Iterator, Mapping

from ykui.bench.measuring import Result, change
from ykui.text import compact, machine_time, rounded

HEADER = ("benchmark", "mean", "± 99.9%", "stdev", "× real", "rate", "apps/nodes", "allocs/op", "bytes/op")
NOT_MEASURED = "not measured"
Saved = Mapping[str, tuple[float, float | None]]


def _time(seconds: float | None) -> str:
    return "-" if seconds is None else machine_time(seconds * 1e9)


def rate(result: Result) -> tuple[float, str] | None:
    if "pods" in result.facts:
        return result.facts["pods"] / result.mean, "pods/s"
    return (1 / result.mean, "cycles/s") if "apps_tried" in result.facts else None


def row(result: Result) -> tuple[str, ...]:
    facts, speed = result.facts, rate(result)
    tried = (
        f"{value:,.0f}" if value >= 100 else f"{value:.2g}"
        for value in (facts.get("apps_tried", 0), facts.get("nodes_tried", 0))
    )
    return (
        result.name,
        *map(_time, (result.mean, result.error, result.stdev)),
        "-" if result.times_real is None else f"{result.times_real:,.1f}",
        f"{speed[0]:,.0f} {speed[1]}" if speed else "-",
        "/".join(tried) if "apps_tried" in facts else "-",
        NOT_MEASURED if result.allocations is None else compact(result.allocations),
        NOT_MEASURED if result.bytes is None else rounded("memory", result.bytes),
    )


def remarks(result: Result, results: Mapping[str, Result], saved: Saved) -> Iterator[str]:
    own, facts = (result.mean, result.error), result.facts
    if base := results.get(result.baseline or ""):
        apart = (
            "" if change((base.mean, base.error), own) else ", which is within the intervals: no gain or cost is shown"
        )
        yield f"{result.mean / base.mean:.3g} times the time of {base.name}{apart}"
    if result.name.startswith("step-back"):
        yield f"the slowest took {_time(result.worst)}"
    if "key_seconds" in facts:
        yield f"a key is answered in {_time(facts['key_seconds'])}, at worst {_time(facts['max_key_seconds'])}"
    for key, what in (("max_rss_bytes", "process memory"), ("max_heap_bytes", "peak heap")):
        if key in facts:
            yield f"{what} {rounded('memory', int(facts[key]))}B"
    if result.name in saved:
        ratio = change(saved[result.name], own)
        verdict = (
            "no real change from"
            if ratio is None
            else f"really {abs(ratio - 1):.0%} {'slower' if ratio > 1 else 'faster'} than"
        )
        yield f"{verdict} the saved {_time(saved[result.name][0])}"
