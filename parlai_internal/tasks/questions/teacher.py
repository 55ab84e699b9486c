"""The teacher of a task that asks about a past. Such a task measures, and is never trained on."""

import re
from pathlib import Path
from typing import Any

from parlai.core.loader import load_teacher_module
from parlai.core.message import Message
from parlai.core.metrics import AverageMetric
from parlai.core.opt import Opt
from parlai.core.params import ParlaiParser
from parlai.core.teachers import FixedDialogTeacher
from parlai.utils.distributed import get_rank, num_workers

from parlai_internal.console import say_once
from parlai_internal.conversations.model import Kind
from parlai_internal.errors import UserError
from parlai_internal.tasks.questions.values import Question

FLOORS = ("no-past", "evidence")


class QuestionTeacher(FixedDialogTeacher):
    """`source` says what was read, and `notes` what a reader of the scores should know."""

    grouped_by = "category"
    has_splits = False

    @classmethod
    def add_cmdline_args(cls, parser: ParlaiParser, partial_opt: Opt | None = None) -> ParlaiParser:
        super().add_cmdline_args(parser, partial_opt)
        add = parser.add_argument_group("Question tasks").add_argument
        add("--corpus", help="The file or folder of conversations")
        add("--conversations", help="Which to ask about: ids, or places from 1 such as 1,2 or 3-5 or 3-. Default: all")
        add("--max-conversations", type=int, default=0, help="Only the first N of those. 0: all")
        if "models" in (partial_opt or {}):
            add("--floors", default=",".join(FLOORS), help="Also run each model with these pasts, or none")
        return parser

    def __init__(self, opt: Opt, shared: dict[str, Any] | None = None) -> None:
        super().__init__(opt, shared)
        self.corpus_path = Path(str(opt["corpus"])).expanduser() if opt.get("corpus") else None
        self.split, self.source, self.notes = self._split(), opt["task"], list[str]()
        self.questions: list[Question] = shared["questions"] if shared else self._load()
        self._share = self.questions[get_rank() :: num_workers()]
        self.reset()

    def read(self) -> list[Question]:
        raise NotImplementedError

    def remarks(self, questions: list[Question]) -> list[str]:
        """On those that were chosen."""
        return []

    def _split(self) -> str:
        """A command's default split gives way to test, unless the command trains."""
        split, is_typed = self.datatype.split(":")[0], "datatype" in self.opt.get("override", {})
        if self.training and "ordered" not in self.datatype:
            raise UserError(f"{self.opt['task']} is for measuring, not training. Use it in compare or eval_model.")
        if is_typed and split != "test" and not self.has_splits:
            raise UserError(f"{self.opt['task']} has only a test split. --conversations chooses a part of it.")
        return split if is_typed else "test"

    def _load(self) -> list[Question]:
        if self.mutators:
            raise UserError("--mutators would change an example's text but not its state; leave it out.")
        if not (every := self.read()):
            raise UserError(" ".join([f"No questions about {self.source}.", *self.notes]))
        chosen = self._chosen(list(dict.fromkeys(one.conversation for one in every)))
        questions = [one for one in every if one.conversation in chosen]
        if astray := [one for one in questions if not all(map(one.has, one.evidence))]:
            self.notes.append(
                f"Evidence that names no turn counts as not found. Questions with some: {len(astray):,}, "
                f'such as "{astray[0].text}"'
            )
        self.notes += self.remarks(questions)
        # `compare` prints them with its report.
        for note in () if "models" in self.opt else self.notes:
            say_once(note)
        return questions

    def _chosen(self, names: list[str]) -> set[str]:
        listed, most = str(self.opt.get("conversations") or "1-"), self.opt.get("max_conversations", 0)
        if not isinstance(most, int) or most < 0:
            raise UserError(f"--max-conversations {most}: give a whole number from 0 up.")
        chosen: set[str] = set()
        for entry in map(str.strip, re.split("[,+]", listed)):
            span = re.fullmatch(r"([1-9]\d{0,8})(-(\d{0,9}))?", entry)
            first, last = (int(span[1]), int(span[3] or len(names) if span[2] else span[1])) if span else (1, 0)
            if entry not in names and not first <= last <= len(names):
                raise UserError(
                    f"--conversations {entry}: give ids, such as {names[0]}, or places from 1 to {len(names)}."
                )
            chosen.update([entry] if entry in names else names[first - 1 : last])
        return set([name for name in names if name in chosen][: most or None])

    def share(self) -> dict[str, Any]:
        return super().share() | {"questions": self.questions}

    def num_examples(self) -> int:
        return len(self.questions)

    def num_episodes(self) -> int:
        return len(self._share)

    def get(self, episode_idx: int, entry_idx: int = 0) -> Message:
        question = self._share[episode_idx]
        return Message(
            {
                "text": Kind.REPLIES.text_of(question.state),
                "labels": [question.answer],
                "episode_done": True,
                "state": question.state,
                "conversation_id": question.conversation,
                self.grouped_by: question.group,
                "number": episode_idx,
            }
        )

    def custom_evaluation(self, teacher_action: Message, labels: list[str], model_response: Message) -> None:
        if (reply := model_response.get("text")) is None:
            return
        question, retrieved = self._share[teacher_action["number"]], model_response.get("retrieved")
        scores = question.judge(reply).scores | ({} if retrieved is None else question.evidence_scores(retrieved))
        for name, score in scores.items():
            self.metrics.add(name, AverageMetric(score))


def asks_questions(opt: Opt) -> bool:
    task = opt.get("task") or "#"
    return not task.startswith("#") and "," not in task and issubclass(load_teacher_module(task), QuestionTeacher)
