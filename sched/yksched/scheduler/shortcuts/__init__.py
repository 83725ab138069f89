"""What the simulator remembers in order to be fast. No shortcut changes a decision or a tried count.

run_cycle.py calls quick_reserved.py and quick_normal.py in the place of the plain passes.
Those use the other modules here. switches.py can turn each shortcut off.
"""
