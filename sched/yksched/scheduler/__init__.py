"""What YuniKorn decides. It knows nothing of scenarios, files or the wall clock.

The layers, from the bottom: `predicates` and `ordering`; `state`; the rules, which are the other modules here and
`preemption`; `caches`, which reach the same results with less work; and `run_cycle`, which puts them together.
"""
