"""Chat logs as people have them: tables, chat APIs' messages and ParlAI's logs (docs/logs.md)."""
