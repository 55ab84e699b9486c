"""`internal:skills`: a held-out test of what a model that remembers should be able to do."""

from pathlib import Path

from parlai_internal.conversations.corpus import Corpus, find_split
from parlai_internal.conversations.logs.files import SUFFIXES, open_any
from parlai_internal.conversations.logs.options import LogOptions
from parlai_internal.tasks.questions.teacher import QuestionTeacher
from parlai_internal.tasks.questions.values import Question
from parlai_internal.tasks.sample.corpus import sample
from parlai_internal.tasks.skills.burying import SESSIONS, Filler
from parlai_internal.tasks.skills.chats import chats


class DefaultTeacher(QuestionTeacher):
    grouped_by = "skill"

    def read(self) -> list[Question]:
        if self.corpus_path:
            path, _ = find_split(self.corpus_path, "test", SUFFIXES)
            corpus = open_any(path, None, Path(self.opt["datapath"], "indexes"), LogOptions())
        else:
            corpus = Corpus.of("the model-written sample, which is easier than a real --corpus", sample("test"))
        self.source = corpus.source
        self.notes += [
            f"The chats are model-written, and each is buried among {SESSIONS} sessions of {corpus.source}.",
            "The checks are rules, and can misjudge an unusual wording. The report has every reply and its verdict.",
        ]
        return list(map(Filler(corpus.source, corpus).question, chats()))
