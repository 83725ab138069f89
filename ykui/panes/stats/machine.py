"""The memory that ykui itself uses, for the last lines of the Stats tab."""

import gc

from yksched.engine import History
from ykui.text import plural, rounded


def machine_facts(history: History | None = None) -> list[str]:
    """Sentences on ykui's memory and, if a run's history is given, on its checkpoints. They differ from run to run."""
    import psutil  # It is imported only here, so that the debugger starts sooner.

    memory = rounded("memory", psutil.Process().memory_info().rss)
    collections = " / ".join(f"{generation['collections']:,}" for generation in gc.get_stats())
    facts = [f"ykui's memory: {memory}B. Its garbage collections, young to old: {collections}."]
    if history is not None:
        size = rounded("memory", sum(checkpoint.size for checkpoint in history.checkpoints))
        facts.append(f"To go back in time, it keeps {plural(len(history.checkpoints), 'checkpoint')} in {size}B.")
    return facts
