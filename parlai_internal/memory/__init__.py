"""Each user's stored sessions, and the chat that goes on from them. No torch, no ParlAI."""
