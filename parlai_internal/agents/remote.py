"""A decoder-only model whose prompts are made here, and whose replies a server such as vLLM writes."""

from concurrent.futures import ThreadPoolExecutor
from typing import Any

from parlai_internal.errors import UserError
from parlai_internal.llm.served import ServedLlm
from parlai_internal.models.composed import ComposedModel
from parlai_internal.nn.network import Encoded
from parlai_internal.nn.search import Hypothesis, SearchSettings
from parlai_internal.zoo.shapes import CausalShape

_RETRIES, _TIMEOUT = 2, 120


def write_at(model: ComposedModel, endpoint: str, name: str | None) -> None:
    """Prompts go as tokens, so no template or tokenizer of the server's comes between."""
    framing, search = model.layout.framing, model.search
    if not isinstance(framing.shape, CausalShape) or model.network.new_layers() or model.layout.session_end():
        raise UserError("--endpoint needs a decoder-only model with no layers of its own that does not end sessions.")
    blocks = search.block_ngram > 0 or search.context_block_ngram > 0 or search.blocked_phrases
    if search.method not in ("greedy", "nucleus", "topk") or search.beam_size > 1 or search.min_length > 1 or blocks:
        cure = " Give --beam-block-ngram -1." * (search.block_ngram > 0)
        raise UserError(f"--endpoint decodes by greedy, nucleus or topk, and takes no --beam options.{cure}")
    if model.precision.asked != "auto":
        raise UserError("--precision does not apply with --endpoint. The server chooses.")
    if not name:
        raise UserError("--endpoint needs --llm, the server's name for the exported model.")
    server = ServedLlm(name, endpoint, _RETRIES, _TIMEOUT)

    def write(encoded: Encoded, settings: SearchSettings) -> list[list[Hypothesis]]:
        def one(row: int) -> list[Hypothesis]:
            text = ""
            for text in server.continuation(encoded.prompts[row].context, _fields(settings)):
                if settings.on_tokens:
                    settings.on_tokens(row, list(framing.encode(text)))
            return [Hypothesis(list(framing.encode(text)), 0.0)]

        with ThreadPoolExecutor(len(encoded.prompts)) as threads:
            return list(threads.map(one, range(len(encoded.prompts))))

    model.own_writer = write


def _fields(settings: SearchSettings) -> dict[str, Any]:
    """All are given, since each server has defaults of its own."""
    return {
        # The search keeps its last step for the end token.
        "max_tokens": settings.max_length - 1,
        "temperature": 0 if settings.method == "greedy" else settings.temperature,
        "top_p": settings.topp if settings.method == "nucleus" else 1,
        "top_k": settings.topk if settings.method == "topk" else -1,
        "min_p": 0,
    }
