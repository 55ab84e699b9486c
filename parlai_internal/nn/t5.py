"""Hugging Face's T5 as a network."""

from collections.abc import Sequence
from typing import Any

from parlai_internal.errors import UserError
from parlai_internal.nn.generator import EncoderStates
from parlai_internal.nn.network import Network, Prompt, Scores, scores_of
from parlai_internal.nn.packing import pack
from parlai_internal.nn.search import Hypothesis, SearchSettings
from parlai_internal.zoo.hub import quiet_transformers
from parlai_internal.zoo.shapes import T5Shape
from parlai_internal.zoo.tokenizers import Tokens


class T5(Network):
    def __init__(self, shape: T5Shape, dropout: float) -> None:
        super().__init__()
        transformers, config = quiet_transformers(), shape.config | {"dropout_rate": dropout}
        self.t5 = transformers.T5ForConditionalGeneration(transformers.T5Config.from_dict(config))
        self._pad, self._end = shape.config["pad_token_id"], shape.config["eos_token_id"]

    def checkpoint_activations(self) -> None:
        self.t5.gradient_checkpointing_enable({"use_reentrant": False})

    def encode(self, prompts: Sequence[Prompt]) -> EncoderStates:
        tokens, packing = pack([prompt.context for prompt in prompts], self.device)
        states = self.t5.encoder(input_ids=packing.pad(tokens), attention_mask=packing.mask.long())
        return EncoderStates(prompts, packing.unpad(states.last_hidden_state), packing)

    def _source(self, encoded: EncoderStates) -> dict[str, Any]:
        from transformers.modeling_outputs import BaseModelOutput

        states = BaseModelOutput(last_hidden_state=encoded.packing.pad(encoded.states))
        return {"encoder_outputs": states, "attention_mask": encoded.packing.mask.long()}

    def score(self, encoded: EncoderStates, replies: Sequence[Tokens]) -> Scores:
        inputs, packing = pack([(self._pad, *reply[:-1]) for reply in replies], self.device)
        tokens, _ = pack(replies, self.device)
        output = self.t5(**self._source(encoded), decoder_input_ids=packing.pad(inputs), use_cache=False)
        log_probs = packing.unpad(output.logits).float().log_softmax(1)
        return scores_of(log_probs, tokens, packing, count_correct=not self.training)

    def generate(self, encoded: EncoderStates, settings: SearchSettings) -> list[list[Hypothesis]]:
        from transformers import GenerationConfig

        if settings.method not in ("greedy", "beam") or settings.context_block_ngram > 0 or settings.blocked_phrases:
            raise UserError("T5 decodes with --inference greedy or beam, and blocks only by --beam-block-ngram.")
        beams = {"num_beams": settings.beam_size, "length_penalty": settings.length_penalty}
        config = GenerationConfig(
            **(beams | {"early_stopping": settings.early_stopping} if settings.beam_size > 1 else {}),
            max_new_tokens=settings.max_length,
            min_new_tokens=settings.min_length,
            no_repeat_ngram_size=max(settings.block_ngram, 0),
            decoder_start_token_id=self._pad,
            pad_token_id=self._pad,
            eos_token_id=self._end,
        )
        written = self.t5.generate(**self._source(encoded), generation_config=config).tolist()
        return [[Hypothesis([t for t in tokens if t not in (self._pad, self._end)], 0.0)] for tokens in written]
