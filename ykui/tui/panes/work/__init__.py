"""The boxes of the Cycles tab. `columns` and `surveys` run in the worker thread, and the others draw."""
