"""For a scheduler's developer: generated scenarios, the invariants of a run, and making a case small and nameless."""
