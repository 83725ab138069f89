"""What YuniKorn decides. Knows nothing of scenarios or files."""
