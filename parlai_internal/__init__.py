"""Chat models that remember earlier conversations, as a ParlAI plugin."""
