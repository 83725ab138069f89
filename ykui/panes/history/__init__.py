"""The History tab: each queue over the whole run."""
