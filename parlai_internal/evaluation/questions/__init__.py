"""`parlai compare` on a task that asks about a past."""
