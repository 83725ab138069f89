"""How YuniKorn is installed: its queue config, the settings beside that, and its release."""
