"""What ykui itself costs."""

import gc

import psutil

from ykui.text import rounded


def process_facts() -> tuple[str, ...]:
    collections = " / ".join(f"{generation['collections']:,}" for generation in gc.get_stats())
    memory = rounded("memory", psutil.Process().memory_info().rss)
    return f"ykui's memory: {memory}B", f"ykui's garbage collections, young to old: {collections}"
