import pytest
import torch
from parlai.core.message import Message

from parlai_internal.conversations import DialogueState
from parlai_internal.errors import UserError
from tests.helpers import agent, load, losses, parlai, session, text_of, train, unsettle, varied_states

NOW = session("Hello again!").turns
DOG = DialogueState((session("I just adopted a dog.", "Wonderful"), session("The bakery hired me.")), NOW)
TRIP = DialogueState((session("I am going to Paris soon.", "Wonderful"), session("I have to go now.")), NOW)
BEST = {"utterance_vectors": "words", "session_memories": 12, "guided_switch": True}
each_design = pytest.mark.parametrize("design", [{}, BEST], ids=["paper", "best"])


@torch.no_grad()
def distributions(model, states):
    network = model.model.eval()
    encoded = network.encode(model.prompts(states))
    hidden = network.decode(encoded, [(5,)] * len(states))
    return (
        encoded,
        network.log_probs(hidden, encoded, torch.arange(len(states)), torch.zeros(len(states))).exp(),
        network.logits(hidden).softmax(1),
    )


@each_design
def test_the_mixture_sums_to_one_and_copies_only_tokens_of_the_past(bart, design):
    model, states = unsettle(agent("haht", bart, **design)), varied_states()
    encoded, mixed, generic = distributions(model, states)
    assert mixed.sum(1).tolist() == pytest.approx([1] * len(states), abs=1e-5)
    for row, state in enumerate(states):
        said = {token for one in state.past for turn in one.turns for token in model.dict.txt2vec(f" {turn.text}")}
        boosted = set((mixed[row] > generic[row] * 1.001).nonzero()[:, 0].tolist())
        assert boosted <= said and bool(boosted) == bool(said)
        if said:
            history = encoded.vocabulary.logits[row].softmax(0)
            assert set(encoded.vocabulary.tokens[history > 0].tolist()) == said


@each_design
def test_the_training_loss_is_the_one_that_is_evaluated(bart, design):
    model = unsettle(agent("haht", bart, dropout=0.0, **design))
    batch = model.batchify([Message(state=state, labels=["a dog"]) for state in varied_states()])
    trained, evaluated = (model.model.train(mode)(batch.prompts, batch.targets).loss for mode in (True, False))
    assert torch.allclose(trained, evaluated, atol=1e-4)


@each_design
def test_haht_without_a_past_equals_its_backbone(bart, design):
    bare = DOG._replace(past=())
    expected = losses(agent("blenderbot", bart, speaker_tags=True), [bare])[0]
    assert losses(unsettle(agent("haht", bart, **design)), [bare, DOG])[0] == pytest.approx(expected, rel=1e-5)


def test_each_session_is_one_memory_and_every_turn_of_it_counts(bart):
    model = unsettle(agent("haht", bart))
    encoded, *_ = distributions(model, [DOG])
    assert encoded.packing.lengths == [2 + len(model.prompts([DOG])[0].context)]
    model = agent("haht", bart, history_switch=False)
    for place in (0, 29):
        lines = [["Hello!"] * place + [news] + ["Hello!"] * (29 - place) for news in ("a dog", "Paris")]
        first, second = losses(model, [DialogueState((session(*turns),), NOW) for turns in lines])
        assert abs(first - second) > 1e-6


def test_without_hier_the_past_is_one_text_with_no_aggregator(bart):
    model = agent("haht", bart, hierarchical=False)
    (((text,),),) = [prompt.past for prompt in model.prompts([DOG])]
    assert text_of(model, text) == "User: I just adopted a dog.\nAssistant: Wonderful\nUser: The bakery hired me."
    assert not any("aggregator" in name for name in model.model.state_dict())
    assert len(set(losses(model, [DOG, TRIP]))) == 2


def test_without_hist_the_model_is_blind(bart):
    model = agent("haht", bart, history_encoder=False)
    assert set(model.model.state_dict()) == set(agent("blenderbot", bart).model.state_dict())
    assert losses(model, [DOG]) == losses(model, [TRIP]) == losses(model, [DOG._replace(past=())])


def test_without_sw_the_past_is_read_but_never_copied(bart):
    model = unsettle(agent("haht", bart, history_switch=False))
    _, mixed, generic = distributions(model, [DOG, TRIP])
    assert torch.allclose(mixed, generic) and not torch.allclose(mixed[0], mixed[1])


def test_an_utterance_is_encoded_once_a_batch_and_a_finished_session_once_for_good(bart):
    model, read = agent("haht", bart), []
    model.model.history.encoder.register_forward_hook(lambda _, inputs, __: read.append(len(inputs[1].lengths)))
    model.model.train()(model.prompts([DOG, DOG, TRIP]), [(5,)] * 3)
    assert read == [5]
    for state in (DOG, DOG.with_turn("B", "Hi"), DOG.next_session()):
        model.core.reply([state])
    assert read == [5, 3, 1]
    model.model.train()
    model.core.reply([DOG])
    assert read == [5, 3, 1, 3]


def test_haht_learns_what_only_the_past_can_tell(pet_haht, pets):
    accuracy = {
        past: float(parlai("eval_model -dt test -mf", pet_haht, pets, "--past", past)["accuracy"])
        for past in ("own", "none", "swapped")
    }
    assert accuracy["own"] > 0.95 and accuracy["none"] < 0.3 and accuracy["swapped"] < 0.3


def test_with_the_switch_off_it_learns_from_its_memories_alone(bart, pets, tmp_path):
    flags = "-o haht/best --guided-switch false --history-switch false -bs 16 -eps 4 --label-truncate 8"
    train(tmp_path / "model", bart, pets, flags, "--new-layers-lr-scale 1")
    own, swapped = (
        float(parlai("eval_model -dt test -mf", tmp_path / "model", pets, "--past", past)["accuracy"])
        for past in ("own", "swapped")
    )
    assert own > 0.9 and swapped < 0.3


def test_several_memories_each_hold_one_speakers_turns_and_say_whose_and_how_old(bart):
    model = unsettle(agent("haht", bart, **BEST | {"session_memories": 4}))
    state = DialogueState((session("a", "b", "c", "d", "e"), session("f")), NOW)
    (prompt,) = model.prompts([state])
    said = [[model.dict.vec2txt(turn).strip() for turn in stretch] for stretch in prompt.past]
    assert said == [["b"], ["d"], ["a"], ["c", "e"], ["f"]]
    assert prompt.sources == ((True, 2), (True, 2), (False, 2), (False, 2), (False, 1))
    alone = [losses(model, [one])[0] for one in (state, DOG)]
    assert losses(model, [state, DOG]) == pytest.approx(alone, rel=1e-4)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"session_memories": 3}, "give 1 or an even number"),
        ({"session_memories": 2, "hierarchical": False}, "does not apply with --hierarchical false"),
        ({"guided_switch": True, "history_switch": False}, "does not apply with --history-switch false"),
        ({"utterance_vectors": "words", "history_encoder": False}, "does not apply with --history-encoder false"),
    ],
)
def test_a_design_that_cannot_be_is_refused(bart, options, cause):
    with pytest.raises(UserError, match=cause):
        agent("haht", bart, **options)


def test_copying_follows_the_beams(pet_haht):
    pets = ["dog", "goat", "snake"]
    question = session("Do you remember what pet I have?").turns
    pasts = [session(f"I just adopted a {pet}.", "That is great news!", "Any news?", "Good morning!") for pet in pets]
    model = load(pet_haht, inference="beam", beam_size=4)
    replies = model.core.reply([DialogueState((past,), question) for past in pasts])
    assert [reply.text for reply in replies] == [f"a {pet}" for pet in pets]
