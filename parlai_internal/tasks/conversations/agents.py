"""`internal:conversations`: the user's own files, in the conversations format or as chat logs."""

from pathlib import Path

from parlai.core.opt import Opt
from parlai.core.params import ParlaiParser

from parlai_internal.conversations.corpus import Corpus, dropped_notice, find_split
from parlai_internal.conversations.logs.files import SUFFIXES, open_any
from parlai_internal.conversations.logs.options import LogOptions, add_log_flags
from parlai_internal.conversations.model import Kind
from parlai_internal.errors import UserError
from parlai_internal.tasks.questions.reading import asking_state, read_questions
from parlai_internal.tasks.questions.teacher import QuestionTeacher
from parlai_internal.tasks.questions.values import Question
from parlai_internal.tasks.teacher import MultiSessionTeacher


class DefaultTeacher(MultiSessionTeacher):
    @classmethod
    def add_cmdline_args(cls, parser: ParlaiParser, partial_opt: Opt | None = None) -> ParlaiParser:
        add_log_flags(super().add_cmdline_args(parser, partial_opt))
        return parser

    def load_corpus(self, split: str) -> Corpus:
        if self.corpus_path is None:
            raise UserError("internal:conversations needs --corpus, a file or folder of conversations.")
        path, only_split = find_split(self.corpus_path, split, SUFFIXES)
        return open_any(path, only_split, self.index_folder, LogOptions.of(self.opt))


class SummaryTeacher(DefaultTeacher):
    kind = Kind.SUMMARIES


class QuestionsTeacher(QuestionTeacher):
    """A single file is read whole, since nothing is trained on it."""

    has_splits = True

    @classmethod
    def add_cmdline_args(cls, parser: ParlaiParser, partial_opt: Opt | None = None) -> ParlaiParser:
        add_log_flags(super().add_cmdline_args(parser, partial_opt))
        return parser

    def read(self) -> list[Question]:
        if self.corpus_path is None:
            raise UserError("internal:conversations:questions needs --corpus, with a questions.jsonl beside it.")
        path, _ = find_split(self.corpus_path, self.split, SUFFIXES)
        if not (asked := path.with_name("questions.jsonl")).is_file():
            raise UserError(f'{asked} does not exist. Each line needs an "id", a "question" and an "answer".')
        corpus = open_any(path, None, Path(self.opt["datapath"], "indexes"), LogOptions.of(self.opt))
        states = {}
        for conversation in corpus:
            if conversation.id in states:
                raise UserError(
                    f'{path} has two conversations called "{conversation.id}", so no question can name one.'
                )
            states[conversation.id] = asking_state(conversation)
        questions, others = read_questions(asked, states)
        self.source = corpus.source
        self.notes += [*corpus.notices, *dropped_notice(path, corpus.dropped)]
        if others:
            self.notes.append(f"Questions left out, as {path} lacks their id: {len(others):,}, such as {others[0]}.")
        return questions
