"""How YuniKorn behaves: its quirks, and what differs from release to release."""
