"""`python -m benchmarks`: every speed figure, as a Markdown table."""

import argparse
import multiprocessing.forkserver
import tempfile
from pathlib import Path

# As the `parlai` command does, and before torch makes its first tensor.
import parlai_internal.scripts  # noqa: F401
from parlai_internal.compat.logs import quiet_unless
from parlai_internal.compat.shipped import CHAT_MODEL
from parlai_internal.errors import UserError

PARTS = (
    *("chat", "users", "perplexity", "adapter", "stock", "ctranslate2"),
    *("past", "recall", "growth", "training", "generation", "starting"),
)


def run(options: argparse.Namespace, scratch: Path) -> None:
    from benchmarks import adapters, batches, chat, growth, load, replies, starting
    from benchmarks.models import BART_BASE, BLENDERBOT_90M, read_conversations, save_shape

    training, long = (read_conversations(path, scratch) for path in (options.corpus / "train.jsonl", options.long))
    longest, text = max(long, key=lambda one: len(one.sessions)), replies.long_text(training[0])
    model = save_shape(scratch / "model", BLENDERBOT_90M, training + long)
    valid = read_conversations(options.corpus / "valid.jsonl", scratch)
    parts = {
        "chat": lambda: chat.replies(options.chat_model, longest, scratch),
        "users": lambda: load.users(options.chat_model, scratch),
        "perplexity": lambda: chat.perplexities([options.chat_model, "zoo:internal/haht/model"], valid),
        "adapter": lambda: adapters.against_peft(options.chat_model, options.corpus),
        "starting": lambda: starting.starting(scratch),
        "stock": lambda: replies.against_stock(model, text),
        "ctranslate2": lambda: replies.against_ctranslate2(text, scratch),
        "past": lambda: replies.haht_against_no_past(model, longest, text),
        "recall": lambda: replies.recall_as_the_past_grows(longest, text),
        "growth": lambda: growth.growth(model, longest, text),
        "training": lambda: batches.training(save_shape(scratch / "bart", BART_BASE, training), options.corpus),
        "generation": lambda: batches.generation(model, options.corpus),
    }
    print("| Work | Against | Ours | Ratio |\n|---|---|---|---|")
    for name in options.only:
        parts[name]()


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    parser.add_argument("--corpus", type=Path, required=True, help="A folder of conversations of five sessions")
    parser.add_argument("--long", type=Path, required=True, help="A file with a conversation of over 30 sessions")
    parser.add_argument("--chat-model", default=CHAT_MODEL, help="An adapter over a model like SmolLM2")
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    options = parser.parse_args()
    multiprocessing.forkserver.ensure_running()
    try:
        with tempfile.TemporaryDirectory() as scratch, quiet_unless(False):
            run(options, Path(scratch))
    except (UserError, FileNotFoundError) as error:
        raise SystemExit(str(error)) from None


if __name__ == "__main__":
    main()
