"""How a config reaches YuniKorn's core."""
