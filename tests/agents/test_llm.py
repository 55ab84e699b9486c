import json
import threading
from concurrent.futures import ThreadPoolExecutor
from unittest import mock

import pytest
import torch
import transformers
from hypothesis import given
from hypothesis import strategies as st

from parlai_internal.agents.llm.prompting import chat_messages
from parlai_internal.agents.loading import open_agent
from parlai_internal.conversations import DialogueState, Session, Turn
from parlai_internal.errors import UserError
from parlai_internal.llm import Request, open_llm
from parlai_internal.llm.thinking import without_thoughts
from parlai_internal.retrieval import encoders, turns_of
from tests.helpers import parlai, session, varied_states
from tests.llms import endpoint, save_tiny_llm
from tests.studies import QUICK, Rater, study_file, study_server
from tests.web.front_ends import Thread, relaying, sent
from tests.web.test_chat_api import chat_server, say, wait_for

turns = st.lists(st.builds(Turn, st.sampled_from("AB"), st.text("ab ", min_size=1, max_size=400)), max_size=6).map(
    tuple
)


@pytest.fixture(scope="module")
def tiny(tmp_path_factory):
    return save_tiny_llm(tmp_path_factory.mktemp("llm") / "tiny")


@given(st.lists(turns.map(Session), max_size=4).map(tuple), turns, st.integers(150, 900))
def test_a_prompt_keeps_to_its_budget_alternates_and_ends_with_the_newest(past, now, budget):
    passages = [one._replace(for_turn=n == 1) for n, session in enumerate(past, 1) for one in turns_of(session, n)]
    messages, read = chat_messages(DialogueState(past, now), "Chat.", budget, len, passages)
    assert all(" ".join(one.text.split()) in messages[0]["content"] for one in read)
    assert sum(len(one["content"]) for one in messages) <= budget
    assert [one["role"] for one in messages] == ["system", *["user", "assistant"] * (len(messages) // 2 - 1), "user"]
    assert not now or any(one["content"].endswith(now[-1].text[-10:]) for one in messages[-2:])


def test_a_local_model_scores_as_transformers_does_and_batches_change_nothing(tiny):
    llm, messages = open_llm(str(tiny), None), [{"role": "user", "content": "Hi"}]
    tokenizer, model = (
        kind.from_pretrained(tiny) for kind in (transformers.AutoTokenizer, transformers.AutoModelForCausalLM)
    )
    prompt, target = tokenizer.encode("user: Hi</s>assistant:"), tokenizer.encode("A dog.</s>")
    expected = model(torch.tensor([prompt + target]), labels=torch.tensor([[-100] * len(prompt) + target])).loss
    assert llm.loss(messages, "A dog.") == (pytest.approx(expected.item() * len(target), rel=1e-4), len(target))
    requests = [Request(messages, 5), Request([{"role": "user", "content": "A much longer </s> message"}], 5)]
    assert llm.complete(requests) == [llm.complete([one])[0] for one in requests]


@pytest.mark.parametrize(("written", "reply"), [("<think>Hm.</think> A dog.</s>", "A dog."), ("<think>Hm", "")])
def test_a_local_models_thoughts_are_no_part_of_its_reply(tiny, written, reply):
    llm = open_llm(str(tiny), None)
    tokens = torch.tensor([llm._encode(written)])
    with mock.patch.object(llm._model, "generate", lambda prompt, **_: torch.cat([prompt, tokens], 1)):
        (completion,) = llm.complete([Request([{"role": "user", "content": "Hi"}], 20)])
    assert (completion.text, completion.has_thought) == (reply, True)


def test_compare_has_perplexity_only_from_a_local_model_and_passes_the_retriever_on(tiny, bart, tmp_path):
    task = "-t internal:sample --max-conversations 2 --openings-only true --sessions 2 --retriever lexical"
    compare = ("compare", task, "--llm", tiny, "--out", tmp_path, "--models")
    with endpoint() as server, mock.patch.object(encoders, "_load", side_effect=AssertionError):
        rows = parlai(*compare, f"llm,far=llm:m@{server.url}")["rows"]
    assert {row["model"] for row in rows if row["metric"] == "memory-gain"} == {"llm"}
    assert {"llm", "far"} <= {row["model"] for row in rows if row["metric"] == "bleu-2"} and len(server.calls) == 2
    scores = [parlai("eval_model -m llm --skip-generation true", task, "--llm", tiny, "-bs", size) for size in (1, 3)]
    assert float(scores[0]["ppl"]) == pytest.approx(float(scores[1]["ppl"]))
    stopping = mock.patch("parlai_internal.agents.recall.recall.Search", side_effect=UserError)
    with stopping as search, pytest.raises(UserError):
        parlai(*compare, "recall --backbone", bart)
    search.assert_called_once_with("lexical", mock.ANY)
    for refused in (
        (*compare, "llm --past-as summaries"),
        ("eval_model -m llm --past-as summaries --llm", tiny, task),
    ):
        with pytest.raises(UserError, match="--retriever does not apply"):
            parlai(*refused)
    with pytest.raises(UserError, match="not trained"):
        parlai("train_model -m llm", task)


def test_the_past_is_sent_as_turns_or_as_summaries_that_the_memory_keeps(tmp_path):
    with endpoint() as server:
        chat = ("interactive -m llm --llm m --user ana --endpoint", server.url, "--memory", tmp_path / "memory.db")
        parlai(*chat, "--retriever lexical", stdin="I have a goat.\n/new 3 days\nHello\n")
        system = server.calls[-1]["messages"][0]["content"]
        assert "(3 days ago)\nUser: I have a goat." in system
        for expected_calls in (2 + 3, 5 + 2):
            parlai(*chat, "--past-as summaries", stdin=f"Hello {expected_calls}\n")
            assert len(server.calls) == expected_calls and "goat" not in json.dumps(server.calls[-1])
        assert "Earlier session 1 (3 days ago):\nThey talked." in server.calls[-1]["messages"][0]["content"]


def test_it_reads_the_evidence_of_a_long_past_with_its_date_whatever_long_turns_follow():
    evidence = session("We got a goat yesterday, Pickles.", "Lovely!", times=("2024-03-02T10:00:00+00:00",) * 2)
    filler = [session(*(f"I painted wall {n}{m} of the old barn blue." for m in range(9))) for n in range(40)]
    long = "My essay goes on and on. " * 390
    state = DialogueState((evidence, *filler, session(long)), session(long, "Fine.", "What is my goat called?").turns)
    with endpoint() as server:
        model = open_agent(model="internal:llm", llm="m", endpoint=server.url, retriever="lexical").core
        (reply,), _ = model.reply([state]), model.reply([state._replace(time="2024-03-09T23:00:00-08:00")])
    undated, dated = (call["messages"][0]["content"] for call in server.calls)
    assert reply.retrieved[0][:2] == (1, 1) and len({one[:2] for one in reply.retrieved}) == 5
    assert "(2 March 2024, 1 week ago)\nUser: We got a goat yesterday (1 March 2024), Pickles." in dated
    assert "Today is Saturday 9 March 2024." in dated and "Today" not in undated and "wall 39" in dated
    assert sum(model.llm.count(one["content"]) for one in server.calls[-1]["messages"]) <= 2048


def test_a_relayed_requests_newest_message_is_the_query(tmp_path):
    said = ["My sister lives in Quito.", "My goat is Pickles.", *(f"I painted wall {n} blue." for n in range(60))]
    with relaying(tmp_path / "memory.db", prompt_tokens=256) as server:
        turns = [{"text": text, "time": f"2024-03-01T{n // 60 + 8:02}:{n % 60:02}"} for n, text in enumerate(said)]
        turns[0]["time"] = "2024-02-01"
        server.call("POST", "/api/turns", {"turns": turns}, user="ana")
        thread = Thread(server)
        for question, wanted in (("What is my goat called?", "Pickles"), ("Where does my sister live?", "Quito")):
            thread.say(question)
            assert wanted in sent(server)[0].partition("newest message")[2] and sent(server)[1] == thread.texts[:-1]


@pytest.mark.parametrize(
    ("written", "reply"),
    [
        ("<think>a</think>\n b", "b"),
        ("<think>a", ""),
        ("<b>", "<b>"),
        ("Close it with `</think>`.", "Close it with `</think>`."),
    ],
)
def test_thoughts_are_no_part_of_a_reply_at_any_point_of_its_stream(written, reply):
    assert without_thoughts(written) == without_thoughts(written, is_streamed=True) == reply
    assert all(reply.startswith(without_thoughts(written[:end], is_streamed=True)) for end in range(len(written)))


def test_a_hung_call_holds_up_no_other_rater(tmp_path):
    def hang(_, prompt):
        assert not prompt.endswith("slow") or go.wait(60)

    go = threading.Event()
    with endpoint(hang) as upstream:
        model = open_agent(model="internal:llm", llm="m", endpoint=upstream.url).core
        file = study_file(tmp_path, "live-chat", models={"it": f"llm:m@{upstream.url}"}, sample={"size": 2}, **QUICK)
        with study_server(file, {"it": model}) as server, ThreadPoolExecutor(1) as pool:
            one, other = (Rater(server, name).until("task") for name in "ab")
            try:
                slow = pool.submit(one.act, text="slow")
                wait_for(lambda: upstream.open)
                assert "They talked." in json.dumps(other.act(text="quick")) and not slow.done()
            finally:
                go.set()


def test_it_serves_and_takes_part_in_a_study(tmp_path, capsys):
    with endpoint(lambda _, prompt: 400 if prompt.endswith("fail") else None) as server:
        model = open_agent(model="internal:llm", llm="m", endpoint=server.url, retriever="lexical").core
        assert len(model.reply(varied_states())) == 7
        with chat_server(tmp_path / "memory.db", model) as client:
            assert say(client, "Hello")["text"] == "They talked. Then they left."
            client.call("POST", "/api/messages", {"text": "fail"}, user="ana", expect=502)
        file = study_file(tmp_path, "live-chat", models={"it": f"llm:m@{server.url}"}, onboarding=[])
        parlai("human_eval terminal --rater a --size 1 --study", file, "--out", tmp_path / "out", stdin="y\nHi\n")
    assert "They talked." in capsys.readouterr().out
