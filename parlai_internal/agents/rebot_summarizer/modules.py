"""Hugging Face's T5 behind the interface of our own models."""

from collections.abc import Sequence
from typing import Any

import torch.nn.functional as F

from parlai_internal.errors import UserError
from parlai_internal.nn.generator import Encoded, Prompt, ReplyModel, Scores, Tokens
from parlai_internal.nn.packing import pack
from parlai_internal.nn.search import Hypothesis, SearchSettings


class T5Summarizer(ReplyModel):
    def __init__(self, config: dict[str, Any]) -> None:
        import transformers

        super().__init__()
        self.t5 = transformers.T5ForConditionalGeneration(transformers.T5Config.from_dict(config))
        self._pad, self._end = config["pad_token_id"], config["eos_token_id"]

    def checkpoint_activations(self) -> None:
        self.t5.gradient_checkpointing_enable({"use_reentrant": False})

    def encode(self, prompts: Sequence[Prompt]) -> Encoded:
        tokens, packing = pack([prompt.context for prompt in prompts], self.device)
        states = self.t5.encoder(input_ids=packing.pad(tokens), attention_mask=packing.mask.long())
        return Encoded(packing.unpad(states.last_hidden_state), packing)

    def _source(self, encoded: Encoded) -> dict[str, Any]:
        from transformers.modeling_outputs import BaseModelOutput

        states = BaseModelOutput(last_hidden_state=encoded.packing.pad(encoded.states))
        return {"encoder_outputs": states, "attention_mask": encoded.packing.mask.long()}

    def score(self, encoded: Encoded, replies: Sequence[Tokens]) -> Scores:
        inputs, packing = pack([(self._pad, *reply[:-1]) for reply in replies], self.device)
        tokens, _ = pack(replies, self.device)
        output = self.t5(**self._source(encoded), decoder_input_ids=packing.pad(inputs), use_cache=False)
        logits = packing.unpad(output.logits).float()
        loss = packing.sum(F.cross_entropy(logits, tokens, reduction="none"))
        return Scores(loss, None if self.training else packing.sum((logits.argmax(1) == tokens).long()))

    def generate(self, encoded: Encoded, prompts: Sequence[Prompt], settings: SearchSettings) -> list[list[Hypothesis]]:
        from transformers import GenerationConfig

        if settings.method not in ("greedy", "beam") or settings.context_block_ngram > 0 or settings.blocked_phrases:
            raise UserError("T5 decodes with --inference greedy or beam, and blocks only by --beam-block-ngram.")
        beams = {"num_beams": settings.beam_size, "length_penalty": settings.length_penalty}
        config = GenerationConfig(
            **(beams if settings.beam_size > 1 else {}),
            max_new_tokens=settings.max_length,
            min_new_tokens=settings.min_length,
            no_repeat_ngram_size=max(settings.block_ngram, 0),
            decoder_start_token_id=self._pad,
            pad_token_id=self._pad,
            eos_token_id=self._end,
        )
        written = self.t5.generate(**self._source(encoded), generation_config=config).tolist()
        return [[Hypothesis([t for t in tokens if t not in (self._pad, self._end)], 0.0)] for tokens in written]
