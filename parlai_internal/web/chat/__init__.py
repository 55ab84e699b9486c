"""`parlai serve`: the chat page, its JSON API, and the OpenAI-compatible routes."""
