"""`internal:locomo`: LoCoMo's questions (Maharana et al., 2024; CC BY-NC 4.0)."""

import hashlib
from pathlib import Path

from parlai_internal.downloads import fetch, sole_writer
from parlai_internal.errors import UserError
from parlai_internal.tasks.locomo.reading import read_locomo
from parlai_internal.tasks.questions.teacher import QuestionTeacher
from parlai_internal.tasks.questions.values import Question

FILE = "locomo10.json"
URL = f"https://raw.githubusercontent.com/snap-research/locomo/3eb6f2c585f5e1699204e3c3bdf7adc5c28cb376/data/{FILE}"
SHA256 = "79fa87e90f04081343b8c8debecb80a9a6842b76a7aa537dc9fdf651ea698ff4"
# The first two, to which tools/fit_search.py fits the search's weights.
TUNING = ("conv-26", "conv-30")


class DefaultTeacher(QuestionTeacher):
    def read(self) -> list[Question]:
        path = self.corpus_path or _download(Path(self.opt["datapath"], "locomo"))
        path = path / FILE if path.is_dir() else path
        if not path.is_file():
            raise UserError(f"--corpus: {path} does not exist.")
        self.source = str(path)
        return read_locomo(path)

    def remarks(self, questions: list[Question]) -> list[str]:
        if tuned := sorted({one.conversation for one in questions}.intersection(TUNING)):
            return [f"The search was tuned on {' and '.join(tuned)}. --conversations 3- asks only about the others."]
        return []


def _download(folder: Path) -> Path:
    path, unchecked, instead = folder / FILE, folder / f"{FILE}.partial", f"Try again, or give --corpus its {FILE}."
    with sole_writer(folder):
        if not path.is_file():
            try:
                fetch(URL, unchecked)
            except ConnectionError as error:
                raise UserError(f"Could not download LoCoMo ({error}). {instead}") from None
            if hashlib.sha256(unchecked.read_bytes()).hexdigest() != SHA256:
                raise UserError(f"The download of LoCoMo has the wrong checksum. {instead}")
            unchecked.replace(path)
    return path
