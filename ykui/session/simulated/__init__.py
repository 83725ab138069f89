"""The feed that plays a scenario in the simulator."""
