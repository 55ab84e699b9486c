"""The pipeline that builds a corpus as Conversation Chronicles was built (docs/synthesis.md)."""
