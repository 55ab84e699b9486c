"""`make gpu-check`: every model trains, resumes, decodes and serves on CUDA, and is held against the CPU.

It builds its own tiny backbones and downloads nothing. Without a GPU, the CPU is held against itself.
"""

import argparse
import io
import os
import sys
import tempfile
import time
import traceback
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from functools import cache
from pathlib import Path
from typing import Any

import torch

from parlai_internal.agents.loading import open_agent
from parlai_internal.compat.logs import quiet_unless
from parlai_internal.errors import first_line
from parlai_internal.memory.batching import BatchingSpeaker
from parlai_internal.memory.store import MemoryStore
from parlai_internal.web.chat.app import chat_app
from parlai_internal.web.chat.service import ChatService
from tests import causal_models, helpers, servers
from tools.attention_plans import attention_table

# The backbone and the flags of each.
MODELS = {
    "blenderbot": ("bart", "-m blenderbot --paste-past both"),
    "haht": ("bart", "-m haht"),
    "haht-lora": ("bart", "-m haht --lora-rank 4"),
    "fid_rag": ("bart", "-m fid_rag --retriever-steps 3"),
    "rebot": ("bart", "-m rebot"),
    "recall": ("bart", "-m recall --retriever lexical"),
    "rebot_summarizer": ("t5", "-m rebot_summarizer -t internal:sample:summary"),
    "recall-causal": ("causal", "-m recall --retriever lexical --lora-rank 4"),
    "rebot-causal": ("causal", "-m rebot --checkpoint-activations true"),
    "llm": ("causal", ""),
}
_BACKBONES: dict[str, Callable[[Path], object]] = {
    # The fused attention kernels need heads whose size is a multiple of 8.
    "bart": lambda folder: helpers.save_tiny_bart(folder, width=64),
    "t5": helpers.save_tiny_t5,
    "causal": lambda folder: causal_models.save_tiny_causal(folder, "Llama", hidden_size=64),
}
# With no schedule, a run that is lengthened takes the same steps as one that was long from the start.
_TRAINING = "-t internal:sample --max-conversations 8 -bs 8 -vme 8 --label-truncate 12 --lr-scheduler none"
_STEPS = 8
# Relative differences in loss. Training compounds what one pass gets wrong.
_TOLERANCES = {"train": 0.01, "resume": 0.01, "bf16": 0.1, "score": 0.001}
_SEARCHES: tuple[dict[str, Any], ...] = ({}, {"inference": "beam", "beam_size": 3, "beam_block_ngram": 2})
# Rounding can turn a near tie, and a barely trained model has many.
_LEAST_AGREEMENT = 0.7
_USERS = ("ana", "bo", "cy", "di")


class Mismatch(Exception):
    pass


def _difference(kind: str, found: float, expected: float) -> str:
    difference = abs(found - expected) / abs(expected)
    if not difference <= _TOLERANCES[kind]:
        raise Mismatch(f"{found:.5g}, not {expected:.5g}")
    return f"{difference:.0e}"


class Checks:
    """Each public method is a column of the table, and gives its cell. They run in this order."""

    columns = ("train", "resume", "bf16", "score", "decode", "serve", "step_ms", "reply_ms")

    def __init__(self, flags: str, backbone: Path, folder: Path) -> None:
        self._flags, self._backbone, self._folder = flags, backbone, folder
        self._states = helpers.varied_states()
        self._reports: dict[str, dict[str, Any]] = {}

    def _train(self, name: str, flags: str, steps: int = _STEPS) -> float:
        """The last step's loss on valid."""
        path = self._folder / name
        helpers.train(path, self._backbone, _TRAINING, self._flags, flags, f"--max-train-steps {steps}")
        self._reports[name] = torch.load(f"{path}.checkpoint", "cpu", weights_only=True)["progress"]
        return self._loss(name)

    def _loss(self, name: str) -> float:
        return self._reports[name]["valid_reports"][-1]["loss"]

    def _open(self, **options: Any) -> Any:
        return open_agent(model_file=str(self._folder / "cpu"), **options).core

    def train(self) -> str:
        expected = self._train("cpu", "--no-cuda")
        return _difference("train", self._train("gpu", ""), expected)

    def resume(self) -> str:
        """From the GPU to the CPU and back."""
        for flags, steps in (("", _STEPS // 2), ("--no-cuda", _STEPS - 2), ("", _STEPS)):
            loss = self._train("resumed", flags, steps)
        return _difference("resume", loss, self._loss("cpu"))

    def bf16(self) -> str:
        return _difference("bf16", self._train("bf16", "--precision bf16"), self._loss("cpu"))

    def score(self) -> str:
        targets = ["I just adopted a dog."] * len(self._states)
        found, expected = (self._open(no_cuda=on_cpu).score(self._states, targets) for on_cpu in (False, True))
        worst = max(zip(found, expected, strict=True), key=lambda pair: abs(pair[0].loss / pair[1].loss - 1))
        return _difference("score", worst[0].loss, worst[1].loss)

    def decode(self) -> str:
        found, expected = (
            [one.text for search in _SEARCHES for one in self._open(no_cuda=on_cpu, **search).reply(self._states)]
            for on_cpu in (False, True)
        )
        # T5 does not sample.
        self._open(precision="bf16", inference="greedy" if "summarizer" in self._flags else "nucleus").reply(
            self._states
        )
        same = sum(map(str.__eq__, found, expected))
        if same < _LEAST_AGREEMENT * len(expected):
            raise Mismatch(f"only {same} of {len(expected)} replies are the CPU's")
        return f"{same}/{len(expected)}"

    def serve(self) -> str:
        """Several users at once, over two sessions."""
        model = self._open(interactive_mode=True)
        if model.kind == "summaries":
            return "-"

        def chat(user: str) -> None:
            server.call("POST", "/api/messages", {"text": f"I am {user}, and I adopted a goat."}, user=user)
            server.call("POST", "/api/sessions", {"gap": "3 days"}, user=user)
            server.call("POST", "/api/messages", {"text": "Do you remember what pet I have?"}, user=user)

        with (
            MemoryStore(str(self._folder / "memory.db")) as store,
            ChatService("check", BatchingSpeaker(model, store, None, len(_USERS)), store, 30, 16) as service,
            servers.serving(chat_app(service, None)) as server,
            ThreadPoolExecutor(len(_USERS)) as threads,
        ):
            list(threads.map(chat, _USERS))
        return "ok"

    def step_ms(self) -> str:
        times = (self._reports[name]["train_reports"][-1]["train_time"] for name in ("gpu", "cpu"))
        return "/".join(f"{1000 * seconds / _STEPS:.0f}" for seconds in times)

    def reply_ms(self) -> str:
        times = []
        for model in (self._open(no_cuda=on_cpu) for on_cpu in (False, True)):
            model.reply(self._states[:1])
            began = time.perf_counter()
            model.reply(self._states)
            times.append(f"{1000 * (time.perf_counter() - began) / len(self._states):.0f}")
        return "/".join(times)


class PromptedChecks(Checks):
    def _open(self, **options: Any) -> Any:
        return open_agent(
            model="internal:llm",
            llm=str(self._backbone),
            reply_tokens=8,
            prompt_tokens=400,
            retriever="lexical",
            **options,
        ).core

    def _untrained(self) -> str:
        return "-"

    train = resume = bf16 = step_ms = _untrained


@contextmanager
def _silenced() -> Iterator[None]:
    with redirect_stdout(io.StringIO()), redirect_stderr(io.StringIO()), quiet_unless(False):
        yield


def check_models(names: list[str], scratch: Path) -> list[str]:
    """Prints a row as soon as it is known, and gives the failures."""

    @cache
    def backbone(kind: str) -> Path:
        (scratch / kind).mkdir()
        _BACKBONES[kind](scratch / kind)
        return scratch / kind

    def show(name: str, cells: Any) -> None:
        print(f"{name:<17}" + "".join(f"{cell:>10}" for cell in cells), flush=True)

    failures = []
    show("", (column.replace("_", " ") for column in Checks.columns))
    for name in names:
        kind, flags = MODELS[name]
        with _silenced():
            checks = (Checks if flags else PromptedChecks)(flags, backbone(kind), scratch / "runs" / name)
        cells = []
        for column in Checks.columns:
            try:
                with _silenced():
                    cells.append(getattr(checks, column)())
            except Exception as error:
                cause = first_line(error) if isinstance(error, Mismatch) else traceback.format_exc()
                failures.append(f"{name}, {column}: {cause}")
                cells.append("FAILED")
        show(name, cells)
    return failures


def main(arguments: list[str]) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=MODELS, default=list(MODELS), help="Some of the models")
    names = parser.parse_args(arguments).only
    has_gpu = torch.cuda.is_available()
    device = torch.cuda.get_device_name() if has_gpu else "No GPU, so the CPU"
    print(f"{device} against the CPU, torch {torch.__version__}.")
    print("Losses: relative differences. decode: replies that are the same. Times: this device/the CPU.\n")
    with tempfile.TemporaryDirectory() as scratch:
        failures = check_models(names, Path(scratch))
    print(f"\n{attention_table(torch.device('cuda' if has_gpu else 'cpu'))}\n")
    if failures:
        sys.exit("\n".join(failures))
    print("All checks passed." if has_gpu else "All checks passed, but nothing ran on a GPU.")


if __name__ == "__main__":
    os.environ["HF_HUB_OFFLINE"] = "1"
    main(sys.argv[1:])
