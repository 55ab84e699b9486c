"""A server before a stand-in endpoint, and a chat as a front end keeps it."""

import json
from contextlib import contextmanager
from functools import cache

import openai

from parlai_internal.agents.loading import open_agent
from tests.llms import endpoint
from tests.web.test_chat_api import chat_server


def numbered(number, _):
    return {"message": {"content": f"r{number}"}}


@cache
def _client():
    """Making one reads all of the machine's certificates."""
    return openai.OpenAI(api_key="unused", base_url="http://127.0.0.1")


def completions(server, retries=0):
    return _client().with_options(base_url=f"{server.url}/v1", max_retries=retries).chat.completions


@contextmanager
def relaying(location, script=numbered, refuses=(), **flags):
    with endpoint(script, refuses) as upstream:
        model = open_agent(
            model="internal:llm", llm="m", endpoint=upstream.url, **{"retriever": "lexical"} | flags
        ).core
        with chat_server(location, model) as server:
            server.upstream = upstream
            yield server


def sent(server):
    """The system message and the rest of the endpoint's last call."""
    messages = server.upstream.calls[-1]["messages"]
    system = "".join(one["content"] for one in messages if one["role"] == "system")
    return system, [one["content"] for one in messages if one["role"] != "system"]


def sessions(server, user="ana"):
    found = server.call("GET", "/api/memory", user=user)["sessions"]
    return [" ".join(turn["text"] for turn in one["turns"]) for one in found if one["turns"]]


class Thread:
    """It sends its whole transcript, with OpenAI's SDK or, given `headers`, as Open WebUI does."""

    def __init__(self, server, user="ana", headers=None, **fields):
        self.server, self.headers, self.fields, self.texts = server, headers, {"user": user} | fields, []

    def say(self, text, instead_of=None, **fields):
        self.texts[len(self.texts) if instead_of is None else self.texts.index(instead_of) :] = [text]
        messages = [{"role": ("user", "assistant")[n % 2], "content": one} for n, one in enumerate(self.texts)]
        body = {"model": "any", "messages": messages} | self.fields | fields
        if self.headers is None:
            self.texts.append(completions(self.server, retries=2).create(**body).choices[0].message.content)
        else:
            status, answer = self.server.raw("POST", "/v1/chat/completions", json.dumps(body), self.headers)
            assert status == 200, answer
            self.texts.append(json.loads(answer)["choices"][0]["message"]["content"])
        return self.texts[-1]
