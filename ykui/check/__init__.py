"""`ykui check`: whether YuniKorn would load a config, and the traps in configs and scenarios."""
