"""The feed that shows a running YuniKorn."""
