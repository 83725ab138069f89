"""An old name, kept until tests/simulator/test_time_travel.py has moved to the new one."""
