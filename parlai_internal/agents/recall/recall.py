"""`-m recall`: reads the passages of the past that bear on the context, and points at the conversation's words."""

from collections.abc import Sequence
from functools import cached_property

from parlai.core.message import Message
from parlai.core.opt import Opt
from parlai.core.params import ParlaiParser

from parlai_internal.agents.base import MultiSessionAgent
from parlai_internal.agents.options import add_retriever_flag, require_at_least
from parlai_internal.agents.recall.layout import Recalled, WithCues
from parlai_internal.agents.recall.past import Index
from parlai_internal.agents.recall.pointer import Pointer
from parlai_internal.agents.recall.ranking import SessionRanking, TurnRanking
from parlai_internal.compat.options import saved_options
from parlai_internal.conversations import Turn
from parlai_internal.errors import UserError
from parlai_internal.models.chat import Chat, DatedChat
from parlai_internal.models.layout import Layout
from parlai_internal.models.words import Words
from parlai_internal.nn.network import Head, Prompt
from parlai_internal.retrieval import RETRIEVERS, Retriever
from parlai_internal.retrieval.recollection import TOKENS_FOUND, Recollection
from parlai_internal.retrieval.search import Search


class RecallAgent(MultiSessionAgent):
    name = "recall"
    by_backbone = MultiSessionAgent.by_backbone | {"past_tokens": (96, 2048), "pointer": (True, False)}
    default_text_truncate = (256, 768)

    @classmethod
    def add_cmdline_args(cls, parser: ParlaiParser, partial_opt: Opt | None = None) -> ParlaiParser:
        super().add_cmdline_args(parser, partial_opt)
        add = parser.add_argument_group("Recall").add_argument
        add("--past-tokens", type=int, help="Room for passages of the past. Default: 96, or 2048 if decoder-only")
        add("--pointer", type="bool", help="Favour the conversation's own words. Default: true unless decoder-only")
        add("--ranking", choices=("search", "words"), help="words: that of models saved before there was a search")
        add_retriever_flag(add)
        parser.set_defaults(new_layers_lr_scale=200.0)
        return parser

    def settle_options(self, opt: Opt) -> None:
        super().settle_options(opt)
        require_at_least(opt, past_tokens=0)
        if opt["ranking"] is None:
            started = saved_options(opt.get("init_model"))
            is_earlier = self._saved or ("past_tokens" in started and "ranking" not in started)
            opt["ranking"] = "words" if is_earlier else "search"
        # A resumed run passes every saved option as if typed. In a chat, this one also says how the memory is searched.
        is_typed = opt["retriever"] != RETRIEVERS[0] if "train" in opt["datatype"] else "retriever" in opt["override"]
        if opt["ranking"] == "words" and is_typed and not opt.get("interactive_mode"):
            raise UserError("--retriever does not apply to a model with --ranking words.")

    def build_head(self, width: int, vocabulary: int) -> Head | None:
        return Pointer(width, vocabulary) if self.opt["pointer"] else None

    @cached_property
    def _index(self) -> Index:
        return Index(self.framing, Words(self.dict.codec, self.shape.vocabulary_size))

    @cached_property
    def _text_layout(self) -> Chat | Recalled:
        chat = DatedChat if self.opt["ranking"] == "search" else Chat
        return (chat if self.is_decoder_only else Recalled)(self.framing, self.opt["past_tokens"])

    def _cost(self, text: str) -> int:
        ((tag, said),) = self.framing.turns([Turn("", text)], "")
        return len(tag) + len(said) + len(self.framing.delimiter)

    def build_retriever(self) -> Retriever:
        if self.opt["ranking"] == "search":
            search, room = Search(self.opt["retriever"], str(self.model.device)), self._text_layout.past_room
            return Recollection(search, self._cost, room, TOKENS_FOUND, steady=self.is_decoder_only)
        ranking = SessionRanking if self.is_decoder_only else TurnRanking
        return ranking(self._index, self._text_layout.past_room, self._text_layout.longest_joint)

    def build_layout(self) -> Layout:
        return WithCues(self._text_layout, self._index) if self.opt["pointer"] else self._text_layout

    def _prompts_for(self, messages: Sequence[Message]) -> list[Prompt]:
        """An exercise brings the passages on which its target rests, as a decoder-only model's search finds them."""
        if not self.is_decoder_only or self.opt["ranking"] != "search" or self.core.own_prompts:
            return super()._prompts_for(messages)
        searched = iter(self.core.prompts([one["state"] for one in messages if "passages" not in one]))
        return [
            self.core.laid_out(one["state"], one["passages"]) if "passages" in one else next(searched)
            for one in messages
        ]
