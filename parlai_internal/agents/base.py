"""The agent that all our models share: a function from a `DialogueState` to a reply."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Sequence
from contextlib import AbstractContextManager
from dataclasses import replace
from importlib.util import find_spec
from typing import Any

import torch
from parlai.core.message import Message
from parlai.core.metrics import AverageMetric
from parlai.core.opt import Opt
from parlai.core.params import ParlaiParser
from parlai.core.torch_agent import Batch, Output
from parlai.core.torch_generator_agent import PPLMetric
from torch import Tensor

from parlai_internal.agents.decoding import search_settings
from parlai_internal.agents.framing import Framing
from parlai_internal.agents.history import StateHistory
from parlai_internal.agents.notes import cache_vectors, fingerprint
from parlai_internal.agents.persistence import BackboneAgent
from parlai_internal.agents.precision import chosen_precision, computing_in
from parlai_internal.console import say_once
from parlai_internal.conversations import DialogueState, Reply, Session
from parlai_internal.conversations.notes import Shelf
from parlai_internal.errors import UserError
from parlai_internal.nn.generator import Encoded, Generator, Prompt, ReplyModel, Scores, Tokens
from parlai_internal.nn.search import Hypothesis, SearchSettings
from parlai_internal.zoo.backbones import DEFAULT_BACKBONE

_SHORTEST_INPUT = 8
_REFUSED = {
    "fp16": "use --precision bf16",
    "force_fp16_tokens": "the vocabulary is the backbone's",
    "special_tok_lst": "the vocabulary is the backbone's",
    "dynamic_batching": "these models never compute on padding, and it would undo --group-size",
    "model_parallel": "use multiprocessing_train with --ddp-backend zero3",
    "rank_candidates": "these models only generate",
    "num_workers": "every worker would deal the same examples",
}


class MultiSessionAgent(BackboneAgent, ABC):
    writes_summaries = False
    default_text_truncate = 256
    label_truncate: int

    @classmethod
    def add_cmdline_args(cls, parser: ParlaiParser, partial_opt: Opt | None = None) -> ParlaiParser:
        super().add_cmdline_args(parser, partial_opt)
        add = parser.add_argument_group("Multi-session models").add_argument
        add("--backbone", default=DEFAULT_BACKBONE, help="Starting weights: a name, file, folder or zoo: path")
        add(
            "--precision",
            choices=("auto", "fp32", "bf16", "int8"),
            default="auto",
            help="auto: train in bf16 and chat in int8 where the hardware has them; score in fp32",
        )
        add("--checkpoint-activations", type="bool", default=False, help="Train in less memory, a third slower")
        add("--dropout", type=float, default=0.1, help="Dropout on embeddings and each layer's output")
        add("--attention-dropout", type=float, default=0.0, help="Dropout on attention weights")
        add("--relu-dropout", type=float, default=0.0, help="Dropout inside feed-forward layers")
        add(
            "--new-layers-lr-scale",
            type=float,
            default=10.0,
            help="Learning rate factor for untrained layers",
        )
        add(
            "--opening-weight",
            type=float,
            default=1.0,
            help="How much a later session's first turn, which leans most on the past, counts in the training loss",
        )
        parser.set_defaults(optimizer="adamw", learningrate=5e-5, gradient_clip=1.0, validation_metric="ppl")
        return parser

    def __init__(self, opt: Opt, shared: dict[str, Any] | None = None) -> None:
        if not shared:
            _check_options(opt)
        super().__init__(opt, shared)
        positions = self.shape["n_positions"]
        asked = self.text_truncate or min(self.default_text_truncate, positions)
        if asked > positions:
            say_once(f"This backbone reads at most {positions} tokens, so input is cut there, not at {asked}.")
        if asked < _SHORTEST_INPUT:
            raise UserError(f"--text-truncate {asked}: must be at least {_SHORTEST_INPUT}.")
        self.framing = Framing(self.dict.codec, self.shape, min(asked, positions))
        self._longest_reply = positions - len(self.shape["decoder_start"]) + 1
        self.label_truncate = min(self.label_truncate or 128, self._longest_reply)
        self.search = search_settings(self.opt, self.label_truncate, self.beam_block_list)

    @abstractmethod
    def prompts(self, states: Sequence[DialogueState]) -> list[Prompt]:
        """What the model is to read of each state."""

    def model_shape(self) -> dict[str, Any]:
        if "t5" in self.shape:
            raise UserError(f"--backbone {self.opt['backbone']}: T5 serves only -m rebot_summarizer.")
        return self.shape | {key: self.opt[key] for key in ("dropout", "attention_dropout", "relu_dropout")}

    def build_model(self) -> ReplyModel:
        return Generator(self.model_shape(), self.dict)

    def build_history(self) -> StateHistory:
        return StateHistory()

    def vectorize(self, observation: Message, history: StateHistory, **_: Any) -> Message:
        if observation.get("wants_summary", self.writes_summaries) != self.writes_summaries:
            wanted = "a :summary task" if self.writes_summaries else "a task of replies, not summaries"
            raise UserError(f"-m {self.name} needs {wanted}.")
        observation.force_set("state", history.state)
        return observation

    def batchify(self, obs_batch: list[Message], sort: bool = False) -> Batch:
        rows = [row for row, message in enumerate(obs_batch) if self.is_valid(message)]
        messages = [obs_batch[row] for row in rows]
        is_training = any("labels" in message for message in messages)
        labels = [message.get("labels") or message.get("eval_labels") for message in messages]
        # Only training cuts a target, so that perplexity covers the same words for every model.
        limit = self.label_truncate if is_training else self._longest_reply
        targets = None
        if all(labels):
            texts = (options[0] if len(options) == 1 else self.random.choice(options) for options in labels)
            targets = [
                (*self.dict.codec.encode(self.target_text(text, message)), self.END_IDX)[:limit]
                for text, message in zip(texts, messages, strict=True)
            ]
        return Batch(
            batchsize=len(rows),
            is_training=is_training,
            valid_indices=torch.tensor(rows),
            prompts=self.prompts([message["state"] for message in messages]),
            states=[message["state"] for message in messages],
            targets=targets,
        )

    def target_text(self, label: str, message: Message) -> str:
        return label

    def _precision(self, *, training: bool) -> AbstractContextManager[Any]:
        return computing_in(chosen_precision(self.opt, self.model.device, training=training), self.model)

    def compute_loss(self, batch: Batch, return_output: bool = False) -> Tensor:
        with self._precision(training=True):
            scores = self.parallel.forward(batch.prompts, batch.targets)
        weights = [self.opt["opening_weight"] if state.past and not state.turns else 1 for state in batch.states]
        tokens = sum(weight * len(target) for weight, target in zip(weights, batch.targets, strict=True))
        loss = self.mean_loss((scores.loss * scores.loss.new_tensor(weights)).sum(), tokens)
        self._record(scores, batch.targets)
        return loss

    def _record(self, scores: Scores, targets: list[Tokens]) -> None:
        losses, lengths = scores.loss.tolist(), [len(target) for target in targets]
        self.record_local_metric("loss", AverageMetric.many(losses, lengths))
        self.record_local_metric("ppl", PPLMetric.many(losses, lengths))
        if scores.correct is not None:
            self.record_local_metric("token_acc", AverageMetric.many(scores.correct.tolist(), lengths))

    @torch.no_grad()
    def eval_step(self, batch: Batch) -> Output | None:
        if not batch.batchsize:
            return None
        self.model.eval()
        with self._precision(training=False):
            encoded = self.model.encode(batch.prompts)
            if batch.targets:
                self._record(self.model.score(encoded, batch.targets), batch.targets)
            if self.skip_generation:
                return None
            # Where no target is the end of a session, ending one would only be a wasted answer.
            may_end = self.opt.get("end_targets") == "always"
            found = self.model.generate(encoded, batch.prompts, self._settings(may_end=may_end))
        replies = self._replies(batch.states, encoded, found)
        if self.compute_tokenized_bleu and batch.targets:
            batch.label_vec, _ = self._pad_tensor([torch.tensor(target) for target in batch.targets])
            self._compute_fairseq_bleu(batch, [torch.tensor([*best.tokens, self.END_IDX]) for best, *_ in found])
        return Output(
            [reply.text for reply in replies],
            beam_texts=[[(self.dict.vec2txt(tokens), score) for tokens, score in beams] for beams in found],
            retrieved=[reply.retrieved for reply in replies] if any(r.retrieved for r in replies) else None,
        )

    @torch.no_grad()
    def reply(
        self,
        states: Sequence[DialogueState],
        *,
        may_end: bool = True,
        on_text: Callable[[int, str], None] | None = None,
    ) -> list[Reply]:
        """The next turn in each state. A model that ends sessions is kept from it unless `may_end`.

        `on_text` is told a state's number and the whole words of its reply so far.
        """
        prompts, settings = self.prompts(states), self._settings(may_end=may_end)
        if on_text:
            settings = replace(settings, on_tokens=lambda row, tokens: on_text(row, self._settled_text(tokens)))
        self.model.eval()
        with self._precision(training=False):
            encoded = self.model.encode(prompts)
            found = self.model.generate(encoded, prompts, settings)
        return self._replies(states, encoded, found)

    def _settled_text(self, tokens: list[int]) -> str:
        """The last word may go on in the next token, and may even end in half a character."""
        return self.dict.vec2txt(tokens).rpartition(" ")[0]

    def _settings(self, *, may_end: bool) -> SearchSettings:
        return self.search

    def _replies(self, states: Sequence[DialogueState], encoded: Encoded, found: list[list[Hypothesis]]) -> list[Reply]:
        return [Reply(self.dict.vec2txt(best.tokens)) for best, *_ in found]

    def summarize(self, state: DialogueState) -> str | None:
        """The current session's summary, from a model that keeps its past as summaries."""
        return None

    def past_pieces(self, session: Session, speaker: str) -> Sequence[Hashable]:
        """What of a finished session the model turns into vectors, whatever is said later."""
        return ()

    @torch.no_grad()
    def read_past(self, state: DialogueState, shelf: Shelf) -> None:
        """Get ready to reply in `state`, using and adding to the notes on `shelf`."""
        self.model.eval()
        with self._precision(training=False):
            cache_vectors(self.model, [self.past_pieces(session, state.speaker) for session in state.past], shelf)

    def fingerprint(self) -> str:
        """Equal only for models whose notes are interchangeable."""
        cuts = (self.framing.room, self.label_truncate, self.opt.get("retrieve_by"), self.opt.get("passage_truncate"))
        return fingerprint(self.model, self.name, chosen_precision(self.opt, self.model.device, training=False), cuts)

    def forget_text(self) -> None:
        """Drop every cache that holds, or was made from, what someone said."""
        self.dict.codec.encode.cache_clear()
        self.model.past_vectors.clear()


def _check_options(opt: Opt) -> None:
    for key, reason in _REFUSED.items():
        if opt.get(key):
            raise UserError(f"--{key.replace('_', '-')} does not apply here: {reason}.")
    for key in ("temperature", "opening_weight"):
        if not opt.get(key, 1) > 0:
            raise UserError(f"--{key.replace('_', '-')} {opt[key]}: must be above 0.")
    if opt.get("compute_tokenized_bleu") and not find_spec("fairseq"):
        raise UserError(
            "--compute-tokenized-bleu needs fairseq: install conda-forge's fairseq 0.12.3 on Python 3.10 "
            "(see docs/backbones.md)."
        )
