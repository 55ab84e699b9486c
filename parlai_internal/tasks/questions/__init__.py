"""What the tasks that ask about a past have in common."""
