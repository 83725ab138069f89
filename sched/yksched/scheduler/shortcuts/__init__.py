"""What the simulator remembers in order to be fast. No shortcut changes a decision or a tried count.

run_cycle.py calls quick_reserved.py and quick_normal.py in the place of the plain passes.
engine/idling.py calls idle_rounds.py and futile_retries.py, in order to skip idle cycles.
Preemption calls searches.py and pruning.py. switches.py can turn the shortcuts off.
"""
