"""What a model makes of finished sessions, in a form that a memory can keep for it."""

import hashlib
from collections.abc import Hashable, Sequence

import torch
from torch import nn

from parlai_internal.conversations.notes import Note, Shelf
from parlai_internal.nn.generator import ReplyModel

_SAMPLED_WEIGHTS = 1024


def fingerprint(model: nn.Module, *settings: object) -> str:
    """Training moves every layer, so a sample of each tells two models apart in no time."""
    digest = hashlib.sha256(repr(settings).encode())
    for weight in model.parameters():
        flat = weight.detach().flatten()
        digest.update(flat[:: max(1, len(flat) // _SAMPLED_WEIGHTS)].float().cpu().numpy().tobytes())
    return digest.hexdigest()[:32]


def cache_vectors(model: ReplyModel, sessions: Sequence[Sequence[Hashable]], shelf: Shelf) -> None:
    """Bring each session's pieces into the model's cache: from the shelf, or by encoding and shelving them."""
    cache = model.past_vectors
    missing = [number for number, pieces in enumerate(sessions) if not all(piece in cache for piece in pieces)]
    kept = shelf.take(missing)
    for number in missing:
        pieces = list(dict.fromkeys(sessions[number]))
        if encoding := kept.get(number, Note()).encoding:
            vectors = torch.frombuffer(bytearray(encoding), dtype=torch.float32).view(len(pieces), -1)
        else:
            vectors = model.encode_past(pieces).float()
            shelf.put(number, Note(encoding=vectors.cpu().numpy().tobytes()))
        cache.add(pieces, vectors.to(model.device))
