"""The int8 engine against the plain path, on tiny models with random weights."""

from dataclasses import replace
from unittest import mock

import pytest
import torch
import transformers
from hypothesis import given
from hypothesis import strategies as st

from parlai_internal.conversations import DialogueState
from parlai_internal.nn import kernels
from parlai_internal.nn.engine.causal import CausalEngine
from parlai_internal.nn.engine.slots import Slots
from parlai_internal.nn.generator import _Decoding
from parlai_internal.nn.reply_cache import ReplyCache
from parlai_internal.nn.rotation import rotated
from tests import causal_models, helpers
from tests.helpers import agent, losses, session, unsettle, varied_states

pytestmark = pytest.mark.skipif(not kernels.has_int8_kernels(), reason="needs an x86 CPU with AVX2")
BEAMS = {"inference": "beam", "beam_size": 3}


@pytest.fixture(scope="module", params=["Llama", "Qwen2", "Mistral"])
def llama(request, tmp_path_factory):
    """Stored in bf16, with gains and biases that are not all one and zero."""
    folder = causal_models.save_tiny_causal(tmp_path_factory.mktemp("llama"), "Llama")
    sizes = causal_models.FAMILIES["Llama"][1] | {"hidden_size": 64, "sliding_window": None}
    vocabulary = transformers.AutoConfig.from_pretrained(folder).vocab_size
    config = getattr(transformers, f"{request.param}Config")(vocab_size=vocabulary, eos_token_id=0, **sizes)
    model = transformers.AutoModelForCausalLM.from_config(config)
    for weight in model.parameters():
        weight.data += 0.2 * torch.randn_like(weight) * (weight.dim() == 1)
    model.bfloat16().save_pretrained(folder)
    return folder


def engine_of(model):
    return model.model.kernels(int8=True).built_engine


def hypotheses(model, states):
    return model.core.run(model.prompts(states), None, model.core.search).hypotheses


@pytest.mark.parametrize("options", [{}, {"lora_rank": 4}, {"pointer": True}], ids=str)
def test_a_decoder_only_model_scores_as_in_fp32(llama, options):
    exact, rough = (unsettle(agent("recall", llama, precision=p, **options)) for p in ("fp32", "int8"))
    rough.model.load_state_dict(exact.model.state_dict())
    found, expected = losses(rough, varied_states()), losses(exact, varied_states())
    assert found != expected and found == pytest.approx(expected, rel=0.02)
    assert engine_of(rough) and rough.model.lm.lm_head.weight.dtype == torch.bfloat16


def test_chat_takes_the_engine_and_the_plain_path_stays_exact(llama):
    model = agent("recall", llama, interactive_mode=True)
    model.core.reply(varied_states()[:1])
    assert engine_of(model)
    model.core.precision = model.core.precision._replace(asked="fp32")
    assert losses(model, varied_states()) == losses(agent("recall", llama), varied_states())


@pytest.mark.parametrize("decoding", [{}, BEAMS], ids=str)
@pytest.mark.parametrize("room", [None, 1])
def test_a_reply_depends_on_neither_batch_mates_nor_what_was_read_before(llama, decoding, room):
    model, states = agent("recall", llama, precision="int8", pointer=True, **decoding), varied_states()
    unsettle(model)
    alone = []
    for state in states:
        alone += model.core.reply([state])
        model.core.forget_text()
    if room:
        engine_of(model).slots._room = room
    told = {}
    assert model.core.reply(states, on_text=told.__setitem__) == alone
    assert model.core.reply(states[::-1]) == alone[::-1]
    assert all(alone[row].text.startswith(text) for row, text in told.items()) and (decoding or len(told) > 1)


def test_each_beam_has_the_score_of_its_own_tokens(llama):
    model, states = agent("recall", llama, precision="int8", beam_length_penalty=0, **BEAMS), varied_states()[:3]
    # A random model never ends a reply, so one of its own tokens is made the end.
    end = next(token for (one,) in hypotheses(model, states) for token in one.tokens[2:9] if token != one.tokens[0])
    model.model.shape = replace(model.shape, ends=[end])
    ended = [(n, one) for n, beams in enumerate(hypotheses(model, states)) for one in beams if len(one.tokens) < 11]
    prompts = model.prompts([states[n] for n, _ in ended])
    scores = model.core.run(prompts, [(*one.tokens, end) for _, one in ended], None).scores
    assert ended and [-score.loss for score in scores] == pytest.approx([one.score for _, one in ended], rel=0.01)


def test_what_was_read_is_not_read_again_until_it_is_forgotten(llama):
    model = agent("recall", llama, precision="int8")
    state = DialogueState((session("I have a goat, and she eats all that she sees.", "Lovely!"),)).with_turn("A", "Hi!")
    later = state.with_turn("B", "Hi!").with_turn("A", "Good.")

    def tokens_read(one):
        with mock.patch.object(CausalEngine, "feed", autospec=True, side_effect=CausalEngine.feed) as feed:
            model.core.reply([one])
        return sum(len(call.args[3][0]) for call in feed.call_args_list if len(call.args[3][0]) > 1)

    whole = tokens_read(state)
    assert whole == len(model.prompts([state])[0].context)
    tokens_read(DialogueState())
    assert 0 < tokens_read(later) < whole / 2
    model.core.forget_text()
    assert not any(engine_of(model).slots.tokens) and tokens_read(state) == whole


def test_work_that_breaks_off_leaves_nobody_with_anothers_keys(llama):
    model = agent("recall", llama, precision="int8")
    ana, ben, long = (DialogueState().with_turn("A", text) for text in ("My goat.", "A red hat.", "Hello. " * 100))
    before, _ = (model.core.score([state], ["Nice."]) for state in (ana, ben))
    allocate, failures = torch.Tensor.new_empty, [MemoryError]

    def failing_once(*arguments):
        if failures and len(arguments) == 6:
            raise failures.pop()
        return allocate(*arguments)

    with mock.patch.object(torch.Tensor, "new_empty", failing_once), pytest.raises(MemoryError):
        model.core.score([long], ["Nice."])
    assert model.core.score([ana], ["Nice."]) == before


def test_slots_go_back_within_their_room():
    slots = Slots(1, 1, 4, room=1024)
    slots.reserve(10, 500)
    slots.reserve(1, 100)
    assert len(slots.tokens) * slots.layers[0].shape[3] == 1024


@given(st.integers(1, 200))
def test_a_rotation_keeps_lengths_and_can_be_undone(size):
    x = torch.randn(3, size, generator=torch.Generator().manual_seed(size))
    assert torch.allclose(rotated(x).norm(dim=1), x.norm(dim=1), atol=1e-4)
    assert torch.allclose(rotated(rotated(x), back=True), x, atol=1e-4)


def mark(tokens):
    """Stands for a key: it depends on all that came before."""
    return float(hash(tuple(tokens)) % 9973)


sequences = st.lists(st.integers(0, 2), min_size=1, max_size=8)
steps = st.lists(st.tuples(st.lists(sequences, min_size=1, max_size=3), st.randoms(), st.sampled_from([20, 200])))


@given(steps)
def test_every_slot_holds_the_keys_of_its_own_tokens(batches):
    slots = Slots(1, 1, 1, room=512)

    def write(slot, tokens):
        for token in tokens:
            slots.tokens[slot].append(token)
            slots.layers[0][:, slot, 0, len(slots.tokens[slot]) - 1] = mark(slots.tokens[slot])

    for contexts, chance, length in batches:
        slots.reserve(2 * len(contexts), length)
        first = chance.randint(0, len(slots.tokens) - 2 * len(contexts))
        places = list(range(first, first + len(contexts)))
        for slot, context in zip(places, contexts, strict=True):
            slots.place(context[:-1], slot, range(first, slot))
            write(slot, context[len(slots.tokens[slot]) :])
        expected = contexts
        for _ in range(3):
            assert [slots.tokens[slot] for slot in places] == expected
            parents = chance.choices(range(len(places)), k=chance.randint(1, 2 * len(contexts)))
            places = slots.follow([places[parent] for parent in parents], first)
            assert sorted(places) == list(range(first, first + len(parents)))
            expected = [[*expected[parent], chance.randrange(3)] for parent in parents]
            for slot, tokens in zip(places, expected, strict=True):
                write(slot, tokens[-1:])
        for slot, tokens in enumerate(slots.tokens):
            held = slots.layers[0][1, slot, 0, : len(tokens), 0].tolist()
            assert held == [mark(tokens[: end + 1]) for end in range(len(tokens))]


@given(st.randoms(), st.integers(1, 70))
def test_the_reply_cache_follows_its_hypotheses_as_it_grows(chance, length):
    cache, expected = ReplyCache(torch.zeros(1), 1, 2, 1, 1), [[], []]
    for _ in range(length):
        parents = chance.choices(range(len(expected)), k=chance.choice([len(expected), chance.randint(1, 4)]))
        cache.follow(torch.tensor(parents))
        cache.lengthen()
        expected = [[*expected[parent], chance.randrange(999)] for parent in parents]
        cache.layers[0, :, :, 0, cache.length - 1, 0] = torch.tensor([row[-1] for row in expected])
    assert cache.layers[0, 1, :, 0, :length, 0].tolist() == expected


@pytest.mark.parametrize("variant", ["bart", "prelayernorm", "xlm"])
def test_a_decoders_steps_are_those_of_fp32(tmp_path, variant):
    helpers.save_tiny_bart(tmp_path, width=64)
    models = [agent("haht", tmp_path, precision=precision, lora_rank=4) for precision in ("fp32", "int8")]
    found = []
    for model in map(unsettle, models):
        network = model.model
        network.shape = replace(network.shape, variant=variant)
        for part in (network.decoder, *network.decoder.layers):
            part.variant = variant
        with model.core._inference():
            decoding = _Decoding(network, network.encode(model.prompts(varied_states()[:3])))
            steps = [decoding.first(), decoding.next(torch.arange(5, 11), torch.arange(6) // 2, None)]
            steps.append(decoding.next(torch.arange(5, 9), torch.tensor([1, 0, 4, 4]), torch.tensor([0, 2])))
            steps += [decoding.next(torch.arange(4) + n, torch.tensor([1, 0, 2, 3]), None) for n in range(5, 40)]
        found.append(torch.cat(steps).exp())
    assert engine_of(models[1]) and 0 < (found[0] - found[1]).abs().sum(1).max() < 0.15
