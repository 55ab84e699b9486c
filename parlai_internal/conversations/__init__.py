"""Conversations of several sessions, and the files that hold them. No torch, no ParlAI."""

from parlai_internal.conversations.gaps import Gap
from parlai_internal.conversations.values import Conversation, DialogueState, Reply, Session, Turn

__all__ = ["Conversation", "DialogueState", "Gap", "Reply", "Session", "Turn"]
