"""Training steps and batched generation, through ParlAI's own worlds."""

from functools import partial
from pathlib import Path
from typing import Any

from parlai.core.agents import create_agent
from parlai.core.opt import Opt
from parlai.core.worlds import create_task
from parlai.scripts.train_model import setup_args

from benchmarks.models import BART_BASE, CONTEXT_TOKENS, ours, stock
from benchmarks.replies import PRECISIONS
from benchmarks.timing import medians, show
from parlai_internal.nn.kernels import has_bf16_kernels

_TRAINING_BATCH = 12
_EVALUATED = 64


def _task(corpus: Path) -> dict[str, Any]:
    return {"task": "internal:conversations", "corpus": str(corpus), "sessions": "2,3,4,5"}


def training_world(corpus: Path, *flags: str, **options: Any) -> Any:
    common = f"-bs {_TRAINING_BATCH} --text-truncate {CONTEXT_TOKENS} --label-truncate 128 --optimizer adamw -lr 1e-5"
    opt = setup_args().parse_args([*common.split(), "--no-cuda", "--lr-scheduler", "none", *flags])
    opt.update(_task(corpus) | {"group_size": _TRAINING_BATCH} | options)
    return create_task(opt, create_agent(opt))


def training(model: str, corpus: Path) -> None:
    """With the shipped HAHT's settings. All are dealt the same examples, and stock ParlAI has only fp32 on a CPU."""
    shipped = {"text_truncate": 96, "label_truncate": 64, "group_size": 6, "summaries": "none"}
    stock_flags = "-m", "transformer/generator", "--init-model", model
    worlds = {
        "stock ParlAI, no past": training_world(corpus, *stock_flags, **BART_BASE | shipped, dict_file=f"{model}.dict")
    }
    for precision in (*PRECISIONS, "bf16") if has_bf16_kernels() else PRECISIONS:
        flags = f"-o haht/best --lora-rank 16 --dropout 0 --precision {precision}".split()
        worlds[f"HAHT, {precision}"] = training_world(corpus, *flags, "--backbone", model, **shipped)
    show(f"Training step, {_TRAINING_BATCH} examples", medians({k: v.parley for k, v in worlds.items()}, 7))


def _evaluate(agent: Any, corpus: Path, batch_size: int) -> None:
    world = create_task(Opt(agent.opt | _task(corpus), datatype="valid", batchsize=batch_size), agent)
    for _ in range(_EVALUATED // batch_size):
        world.parley()
    report = world.report()
    assert report["exs"] == _EVALUATED and "sacrebleu" in report


def generation(model: str, corpus: Path) -> None:
    peer = stock(model, inference="greedy")
    rivals = {f"stock ParlAI, batch {size}": partial(_evaluate, peer, corpus, size) for size in (16, 32, 64)}
    rivals |= {one: partial(_evaluate, ours("blenderbot", model, one), corpus, 16) for one in PRECISIONS}
    seconds = medians(rivals, 3, warm_ups=0)
    best = min((name for name in seconds if name not in PRECISIONS), key=seconds.__getitem__)
    show(f"Scoring and answering {_EVALUATED} examples", {name: seconds[name] for name in (best, *PRECISIONS)})
