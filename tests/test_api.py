import pytest

from parlai_internal.api import DialogueState, Gap, UserError, load_model


def test_a_loaded_model_answers_from_its_past(pet_haht):
    model = load_model(pet_haht, inference="beam", beam_size=2)
    states = [
        DialogueState()
        .with_turn("A", f"I just adopted a {pet}.")
        .with_turn("B", "That is great news!")
        .next_session(Gap("3 days"))
        .with_turn("A", "Do you remember what pet I have?")
        for pet in ("dog", "goat")
    ]
    assert [reply.text for reply in model.reply(states)] == ["a dog", "a goat"]
    assert model.summarize(states[0]) is None


def test_what_is_not_our_model_is_refused(tmp_path, stock_model):
    with pytest.raises(UserError, match="not a saved model"):
        load_model(tmp_path / "nothing")
    with pytest.raises(UserError, match="ParlAI's own"):
        load_model(stock_model)
