"""The shipped chat model through one session, against `transformers` and llama.cpp on the same prompts."""

import statistics
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import partial
from itertools import cycle
from math import exp
from pathlib import Path
from typing import Any

import requests
import torch

from benchmarks.llama_cpp import llama_server, write_gguf
from benchmarks.models import REPLY_TOKENS
from benchmarks.timing import medians, show
from parlai_internal.agents.loading import open_agent
from parlai_internal.conversations import Conversation, DialogueState, Session
from parlai_internal.models.export import export
from parlai_internal.retrieval.search import Search
from parlai_internal.zoo.hub import quiet_transformers

_PAST_SESSIONS, _REPLIES = 30, 10
_EXACTLY: dict[str, Any] = {"inference": "beam", "beam_min_length": REPLY_TOKENS, "label_truncate": REPLY_TOKENS}
_ROUNDS = 3
_SCORED = 200


def _session(conversation: Conversation) -> Iterator[DialogueState]:
    """The state before each reply, in a session of the corpus's own turns."""
    session = next(one for one in conversation.sessions[::-1] if len(one.turns) >= 2 * _REPLIES)
    past = [one for one in conversation.sessions if one is not session][:_PAST_SESSIONS]
    assert len(past) == _PAST_SESSIONS, "the long corpus needs a conversation of more than 30 sessions"
    for said in range(1, 2 * _REPLIES, 2):
        yield DialogueState(tuple(past), session.turns[:said], session.turns[1].speaker)


def _timed(work: Callable[[], Any]) -> tuple[float, Any]:
    # Idle threads spin for a moment, on the cores that the next rival needs.
    time.sleep(0.05)
    started = time.perf_counter()
    result = work()
    return time.perf_counter() - started, result


def _by_transformers(model: Any, prompt: tuple[int, ...]) -> None:
    tokens = torch.tensor([prompt])
    written = model.generate(tokens, do_sample=False, min_new_tokens=REPLY_TOKENS, max_new_tokens=REPLY_TOKENS)
    assert written.shape[1] == len(prompt) + REPLY_TOKENS


def _by_llama_cpp(url: str, prompt: tuple[int, ...]) -> None:
    asked = {"prompt": prompt, "n_predict": REPLY_TOKENS, "temperature": 0, "ignore_eos": True, "cache_prompt": True}
    assert requests.post(f"{url}/completion", json=asked, timeout=600).json()["tokens_predicted"] == REPLY_TOKENS


def replies(name: str, conversation: Conversation, scratch: Path) -> None:
    plain: Any = open_agent(model_file=name, no_cuda=True)
    export(plain.core, plain.backbone, folder := scratch / "exported")
    load = partial(quiet_transformers().AutoModelForCausalLM.from_pretrained, folder)
    peers = {f"transformers, {dtype}": load(torch_dtype=getattr(torch, dtype)) for dtype in ("bfloat16", "float32")}
    core = open_agent(model_file=name, no_cuda=True, interactive_mode=True, **_EXACTLY).core
    states, seconds = list(_session(conversation)), defaultdict(list)
    core.reply(states[:1])
    with llama_server(write_gguf(folder)) as url:
        for _ in range(_ROUNDS):
            # As a new session finds them: the past is embedded, and no prompt has been read.
            core.network.forget_text()
            core.retriever.search._query_vector.cache_clear()
            _by_llama_cpp(url, (0,))
            for number, state in enumerate(states, 1):
                searching, prompts = _timed(partial(core.prompts, [state]))
                writing, _ = _timed(partial(core.run, prompts, None, core.search))
                theirs, _ = _timed(partial(_by_llama_cpp, url, prompts[0].context))
                seconds[f"reply {number}"].append(searching + writing)
                if number > 1:
                    for key, value in (("whole", searching + writing), ("writing", writing), ("llama.cpp", theirs)):
                        seconds[key].append(value)
                for key, peer in peers.items() if number in (4, 7) else ():
                    seconds[key].append(_timed(partial(_by_transformers, peer, prompts[0].context))[0])
    median = {key: statistics.median(times) for key, times in seconds.items()}
    best, ours = min(peers, key=median.__getitem__), core.precision.of(core.network, training=False)
    show("Chat model, a reply in mid-session, search included", {best: median[best], ours: median["whole"]})
    show("The same, generation alone", {"llama.cpp, Q8_0": median["llama.cpp"], ours: median["writing"]})
    show("Its tenth reply", {"its first": median["reply 1"], ours: median["reply 10"]})
    _against_the_memory(core, states[-1])
    _search(conversation, median["whole"])


def _against_the_memory(core: Any, state: DialogueState) -> None:
    """Each token reads every weight, of a byte, and the keys and values so far."""
    prompts, block = core.prompts([state]), torch.ones(2**28)
    seconds = medians({"reading": block.sum, "writing": partial(core.run, prompts, None, core.search)}, 7)
    weights = sum(weight.numel() for name, weight in core.network.named_parameters() if "lora_" not in name)
    cache = core.network.kernels(int8=True).built_engine.slots.layers
    read = weights + sum(layer[:, 0, :, : len(prompts[0].context)].nbytes for layer in cache)
    bandwidth, rate = block.nbytes / seconds["reading"], REPLY_TOKENS / seconds["writing"]
    allowed = f"{bandwidth / 1e9:.1f} GB/s allows {bandwidth / read:.1f}"
    print(f"| Tokens a second | {allowed} | {rate:.1f} | {rate * read / bandwidth:.0%} |", flush=True)


def _search(conversation: Conversation, reply: float) -> None:
    turns, search = [turn for session in conversation.sessions for turn in session.turns], Search()
    queries = (f"{turn.text} {number}" for number, turn in enumerate(cycle(turns)))
    stored = [turn for turn, _ in zip(cycle(turns), range(7000))]
    sessions = [Session(tuple(stored[start : start + 20])) for start in range(0, 7000, 20)]

    def find(count: int) -> None:
        search.best(sessions[: count // 20], next(queries), 5)

    seconds = medians({f"{count:,} turns": partial(find, count) for count in (700, 7000)}, 41)
    usual = seconds["700 turns"]
    print(f"| A search | A reply: {reply:.3f} s | 700 turns: {usual:.3f} s | {usual / reply:.1%} of its time |")
    show("A search in ten times the past", seconds)


def perplexities(names: list[str], conversations: list[Conversation]) -> None:
    """On one side's turns in each conversation's second session."""
    examples = [
        (one.state_before(1, turn).without_summaries(), one.sessions[1].turns[turn].text)
        for one in conversations
        for turn in range(0, len(one.sessions[1].turns), 2)
    ][:_SCORED]
    for name in names:
        found = []
        for is_chat in (False, True):
            core = open_agent(model_file=name, no_cuda=True, interactive_mode=is_chat).core
            parts = (zip(*examples[start : start + 12], strict=True) for start in range(0, len(examples), 12))
            scores = [score for states, targets in parts for score in core.score(states, targets)]
            found.append(exp(sum(score.loss for score in scores) / sum(score.tokens for score in scores)))
        exact, rough = found
        print(
            f"| Perplexity, {name} | fp32: {exact:.2f} | In chat: {rough:.2f} | {rough / exact - 1:+.2%} |", flush=True
        )
