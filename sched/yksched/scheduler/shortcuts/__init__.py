"""What the simulator remembers in order to be fast. No shortcut changes a decision or a tried count."""
