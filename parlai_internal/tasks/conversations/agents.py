"""`internal:conversations`: the user's own files, in the conversations format."""

from parlai_internal.conversations.corpus import Corpus, open_split
from parlai_internal.conversations.native import parse_conversation
from parlai_internal.errors import UserError
from parlai_internal.tasks.teacher import MultiSessionTeacher


class DefaultTeacher(MultiSessionTeacher):
    def load_corpus(self, split: str) -> Corpus:
        if self.corpus_path is None:
            raise UserError("internal:conversations needs --corpus, a file or folder of conversations.")
        return open_split(self.corpus_path, split, parse_conversation, self.index_folder)


class SummaryTeacher(DefaultTeacher):
    teaches_summaries = True
