"""The work of many cycles: how much they tried, why, and how long that takes."""
