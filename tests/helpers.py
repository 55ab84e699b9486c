"""Tiny models and corpora, and ways to run the real commands."""

import io
import json
import random
import subprocess
import sys
from pathlib import Path
from unittest import mock

import torch
from parlai.core.script import superscript_main

from parlai_internal.agents.loading import open_agent
from parlai_internal.conversations import Conversation, DialogueState, Gap, Reply, Session, Turn
from parlai_internal.conversations.model import Model
from parlai_internal.conversations.native import write_conversations
from parlai_internal.tasks.sample.corpus import sample

ROOT = Path(__file__).parents[1]
FIXTURES = ROOT / "tests" / "fixtures"
PETS = ["dog", "cat", "rabbit", "hamster", "turtle", "horse", "goat", "snake"]


def words(*arguments):
    """Strings are split at spaces; anything else, such as a path or a one-item list, is one argument."""
    split = (one.split() if isinstance(one, str) else one if isinstance(one, list) else [one] for one in arguments)
    return [str(word) for part in split for word in part]


def parlai(*arguments, stdin=""):
    with mock.patch("sys.stdin", io.StringIO(stdin)):
        return superscript_main(words(*arguments))


def command(*arguments):
    return [sys.executable, "-m", "parlai", *words(*arguments)]


def parlai_process(*arguments, **options):
    return subprocess.run(command(*arguments), capture_output=True, text=True, timeout=300, **options)


def train(path, backbone, *arguments):
    parlai("train_model -mf", path, "--backbone", backbone, "-lr 3e-3 --dropout 0 --precision fp32", *arguments)
    return path


def agent(name, backbone, **options):
    torch.manual_seed(0)
    if name == "recall" and "ranking" not in options:
        options.setdefault("retriever", "lexical")
    return open_agent(model=f"internal:{name}", backbone=str(backbone), **{"label_truncate": 12} | options)


def load(path, **options):
    return open_agent(model_file=str(path), **options)


def unsettle(model):
    """Untrained layers start at zero, where many faults would not show."""
    torch.manual_seed(0)
    for layer in model.model.new_layers():
        for weight in layer.parameters():
            weight.data.normal_(std=0.3)
    for name, weight in model.model.named_parameters():
        if "lora_B" in name:
            weight.data.normal_(std=0.3)
    return model


def losses(model, states, target="I just adopted a dog."):
    return [loss / tokens for loss, tokens in model.core.score(states, [target] * len(states))]


def text_of(model, tokens):
    return model.dict.vec2txt(tokens)


def session(*lines, **fields):
    return Session(tuple(Turn("AB"[position % 2], line) for position, line in enumerate(lines)), **fields)


def varied_states():
    """With none, one and two past sessions, and contexts from empty to long."""
    first, second = sample("valid")[:2]
    places = [(first, 0, 0), (first, 2, 5), (second, 1, 0), (second, 0, 3), (second, 2, 1), (first, 1, 1)]
    return [one.state_before(number, turn) for one, number, turn in places] + [DialogueState()]


def write_corpus(folder, make, sizes=(400, 40, 80)):
    for split, size in zip(("train", "valid", "test"), sizes, strict=True):
        chance = random.Random(split)
        conversations = [make(chance)._replace(id=f"{split}{number}") for number in range(size)]
        write_conversations(folder / f"{split}.jsonl", conversations)
    return ["-t", "internal:conversations", "--corpus", str(folder)]


def pet_conversation(chance):
    """Session 2's answer is in session 1 and nowhere else."""
    pet = chance.choice(PETS)
    small_talk = chance.sample(["Good morning!", "Any news?", "I have to go now.", "Bye for now!"], 2)
    first = session(f"I just adopted a {pet}.", "That is great news!", *small_talk, f"See you {chance.randrange(999)}")
    second = session("Do you remember what pet I have?", f"a {pet}", gap=Gap("3 days"))
    return Conversation("", (first, second))


def write_lines(path, records):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(json.dumps(record) + "\n" for record in records))
    return path


def sample_text():
    lines = [turn.text for one in sample("train") for part in one.sessions for turn in part.turns]
    return lines + [f"User: Assistant: {line}" for line in lines[:200]]


def save_tokenizer(folder, specials, *, add_prefix_space=False):
    from tokenizers import ByteLevelBPETokenizer

    tokenizer = ByteLevelBPETokenizer(add_prefix_space=add_prefix_space)
    markers = ["<relationship> Unknown [now] <A> <B> <user> <bot> <A few days after> <A few weeks after> [END]"]
    tokenizer.train_from_iterator(sample_text() + markers * 50, 900, special_tokens=specials, show_progress=False)
    tokenizer.save(str(folder / "tokenizer.json"))
    return tokenizer


def save_huggingface(folder, family, vocabulary, *, width=48, **config):
    import transformers

    torch.manual_seed(0)
    sizes = {"layers": 2, "attention_heads": 4, "ffn_dim": 2 * width}
    sizes = {f"{stack}_{key}": value for key, value in sizes.items() for stack in ("encoder", "decoder")}
    config = {"max_position_embeddings": 128, "init_std": 0.1} | sizes | config
    settings = getattr(transformers, f"{family}Config")(vocab_size=vocabulary, d_model=width, **config)
    model = getattr(transformers, f"{family}ForConditionalGeneration")(settings).eval()
    for name, weight in model.named_parameters():
        if "norm" in name or "bias" in name:
            weight.data += 0.05 * torch.randn_like(weight)
    model.save_pretrained(folder)
    return model


def save_tiny_bart(folder, **config):
    folder.mkdir(parents=True, exist_ok=True)
    tokenizer = save_tokenizer(folder, ["<s>", "<pad>", "</s>", "<unk>"])
    return save_huggingface(folder, "Bart", tokenizer.get_vocab_size(), **config)


def save_tiny_t5(folder):
    import transformers

    torch.manual_seed(0)
    size = save_tokenizer(folder, ["<pad>", "</s>", "<unk>"]).get_vocab_size()
    config = transformers.T5Config(
        vocab_size=size, d_model=48, d_kv=12, d_ff=96, num_layers=2, num_heads=4, decoder_start_token_id=0
    )
    model = transformers.T5ForConditionalGeneration(config).eval()
    model.save_pretrained(folder)
    return model


def write_msc(folder, names=("x", "y"), split="valid", sessions=(2, 3)):
    def dialog(name, number):
        return [{"text": f"{name}{number} turn {turn}", "id": "Speaker 1"} for turn in range(4)]

    def record(name, number):
        earlier = [
            {"dialog": dialog(name, n), "personas": [[f"a{n}."], [f"b{n}."]], "time_num": n, "time_unit": "days"}
            for n in range(1, number)
        ]
        return {"metadata": {"initial_data_id": name}, "dialog": dialog(name, number), "previous_dialogs": earlier}

    for number in sessions:
        order = names if number == 2 else names[::-1]
        write_lines(folder / f"msc_dialogue/session_{number}/{split}.txt", [record(name, number) for name in order])


class Parrot(Model):
    """A chat model whose reply shows what it was given. `meanwhile` runs while it is "writing"."""

    def __init__(self, meanwhile=lambda: None):
        self.meanwhile, self.states, self.batches, self.emptied = meanwhile, [], [], 0

    def reply(self, states, *, may_end=True, on_text=None):
        self.states += states
        self.batches.append(len(states))
        self.meanwhile()
        texts = [f"heard {state.turns[-1].text}" if state.turns else "hello" for state in states]
        if "heard crash" in texts:
            raise RuntimeError("the model failed")
        for number, text in enumerate(texts if on_text else ()):
            on_text(number, text.split()[0])
        return [Reply(text) for text in texts]

    def fingerprint(self):
        return "parrot"

    def forget_text(self):
        self.emptied += 1
