"""The models of a comparison: what `--models` names, and how to tell that one has changed."""

import hashlib
import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from parlai.core.build_data import modelzoo_path
from parlai.core.loader import load_agent_module

from parlai_internal.agents.loading import is_saved_model, open_agent
from parlai_internal.agents.stock import as_model
from parlai_internal.conversations.model import Kind, Model
from parlai_internal.errors import UserError, first_line
from parlai_internal.retrieval import RETRIEVERS

_SEARCH = "search:"
_COMPANIONS = ("", ".opt", ".dict", ".summarizer", ".summarizer.opt")


@dataclass(frozen=True)
class Contestant:
    """`source` is a saved model, a file of replies, an agent's name, `llm:NAME@ENDPOINT` or `search:RETRIEVER`."""

    name: str
    source: str
    options: dict[str, Any] = field(default_factory=dict)

    @property
    def is_llm(self) -> bool:
        return _is_llm(self.source)

    @property
    def is_replies_file(self) -> bool:
        return _is_replies_file(self.source)

    @property
    def retriever(self) -> str | None:
        """Of a bare search, which finds evidence and writes no reply."""
        return self.source.removeprefix(_SEARCH) if self.source.startswith(_SEARCH) else None

    def open(self, kind: Kind = Kind.REPLIES, *, pastes_past: bool = False) -> Model:
        """The arguments are for one of ParlAI's own agents."""
        if self.retriever:
            raise UserError(f"{self.source} writes no replies. It needs a task of questions, such as internal:locomo.")
        if self.is_llm:
            name, _, endpoint = self.source.partition("llm")[2].removeprefix(":").partition("@")
            named = {"llm": name, "endpoint": endpoint or None} if name else {}
            return as_model(open_agent(model="internal:llm", **self.options | named))
        key = "model_file" if is_saved_model(self.source) else "model"
        agent = open_agent(**{key: self.source}, **self.options, skip_generation=False)
        return as_model(agent, kind, pastes_past=pastes_past)

    def fingerprint(self) -> str:
        """Of the files' contents, so that a copied model is the same and a retrained one is not."""
        saved = is_saved_model(self.source)
        digest = hashlib.sha256(json.dumps([saved or self.source, self.options], sort_keys=True).encode())
        start = self.source if saved else self.options.get("backbone")
        files = [Path(f"{start}{suffix}") for suffix in _COMPANIONS] if start else []
        for path in sorted(files[0].iterdir()) if files and files[0].is_dir() else files:
            if path.is_file():
                with path.open("rb") as file:
                    while block := file.read(2**24):
                        digest.update(block)
        return digest.hexdigest()


def _is_llm(source: str) -> bool:
    return source.removeprefix("internal:").partition(":")[0] == "llm" and not is_saved_model(source)


def _is_replies_file(source: str) -> bool:
    return source.endswith(".jsonl") and not is_saved_model(source)


def parse_models(models: str, options: dict[str, Any], backbone: str | None, datapath: str) -> list[Contestant]:
    """Entries are MODEL or NAME=MODEL. `backbone` goes to those that are named by agent."""
    contestants: dict[str, Contestant] = {}
    for entry in filter(None, map(str.strip, models.split(","))):
        name, _, source = ("", "", entry) if Path(entry).exists() or "=" not in entry else entry.partition("=")
        if not _is_replies_file(source):
            source = located(source, datapath)
        elif not Path(source).is_file():
            raise UserError(f"--models {entry}: no such file of replies.")
        else:
            name = name or Path(source).stem
        path = Path(source.partition("@")[0].removeprefix("llm:") if _is_llm(source) else source)
        name = first_choice = name or (path.resolve().parent.name if path.name == "model" else path.name)
        if name.startswith("floor:"):
            raise UserError(f'--models {entry}: names that begin with "floor:" are taken.')
        copies = 1
        while name in contestants:
            copies += 1
            name = f"{first_choice}-{copies}"
        start = {"backbone": backbone} if backbone and not is_saved_model(source) else {}
        contestants[name] = Contestant(name, source, options | start)
    if not contestants:
        raise UserError("Name the models with --models, such as --models runs/haht/model,runs/no_past/model.")
    return list(contestants.values())


def located(source: str, datapath: str) -> str:
    if source.startswith(_SEARCH) and source.removeprefix(_SEARCH) not in RETRIEVERS:
        raise UserError(f"Model {source}: choose from {', '.join(_SEARCH + name for name in RETRIEVERS)}.")
    if _is_llm(source) or source.startswith(_SEARCH):
        return source
    try:
        source = modelzoo_path(datapath, source)
    except (ImportError, OSError, RuntimeError, AssertionError) as error:
        raise UserError(f"Model {source}: could not be downloaded ({first_line(error)}).") from None
    for candidate in (source, str(Path(source, "model"))):
        if is_saved_model(candidate):
            return candidate
    try:
        load_agent_module(source)
    except (ImportError, AttributeError, IndexError, TypeError, ValueError):
        raise UserError(f"Model {source}: neither a saved model with its .opt file nor an agent.") from None
    return source
