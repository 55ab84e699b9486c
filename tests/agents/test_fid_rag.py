import random

import pytest

from parlai_internal.conversations import Conversation, DialogueState
from tests.helpers import PETS, agent, load, losses, parlai, session, train, write_corpus

NOISE = ["Good morning!", "Any news?", "Bye for now!", "The bakery hired me.", "Did you enjoy Rome?", "Hello!"]


def planted(chance):
    """One of seven turns holds the answer; the question shares more words with another."""
    pet = chance.choice(PETS)
    lines = [*chance.sample(NOISE, 5), "Do you remember where I work?", f"My aunt gave me her {pet}."]
    chance.shuffle(lines)
    return Conversation("", (session(*lines), session("Do you remember what pet I have?", f"a {pet}")))


def unseen_states():
    chance = random.Random("unseen")
    return [planted(chance).state_before(1, 1) for _ in range(60)]


def recall_at_one(model):
    return sum("aunt" in reply.retrieved[0].text for reply in model.reply(unseen_states())) / 60


def test_rag_trains_the_retriever_and_fid_then_leaves_it_alone(tmp_path, bart):
    flags = [write_corpus(tmp_path, planted), "--sessions 2 --speakers second -m fid_rag --retrieve-by turn -bs 16"]
    flags += [
        "--n-docs 7 --retriever-layers 1 --retriever-steps 80 --label-truncate 4 -lr 1e-3 --new-layers-lr-scale 1"
    ]
    before = recall_at_one(agent("fid_rag", bart, retrieve_by="turn", retriever_layers=1))
    path = train(tmp_path / "model", bart, *flags, "-tstep 80")
    after_rag = load(f"{path}.checkpoint")
    assert before < 0.3 and recall_at_one(after_rag) > 0.9

    train(path, bart, *flags, "-tstep 90")
    earlier, later = after_rag.model.state_dict(), load(f"{path}.checkpoint").model.state_dict()
    moved = {name.split(".")[0] for name in earlier if not earlier[name].equal(later[name])}
    assert moved == {"embeddings", "encoder", "decoder"}


def test_fid_answers_from_a_passage_that_is_not_the_first(tmp_path, bart):
    flags = "--sessions 2 --speakers second -m fid_rag --retrieve-by turn --n-docs 7 --retriever-steps 0 -bs 16"
    path = train(tmp_path / "model", bart, write_corpus(tmp_path, planted), flags, "-eps 4 --label-truncate 4")
    replies = [reply for reply in load(path).reply(unseen_states()) if "aunt" not in reply.retrieved[0].text]
    right = [any(f"her {reply.text[2:]}." in found.text for found in reply.retrieved[1:]) for reply in replies]
    assert len(right) > 30 and sum(right) / len(right) > 0.9


def test_only_the_top_passages_are_read_and_they_are_reported(bart):
    model = agent("fid_rag", bart, n_docs=2)
    state = DialogueState(tuple(session(line, "Hello!") for line in NOISE), session("Any news?").turns)
    (reply,) = model.reply([state])
    assert [found.text for found in reply.retrieved] == [f"{NOISE[one.session - 1]}\nHello!" for one in reply.retrieved]
    assert len(reply.retrieved) == 2 and sum(found.probability for found in reply.retrieved) == pytest.approx(1)
    only_those = state._replace(past=tuple(state.past[found.session - 1] for found in reply.retrieved))
    assert losses(model, [only_those]) == pytest.approx(losses(model, [state]), rel=1e-5)


def test_a_long_passage_and_a_long_context_fit_the_backbone(bart):
    long = session(*NOISE * 20)
    assert losses(agent("fid_rag", bart), [DialogueState((long,), long.turns)])[0] > 0


def test_the_chat_shows_what_was_retrieved(bart, capsys):
    parlai("interactive -m fid_rag --label-truncate 3 --backbone", bart, stdin="My goat\n/new\nHi\n/why\n")
    assert "100%  session 1: My goat" in capsys.readouterr().out
