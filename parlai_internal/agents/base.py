"""The agent that puts a model together from flags, and adapts it to ParlAI's training and commands."""

from collections.abc import Iterator, Sequence
from importlib.util import find_spec
from typing import Any, ClassVar

import torch
from parlai.core.message import Message
from parlai.core.metrics import AverageMetric
from parlai.core.opt import Opt
from parlai.core.params import ParlaiParser
from parlai.core.torch_agent import Batch, Output
from parlai.core.torch_generator_agent import PPLMetric
from torch import Tensor

from parlai_internal.agents.decoding import search_settings
from parlai_internal.agents.history import StateHistory
from parlai_internal.agents.options import defaults_of, flag, require_at_least, with_defaults
from parlai_internal.agents.persistence import BackboneAgent
from parlai_internal.agents.stock_flags import EVERYDAY, REFUSED, refuse_flags
from parlai_internal.agents.training_run import run_training
from parlai_internal.compat.help import shorten_help
from parlai_internal.conversations import DialogueState
from parlai_internal.conversations.model import Kind, Score, require_kind
from parlai_internal.errors import UserError
from parlai_internal.models.chat import plain_layout
from parlai_internal.models.composed import ComposedModel
from parlai_internal.models.framing import Framing
from parlai_internal.models.layout import Layout
from parlai_internal.models.precision import Precision
from parlai_internal.nn.causal import CausalLm
from parlai_internal.nn.devices import choose_device
from parlai_internal.nn.generator import Generator
from parlai_internal.nn.lora import add_adapters
from parlai_internal.nn.network import Head, Network, Prompt
from parlai_internal.nn.t5 import T5
from parlai_internal.nn.transformer import Dropouts
from parlai_internal.retrieval import Retriever
from parlai_internal.zoo.backbones import DEFAULT_BACKBONE
from parlai_internal.zoo.shapes import CausalShape, Shape, T5Shape, TransformerShape

_LABEL_TRUNCATE = 128


class MultiSessionAgent(BackboneAgent):
    """`self.core` is the model, and `self.model`, as ParlAI has it, that model's network."""

    kind = Kind.REPLIES
    backbones: ClassVar[tuple[type[Shape], ...]] = (TransformerShape, CausalShape)
    # For flags that default to None: with an encoder-decoder, and with a decoder-only backbone.
    by_backbone: ClassVar[dict[str, tuple[Any, Any]]] = {"dropout": (0.1, 0.0)}
    default_text_truncate = (256, 2048)
    label_truncate: int

    run_training = staticmethod(run_training)

    @classmethod
    def add_cmdline_args(cls, parser: ParlaiParser, partial_opt: Opt | None = None) -> ParlaiParser:
        super().add_cmdline_args(parser, partial_opt)
        add = parser.add_argument_group("Multi-session models").add_argument
        add("--backbone", default=DEFAULT_BACKBONE, help="Starting weights: a name, file, folder or zoo: path")
        add("--lora-rank", type=int, default=0, help="Train and save only an adapter of this rank. 0: all weights")
        add("--summaries", choices=cls.summary_sources(), default="gold", help="none: ignore the corpus's summaries")
        add(
            "--precision",
            choices=("auto", "fp32", "bf16", "int8"),
            default="auto",
            help="auto: train in bf16 and chat in int8 where the hardware and the backbone allow; score in fp32",
        )
        add("--checkpoint-activations", type="bool", default=False, help="Train in less memory, a third slower")
        add("--dropout", type=float, help="Dropout on each layer's output. Default: 0.1, or 0 if decoder-only")
        add("--attention-dropout", type=float, default=0.0, help="Dropout on attention weights")
        add("--relu-dropout", type=float, default=0.0, help="Dropout inside feed-forward layers")
        add("--new-layers-lr-scale", type=float, default=10.0, help="Learning rate factor for untrained layers")
        add(
            "--opening-weight",
            type=float,
            default=1.0,
            help="How much a later session's first turn, which leans most on the past, counts in the training loss",
        )
        parser.set_defaults(optimizer="adamw", learningrate=5e-5, gradient_clip=1.0, validation_metric="ppl")
        shorten_help(parser, EVERYDAY, REFUSED)
        return parser

    @classmethod
    def summary_sources(cls) -> tuple[str, ...]:
        return ("gold", "none")

    @classmethod
    def model_options(cls) -> set[str]:
        own = defaults_of(cls).keys() - defaults_of(MultiSessionAgent).keys()
        return own | {"summaries", "truncate", "text_truncate", "label_truncate"}

    def __init__(self, opt: Opt, shared: dict[str, Any] | None = None) -> None:
        if not shared:
            opt = with_defaults(opt, type(self))
            _check_options(opt)
        super().__init__(opt, shared)
        self.core: ComposedModel = shared["core"] if shared else self._compose()
        self.framing, self.label_truncate = self.core.layout.framing, self.core.search.max_length

    def share(self) -> dict[str, Any]:
        return super().share() | {"core": self.core}

    @property
    def is_decoder_only(self) -> bool:
        return isinstance(self.shape, CausalShape)

    def settle_options(self, opt: Opt) -> None:
        if not isinstance(self.shape, self.backbones):
            wanted = " or ".join(shape.described for shape in self.backbones)
            raise UserError(f"{self._source} is {self.shape.described}, and -m {self.title()} needs {wanted}.")
        opt.update({key: pair[self.is_decoder_only] for key, pair in self.by_backbone.items() if opt[key] is None})

    def _precision(self) -> Precision:
        is_training_run = "training_precision" in self.opt.get("override", {})
        return Precision(self.opt["precision"], bool(self.opt.get("interactive_mode")), is_training_run)

    def _compose(self) -> ComposedModel:
        opt = self.opt
        longest_reply = self.shape.reply_limit(self.label_truncate or _LABEL_TRUNCATE)
        default = self.default_text_truncate[self.is_decoder_only]
        self.framing = Framing.within(self.dict.codec, self.shape, self.text_truncate, default, longest_reply)
        return ComposedModel(
            name=self.title(),
            kind=self.kind,
            retriever=self.build_retriever(),
            layout=self.build_layout(),
            network=self.model,
            search=search_settings(opt, longest_reply, self.beam_block_list),
            precision=self._precision(),
            reads_summaries=opt["summaries"] == "gold",
            own_prompts=None if type(self).prompts is MultiSessionAgent.prompts else self.prompts,
        )

    def build_retriever(self) -> Retriever:
        return Retriever()

    def build_layout(self) -> Layout:
        return plain_layout(self.framing)

    def prompts(self, states: Sequence[DialogueState]) -> list[Prompt]:
        """What the model is to read of each state."""
        return self.core.lay_out(states)

    def build_head(self, width: int, vocabulary: int) -> Head | None:
        return None

    def build_network(self, dropouts: Dropouts) -> Network:
        if isinstance(self.shape, CausalShape):
            for_int8 = self._precision().may_be_int8 and not self.use_cuda and "train" not in self.opt["datatype"]
            return CausalLm(self.shape, self.backbone.weights, dropouts, for_int8=for_int8)
        if isinstance(self.shape, T5Shape):
            return T5(self.shape, dropouts.dropout)
        return Generator(self.shape, self.dict.codec, dropouts)

    def build_model(self) -> Network:
        network = self.build_network(Dropouts(*(self.opt[key] for key in Dropouts._fields)))
        shape = self.shape
        if not isinstance(shape, T5Shape) and (head := self.build_head(shape.embedding_size, shape.vocabulary_size)):
            network.add_module(head.name, head)
        if self.opt["lora_rank"]:
            add_adapters(network, self.opt["lora_rank"], network.new_layers())
        return network

    def build_history(self) -> StateHistory:
        return StateHistory()

    def vectorize(self, observation: Message, history: StateHistory, **_: Any) -> Message:
        require_kind(self.core, observation.get("kind", self.kind))
        observation.force_set("state", history.state)
        return observation

    def batchify(self, obs_batch: list[Message], sort: bool = False) -> Batch:
        rows = [row for row, message in enumerate(obs_batch) if self.is_valid(message)]
        messages = [obs_batch[row] for row in rows]
        is_training = any("labels" in message for message in messages)
        labels = [message.get("labels") or message.get("eval_labels") for message in messages]
        targets = None
        if all(labels):
            texts = (options[0] if len(options) == 1 else self.random.choice(options) for options in labels)
            targets = [
                self.core.target(text, ends_session=message.get("ends_session", False))
                for text, message in zip(texts, messages, strict=True)
            ]
        return Batch(
            batchsize=len(rows),
            is_training=is_training,
            valid_indices=torch.tensor(rows),
            prompts=self._prompts_for(messages),
            targets=[target[: self.label_truncate] for target in targets] if targets and is_training else targets,
            weights=[self.opt["opening_weight"] if _is_later_opening(message) else 1 for message in messages],
            rows=range(len(rows)),
            losses={},
        )

    def _prompts_for(self, messages: Sequence[Message]) -> list[Prompt]:
        if any("passages" in message for message in messages):
            raise UserError("Exercises train only -m recall, with a decoder-only backbone and --ranking search.")
        return self.core.prompts([message["state"] for message in messages])

    def passes(self, batch: Batch) -> Iterator[Batch]:
        for rows in self.model.passes(batch.prompts, batch.targets):
            yield Batch(**{**batch, "rows": rows})

    def compute_loss(self, batch: Batch, return_output: bool = False) -> Tensor:
        """The part of the batch's loss that falls to its `rows`."""
        prompts, targets, weights = (
            [batch[key][row] for row in batch.rows] for key in ("prompts", "targets", "weights")
        )
        with self.core.precision.in_use(self.model, training=True):
            losses = self.parallel.forward(prompts, targets).loss
        tokens = sum(weight * len(target) for weight, target in zip(batch.weights, batch.targets, strict=True))
        loss = self.mean_loss((losses * losses.new_tensor(weights)).sum(), tokens)
        batch.losses.update(zip(batch.rows, losses.tolist(), strict=True))
        if len(batch.losses) == batch.batchsize:
            self._record([Score(batch.losses[row], len(target)) for row, target in enumerate(batch.targets)])
        return loss

    def _record(self, scores: list[Score]) -> None:
        self.record_local_metric("loss", [AverageMetric(*score) for score in scores])
        self.record_local_metric("ppl", [PPLMetric(*score) for score in scores])

    def eval_step(self, batch: Batch) -> Output | None:
        if not batch.batchsize:
            return None
        # Where no target is the end of a session, ending one would only be a wasted answer.
        search = self.core.searching(may_end=self.opt.get("end_targets") == "always")
        scores, correct, replies, found = self.core.run(
            batch.prompts, batch.targets, None if self.skip_generation else search
        )
        if scores:
            self._record(scores)
            self.record_local_metric("token_acc", AverageMetric.many(correct, [score.tokens for score in scores]))
        if not replies:
            return None
        if self.compute_tokenized_bleu and batch.targets:
            batch.label_vec, _ = self._pad_tensor([torch.tensor(target) for target in batch.targets])
            self._compute_fairseq_bleu(batch, [torch.tensor([*best.tokens, self.END_IDX]) for best, *_ in found])
        return Output(
            [reply.text for reply in replies],
            beam_texts=[[(self.dict.vec2txt(tokens), score) for tokens, score in beams] for beams in found],
            retrieved=[reply.retrieved for reply in replies] if any(r.retrieved for r in replies) else None,
        )


def _is_later_opening(message: Message) -> bool:
    """Our tasks say which turn opens a session: the first by whoever supplies the targets."""
    return bool(message["state"].past) and message.get("is_opening", not message["state"].turns)


def _check_options(opt: Opt) -> None:
    refuse_flags(opt)
    choose_device(opt["no_cuda"], opt["gpu"])
    for key in ("temperature", "opening_weight"):
        if not opt[key] > 0:
            raise UserError(f"{flag(key, opt[key])}: must be above 0.")
    require_at_least(opt, lora_rank=0)
    if opt.get("compute_tokenized_bleu") and not find_spec("fairseq"):
        raise UserError(
            "--compute-tokenized-bleu needs fairseq: install conda-forge's fairseq 0.12.3 on Python 3.10 "
            "(see docs/backbones.md)."
        )
