"""Shows a real cluster, running or recorded, in the debugger, and asks the simulator why its pods wait."""
