"""`--endpoint` with one of our own models."""

import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
import torch
import transformers

from parlai_internal.agents.remote import write_at
from parlai_internal.errors import UserError
from tests.helpers import agent, load, parlai, unsettle, varied_states


@contextmanager
def completions(folder, *, ends=True):
    """A server that greedily continues the tokens that it is sent, with the exported model."""
    model = transformers.AutoModelForCausalLM.from_pretrained(folder)
    tokenizer, prompts, lock = transformers.AutoTokenizer.from_pretrained(folder), [], threading.Lock()

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            assert (self.path, body["model"], body["temperature"]) == ("/v1/completions", "exported", 0)
            with lock:
                prompts.append(tuple(body["prompt"]))
                written = model.generate(torch.tensor([body["prompt"]]), max_new_tokens=body["max_tokens"])
                text = tokenizer.decode(written[0, len(body["prompt"]) :], skip_special_tokens=True)
            self.send_response(200)
            self.send_header("Content-Type", "text/event-stream")
            self.end_headers()
            for choice in [*({"text": letter} for letter in text), *[{"text": "", "finish_reason": "stop"}] * ends]:
                self.wfile.write(f"data: {json.dumps({'choices': [choice]})}\n\n".encode())

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/v1", prompts
        finally:
            server.shutdown()


@pytest.fixture(scope="module")
def folder(causal, tmp_path_factory):
    folder = tmp_path_factory.mktemp("remote")
    unsettle(agent("recall", causal("Llama"), lora_rank=2, label_truncate=6)).save(str(folder / "model"))
    parlai("export -mf", folder / "model", "--out", folder / "exported")
    return folder


def test_the_server_reads_the_same_prompts_and_gives_the_same_replies(folder):
    model, states = load(folder / "model").core, varied_states()
    expected = model.reply(states)
    with completions(folder / "exported") as (url, prompts):
        write_at(model, url, "exported")
        assert model.reply(states) == expected and any(reply.text for reply in expected)
    assert sorted(prompts) == sorted(prompt.context for prompt in model.prompts(states))


def test_the_chat_takes_the_flags(folder):
    with completions(folder / "exported") as (url, prompts):
        parlai("interactive --llm exported --endpoint", url, "-mf", folder / "model", stdin="Hello\nAgain\n")
    assert len(prompts) == 2


def test_a_reply_that_breaks_off_is_an_error(folder):
    model = load(folder / "model").core
    with completions(folder / "exported", ends=False) as (url, _), pytest.raises(UserError, match="broke off"):
        write_at(model, url, "exported")
        model.reply(varied_states()[:1])


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("", "needs --llm"),
        ("--llm exported --inference beam --beam-size 2", "takes no --beam options"),
        ("--llm exported --precision fp32", "The server chooses"),
    ],
)
def test_what_a_server_cannot_do_is_refused(folder, flags, cause):
    with completions(folder / "exported") as (url, _), pytest.raises(UserError, match=cause):
        parlai("interactive --endpoint", url, flags, "-mf", folder / "model")


def test_an_encoder_decoder_is_refused(folder, bart):
    with completions(folder / "exported") as (url, _), pytest.raises(UserError, match="needs a decoder-only model"):
        parlai("interactive -m haht --llm exported --endpoint", url, "--backbone", bart)
