import random

import pytest
import torch
from parlai.core.opt import Opt

from parlai_internal.conversations import Conversation, DialogueState
from parlai_internal.errors import UserError
from parlai_internal.llm.pretrained import load_pretrained
from tests.helpers import PETS, agent, load, losses, parlai, save_tiny_bart, session, train, write_corpus
from tests.llms import save_tiny_nli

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
    return sum("aunt" in reply.retrieved[0].text for reply in model.core.reply(unseen_states())) / 60


@pytest.fixture(scope="module")
def flags(tmp_path_factory):
    corpus = write_corpus(tmp_path_factory.mktemp("planted"), planted)
    model = "-m fid_rag --retrieve-by turn --n-docs 7 --retriever-layers 1 --new-layers-lr-scale 1 --label-truncate 4"
    return [*corpus, *model.split(), "--sessions", "2", "--speakers", "second", "-bs", "16"]


@pytest.fixture(scope="module")
def reader(tmp_path_factory, bart, flags):
    """FiD over an untrained retriever. RAG needs a backbone that can read, as a pretrained one can."""
    return train(tmp_path_factory.mktemp("reader") / "model", bart, flags, "--retriever-steps 0 -tstep 200 -lr 2e-3")


def test_rag_trains_the_retriever_and_fid_then_leaves_it_alone(tmp_path, reader, flags):
    path = train(tmp_path / "model", reader, flags, "--retriever-steps 30 -lr 1e-3 -tstep 30")
    after_rag = load(f"{path}.checkpoint")
    assert recall_at_one(load(reader)) < 0.3 and recall_at_one(after_rag) > 0.9

    parlai("train_model -tstep 35 -mf", path)
    earlier, later = after_rag.model.state_dict(), load(f"{path}.checkpoint").model.state_dict()
    moved = {name.split(".")[0] for name in earlier if not earlier[name].equal(later[name])}
    assert moved == {"embeddings", "encoder", "decoder"}


def test_fid_answers_from_a_passage_that_is_not_the_first(reader):
    replies = [reply for reply in load(reader).core.reply(unseen_states()) if "aunt" not in reply.retrieved[0].text]
    right = [any(f"her {reply.text[2:]}." in found.text for found in reply.retrieved[1:]) for reply in replies]
    assert len(right) > 30 and sum(right) / len(right) > 0.9


def test_only_the_top_passages_are_read_and_they_are_reported(bart):
    model = agent("fid_rag", bart, n_docs=2)
    state = DialogueState(tuple(session(line, "Hello!") for line in NOISE), session("Any news?").turns)
    (reply,) = model.core.reply([state])
    assert [found.text for found in reply.retrieved] == [f"{NOISE[one.session - 1]}\nHello!" for one in reply.retrieved]
    assert len(reply.retrieved) == 2 and sum(found.probability for found in reply.retrieved) == pytest.approx(1)
    only_those = state._replace(past=tuple(state.past[found.session - 1] for found in reply.retrieved))
    assert losses(model, [only_those]) == pytest.approx(losses(model, [state]), rel=1e-5)


def test_a_long_passage_and_a_long_context_fit_the_backbone(bart):
    long = session(*NOISE * 20)
    assert losses(agent("fid_rag", bart), [DialogueState((long,), long.turns)])[0] > 0


def test_the_chat_shows_what_was_retrieved(bart, capsys):
    parlai("interactive -m fid_rag --label-truncate 3 --backbone", bart, stdin="My goat\n/new\nHi\n/why\n")
    assert "Retrieved session 1: My goat" in capsys.readouterr().out


@pytest.mark.parametrize("rank", [0, 2])
def test_a_sentence_encoder_ranks_as_it_would_alone_then_trains_and_is_saved(tmp_path, bart, flags, rank):
    encoder, state = save_tiny_nli(tmp_path / "encoder", ["a", "b"]), unseen_states()[0]
    texts = [turn.text for turn in state.past[0].turns]
    start = agent("fid_rag", bart, retriever_encoder=str(encoder), retrieve_by="turn", n_docs=7, lora_rank=rank)
    alone, tokenizer = load_pretrained("AutoModel", str(encoder), "", torch.device("cpu"))
    states = [alone(**tokenizer(text, return_tensors="pt"))[0].mean(1) for text in (state.turns[0].text, *texts)]
    expected = (torch.cosine_similarity(states[0], torch.cat(states[1:])) / 0.1).softmax(0).tolist()

    def chances(model):
        return [one.probability for one in sorted(model.core.reply([state])[0].retrieved)]

    assert chances(start) == pytest.approx(expected, abs=1e-5)
    path = train(
        tmp_path / "model",
        bart,
        flags[:6],
        f"--retrieve-by turn --n-docs 7 --lora-rank {rank} -tstep 2 -vme 2",
        "--sessions 2 --label-truncate 4 --retriever-encoder",
        encoder,
    )
    assert chances(load(path)) == chances(load(path)) != pytest.approx(expected, abs=1e-5)
    saved = [name for name in torch.load(path)["model"] if name.startswith("retriever.sentences.")]
    assert saved and all("lora_" in name for name in saved) == bool(rank)
    with pytest.raises(UserError, match="--retriever-layers applies only"):
        agent("fid_rag", bart, retriever_encoder=str(encoder), retriever_layers=1)


def test_the_papers_preset_reads_256_tokens_at_a_time_and_has_one_rate(tmp_path):
    save_tiny_bart(tmp_path, max_position_embeddings=512)
    preset = Opt.load_init("fid_rag/paper")
    model = agent("fid_rag", tmp_path, **{key: preset[key] for key in ("text_truncate", "passage_truncate")})
    long = session(*NOISE * 20)
    with torch.no_grad():
        read = model.model.read(model.prompts([DialogueState((long,), long.turns)]))
    assert 250 < read.packing.lengths[0] <= 256 and preset["new_layers_lr_scale"] == 1
