"""The feed that shows a running YuniKorn in the debugger."""
