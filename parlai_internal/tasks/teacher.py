"""What all our teachers share: the task flags, the messages and the metrics."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from parlai.core.message import Message
from parlai.core.metrics import AverageMetric, InterDistinctMetric
from parlai.core.opt import Opt
from parlai.core.params import ParlaiParser
from parlai.core.teachers import FixedDialogTeacher
from parlai.core.torch_generator_agent import PPLMetric
from parlai.utils.distributed import get_rank, num_workers

from parlai_internal.compat.metrics import loss_and_tokens
from parlai_internal.console import say_once
from parlai_internal.conversations import Conversation
from parlai_internal.conversations.corpus import Corpus, dropped_notice
from parlai_internal.conversations.model import Kind
from parlai_internal.errors import UserError
from parlai_internal.metrics import VARIANTS, CorpusBleuMetric, bleu_counts, overlap_scores, word_count
from parlai_internal.tasks.dealing import Dealer
from parlai_internal.tasks.own_metrics import load_metrics
from parlai_internal.tasks.targets import PASTS, Example, Selection, Targets
from parlai_internal.tasks.validation import spread_sample

_END_TARGETS = ("never", "train", "always")
# By ParlAI, or by `compare` alone.
_COUNTED = ("exs", "loss", "accuracy", "token_acc", "memory-gain", "recall-accuracy", "recall-accuracy-hard")
# ParlAI's names for the metrics that it also has; ours for the rest.
EVAL_MODEL_NAMES = {
    "ppl": "ppl",
    "ppl-word": "ppl_word",
    "bleu-2": "bleu-2",
    "bleu-3": "bleu-3",
    "rouge-l": "rouge_L",
    "rouge-l-f1": "rouge_L_f1",
    "sacrebleu": "sacrebleu",
    "f1": "f1",
    "distinct-1": "interdistinct-1",
    "distinct-2": "interdistinct-2",
    "length": "reply_words",
}


class MultiSessionTeacher(FixedDialogTeacher):
    """Each example is an episode of its own, with its `DialogueState` under `state`."""

    kind = Kind.REPLIES

    @classmethod
    def add_cmdline_args(cls, parser: ParlaiParser, partial_opt: Opt | None = None) -> ParlaiParser:
        super().add_cmdline_args(parser, partial_opt)
        add = parser.add_argument_group("Multi-session tasks").add_argument
        add("--corpus", help="A file or folder to read instead of the download")
        add("--sessions", help="Which sessions supply targets, counted from 1, such as 2,3. Default: all")
        add("--speakers", help="Whose turns are targets: both, first, second or a name. Default: the bot's, else both")
        add("--openings-only", type="bool", default=False, help="Only each session's first target turn")
        add("--past", choices=PASTS, default="own", help="The true past, none, or another conversation's")
        add("--relationships", help="Only sessions with one of these, such as Neighbors,Classmates")
        add("--max-conversations", type=int, default=0, help="Only the first N that have targets. 0: all")
        add(
            "--end-targets",
            choices=_END_TARGETS,
            default="never",
            help="When sessions end in an [END] target",
        )
        add("--group-size", type=int, default=6, help="Training turns dealt together from one conversation")
        add("--extra-metrics", help="Functions of a reply and its target to report too, each as MODULE:FUNCTION")
        return parser

    def __init__(self, opt: Opt, shared: dict[str, Any] | None = None) -> None:
        super().__init__(opt, shared)
        if shared:
            self.targets, self.dealer = shared["targets"], shared["dealer"]
        else:
            if self.mutators:
                raise UserError("--mutators would change an example's text but not its state; leave it out.")
            selection, corpus = self._selection(), self.load_corpus(self.datatype.split(":")[0])
            if not opt.get("speakers") and (corpus.sessions["bot"] != corpus.sessions["both"]).any():
                selection = replace(selection, speakers="bot")
            self.targets = self.choose_targets(corpus, selection)
            self._check_targets()
            seed = opt.get("teacher_seed") or opt.get("seed") or 0
            group_size = self._number("group_size", 6, least=1)
            self.dealer = Dealer(self.targets, group_size, abs(int(seed)), opt.get("batchsize", 1))
        self.own_metrics = load_metrics(self._list("extra_metrics"), {*VARIANTS, *EVAL_MODEL_NAMES.values(), *_COUNTED})
        self._shuffled = self.training and "ordered" not in self.datatype
        # Each process takes its share of whatever is gone through in order; the dealer shares out the rest.
        self._numbers: Sequence[int] = shared["numbers"] if shared else self._in_order()
        self._share = self._numbers if self._shuffled else self._numbers[get_rank() :: num_workers()]
        self.reset()

    def _in_order(self) -> Sequence[int]:
        """Training asks for a `validation_sample`."""
        size = self.opt.get("validation_sample") or len(self.targets)
        return spread_sample(self.targets, size, self._number("group_size", 6, least=1))

    def conversations(self, split: str) -> Iterable[Conversation]:
        """Those of "train", "valid" or "test". A teacher defines either this or `load_corpus`."""
        raise UserError(f"{type(self).__name__} defines no conversations(self, split).")

    def load_corpus(self, split: str) -> Corpus:
        return Corpus.of(f"the {split} split of {self.opt['task']}", list(self.conversations(split)))

    def choose_targets(self, corpus: Corpus, selection: Selection) -> Targets:
        return Targets(corpus, selection)

    @property
    def corpus_path(self) -> Path | None:
        return Path(str(self.opt["corpus"])).expanduser() if self.opt.get("corpus") else None

    @property
    def index_folder(self) -> Path:
        return Path(self.opt["datapath"], "indexes")

    # Values inside a task string bypass the parser, so they are checked here.
    def _choice(self, key: str, choices: tuple[Any, ...]) -> Any:
        value = self.opt.get(key) or choices[0]
        if value not in choices:
            raise UserError(f"--{key.replace('_', '-')} {value}: choose from {', '.join(map(str, choices))}.")
        return value

    def _number(self, key: str, default: int, least: int) -> int:
        value = self.opt.get(key, default)
        if not isinstance(value, int) or value < least:
            raise UserError(f"--{key.replace('_', '-')} {value}: give a whole number from {least} up.")
        return value

    def _list(self, key: str) -> tuple[str, ...]:
        value = self.opt.get(key)
        return () if value in (None, "") else tuple(part.strip() for part in re.split("[,+]", str(value)))

    def _selection(self) -> Selection:
        sessions = self._list("sessions")
        if not all(re.fullmatch("[1-9][0-9]{0,8}", number) for number in sessions):
            raise UserError(f"--sessions {self.opt['sessions']}: give numbers from 1 up, such as 2,3.")
        ends = self._choice("end_targets", _END_TARGETS)
        return Selection(
            sessions=tuple(map(int, sessions)),
            speakers=str(self.opt.get("speakers") or "both"),
            relationships=self._list("relationships"),
            openings_only=self._choice("openings_only", (False, True)),
            session_ends=ends == "always" or (ends == "train" and self.training),
            kind=self.kind,
            max_conversations=self._number("max_conversations", 0, least=0),
            past=self._choice("past", PASTS),
        )

    def _check_targets(self) -> None:
        corpus, chosen = self.targets.corpus, self.targets.selection
        for notice in (*corpus.notices, *dropped_notice(corpus.source, corpus.dropped)):
            say_once(notice)
        if not len(corpus.sessions) and " share of " in corpus.source:
            raise UserError(
                f"No conversation falls in {corpus.source}: one file is split by user, and this one has too few. "
                "Add users, or give --corpus a folder with a train, a valid and a test file."
            )
        if not len(self.targets):
            given = [f"--{key} {self.opt[key]}" for key in ("sessions", "relationships") if self.opt.get(key)]
            if chosen.speakers != "both":
                given.append(f"--speakers {chosen.speakers}")
            wanted = "summaries" if self.kind is Kind.SUMMARIES else "targets"
            raise UserError(f"No {wanted} in {corpus.source}{' with ' if given else ''}{' '.join(given)}.")
        for session in sorted(set(chosen.sessions) - set(self.targets.per_session_number())):
            say_once(f"No targets in session {session} of {corpus.source}.")
        for name in chosen.relationships:
            if not len(Targets(corpus, Selection(relationships=(name,)))):
                say_once(f'No session of {corpus.source} has the relationship "{name}".')

    def share(self) -> dict[str, Any]:
        return super().share() | {"targets": self.targets, "dealer": self.dealer, "numbers": self._numbers}

    def num_examples(self) -> int:
        return len(self.targets)

    def num_episodes(self) -> int:
        return len(self._share)

    def next_episode_idx(self, num_eps: int | None = None, loop: bool | None = None) -> int:
        return self.dealer.deal() if self._shuffled else super().next_episode_idx(num_eps, loop)

    def get(self, episode_idx: int, entry_idx: int = 0) -> Message:
        return self._message(self.targets[self._share[episode_idx]])

    def _message(self, example: Example) -> Message:
        return Message(
            {
                "text": self.kind.text_of(example.state),
                "labels": [example.target],
                "episode_done": True,
                "state": example.state,
                "conversation_id": self.targets.corpus.read(example.conversation).id,
                "session": example.place.session + 1,
                "is_opening": example.place.is_opening,
                "ends_session": example.ends_session,
                "kind": self.kind.value,
            }
        )

    def custom_evaluation(self, teacher_action: Message, labels: list[str], model_response: Message) -> None:
        target, reply = labels[0], model_response.get("text")
        loss, tokens = loss_and_tokens(model_response)
        if tokens:
            self.metrics.add("ppl_word", PPLMetric(loss, word_count(target)))
        if reply is None:
            return
        scores: dict[str, Any] = {name: AverageMetric(score) for name, score in overlap_scores(reply, target).items()}
        scores |= {f"distinct-{n}": InterDistinctMetric.compute(reply, n) for n in (1, 2)}
        scores["sacrebleu"] = CorpusBleuMetric(bleu_counts(reply, target))
        scores["length"] = AverageMetric(len(reply.split()))
        for name, metric in self.own_metrics.items():
            self.metrics.add(name, AverageMetric(metric.of(reply, target)))
        already_counted = self.metrics.report_recent()
        for name, shown in EVAL_MODEL_NAMES.items():
            if name in scores and shown not in already_counted:
                self.metrics.add(shown, scores[name])
