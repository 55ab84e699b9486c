"""The models that are timed, each made to write exactly `REPLY_TOKENS` tokens."""

from collections import Counter
from pathlib import Path
from typing import Any

import torch
from parlai.core.dict import DictionaryAgent

from parlai_internal.agents.loading import open_agent
from parlai_internal.conversations import Conversation
from parlai_internal.conversations.corpus import open_file
from parlai_internal.conversations.native import parse_conversation

CONTEXT_TOKENS, REPLY_TOKENS = 256, 24
LENGTHS: dict[str, Any] = {
    "text_truncate": CONTEXT_TOKENS,
    "label_truncate": REPLY_TOKENS,
    "beam_min_length": REPLY_TOKENS,
}
SEARCHES: dict[str, dict[str, Any]] = {
    "greedy": {"inference": "greedy", "beam_size": 1, "beam_block_ngram": -1},
    "beam 10": {"inference": "beam", "beam_size": 10, "beam_block_ngram": 3},
}
_VOCABULARY = 54_944
BLENDERBOT_90M: dict[str, Any] = {
    "variant": "xlm",
    "activation": "gelu",
    "n_layers": 8,
    "n_heads": 16,
    "embedding_size": 512,
    "ffn_size": 2048,
    "n_positions": 512,
    "learn_positional_embeddings": True,
    "dropout": 0.1,
    "dict_lower": True,
}
BART_BASE = BLENDERBOT_90M | {"n_layers": 6, "n_heads": 12, "embedding_size": 768, "ffn_size": 3072, "dropout": 0.0}


def read_conversations(path: Path, scratch: Path) -> list[Conversation]:
    corpus = open_file(path, parse_conversation, scratch)
    return [corpus.read(position) for position in range(corpus.sessions["conversation"].max() + 1)]


def save_shape(path: Path, shape: dict[str, Any], conversations: list[Conversation]) -> str:
    """A stock generator of that shape, with random weights and the corpus's words as its tokens."""
    turns = (turn for one in conversations for session in one.sessions for turn in session.turns)
    words = Counter(
        word for turn in turns for word in DictionaryAgent.re_tokenize(f"user: assistant: {turn.text}".lower())
    )
    known = [word for word, _ in words.most_common() if word.strip()]
    tokens = [*known, *(f"unused{number}" for number in range(_VOCABULARY))][: _VOCABULARY - 4]
    path.with_name("words").write_text("".join(f"{token}\t1\n" for token in tokens), "utf-8")
    torch.manual_seed(0)
    model: Any = open_agent(model="transformer/generator", dict_file=str(path.with_name("words")), **shape)
    model.save(str(path))
    return str(path)


def ours(name: str, backbone: str, precision: str, **options: Any) -> Any:
    return open_agent(
        model=f"internal:{name}", backbone=backbone, precision=precision, no_cuda=True, **LENGTHS | options
    )


def stock(path: str, **options: Any) -> Any:
    return open_agent(model_file=path, dict_file=f"{path}.dict", no_cuda=True, **LENGTHS | options)
