"""An instruction-tuned `transformers` model on this machine."""

from collections.abc import Sequence
from itertools import groupby

import torch

from parlai_internal.errors import UserError
from parlai_internal.llm.pretrained import load_pretrained, quickly
from parlai_internal.llm.thinking import CLOSING, OPENING, without_thoughts
from parlai_internal.llm.values import Completion, Messages, Outcome, Request
from parlai_internal.nn.devices import choose_device


class LocalLlm:
    batches = True

    def __init__(self, name: str, *, no_cuda: bool, gpu: int) -> None:
        self.name = name
        self._model, self._tokenizer = load_pretrained(
            "AutoModelForCausalLM", name, "--llm", choose_device(no_cuda, gpu)
        )
        if not self._tokenizer.chat_template:
            raise UserError(f"--llm {name} has no chat template. Choose an instruction-tuned model.")
        ends = self._model.generation_config.eos_token_id
        self._ends = [self._tokenizer.eos_token_id, *(ends if isinstance(ends, list) else filter(None, [ends]))]
        added = self._tokenizer.added_tokens_decoder.items()
        self._unwritten = {n for n, token in added if token.special and token.content not in (OPENING, CLOSING)}
        self._positions = getattr(self._model.config, "max_position_embeddings", None) or 10**9

    def _encode(self, text: str) -> list[int]:
        return self._tokenizer.encode(text, add_special_tokens=False)

    def _plain(self, text: str) -> str:
        """So that no one's words can spell the tokens that end a turn or begin the system's."""
        for token in self._tokenizer.added_tokens_decoder.values():
            if token.special:
                text = text.replace(token.content, f"{token.content[0]} {token.content[1:]}")
        return text

    def _prompt(self, messages: Messages, room: int) -> list[int]:
        plain = [message | {"content": self._plain(message["content"])} for message in messages]
        text = self._tokenizer.apply_chat_template(
            plain, add_generation_prompt=True, tokenize=False, enable_thinking=False
        )
        tokens = self._encode(text)
        if len(tokens) + room > self._positions:
            raise UserError(f"{self.name} reads {self._positions:,} tokens, and this needs {len(tokens) + room:,}.")
        return tokens

    def count(self, text: str) -> int:
        return len(self._encode(text))

    def complete(self, requests: Sequence[Request]) -> list[Completion]:
        alike = groupby(requests, lambda request: (request.max_tokens, request.temperature))
        with quickly(self._model):
            return [completion for _, batch in alike for completion in self._generate(list(batch))]

    @torch.no_grad()
    def _generate(self, requests: list[Request]) -> list[Completion]:
        _, most, temperature, seed = requests[0]
        prompts, device = [self._prompt(request.messages, most) for request in requests], self._model.device
        width = max(map(len, prompts))
        sampling = (
            {"do_sample": True, "temperature": temperature, "top_p": 0.9} if temperature else {"do_sample": False}
        )
        torch.manual_seed(seed)
        written = self._model.generate(
            torch.tensor([[self._ends[0]] * (width - len(one)) + one for one in prompts], device=device),
            attention_mask=torch.tensor([[0] * (width - len(one)) + [1] * len(one) for one in prompts], device=device),
            max_new_tokens=most,
            eos_token_id=self._ends,
            pad_token_id=self._ends[0],
            **sampling,
        )
        completions = []
        for prompt, tokens in zip(prompts, written[:, width:].tolist(), strict=True):
            end = next((place for place, token in enumerate(tokens) if token in self._ends), None)
            whole = self._tokenizer.decode([token for token in tokens[:end] if token not in self._unwritten])
            # A template may open the thoughts itself.
            if self._tokenizer.decode(prompt[-8:]).rstrip().endswith(OPENING):
                whole = OPENING + whole
            text, spent = without_thoughts(whole), len(prompt) + (len(tokens) if end is None else end + 1)
            outcome: Outcome = "truncated" if end is None else "ok" if text else "empty"
            completions.append(Completion(text, outcome, spent, has_thought=text != whole.strip()))
        return completions

    @torch.no_grad()
    def loss(self, messages: Messages, reply: str) -> tuple[float, int]:
        target = [*self._encode(self._plain(reply)), self._ends[0]]
        tokens = torch.tensor([self._prompt(messages, len(target)) + target], device=self._model.device)
        logits = self._model(tokens[:, :-1], use_cache=False).logits[0, -len(target) :].float()
        return float(torch.nn.functional.cross_entropy(logits, tokens[0, -len(target) :], reduction="sum")), len(target)
