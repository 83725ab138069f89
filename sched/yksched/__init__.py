"""A deterministic simulator of Apache YuniKorn's scheduling decisions."""
