import pytest
import torch
import torch.nn.functional as F
import transformers
from hypothesis import given
from hypothesis import strategies as st
from parlai.core.message import Message

from parlai_internal.conversations import Conversation, DialogueState, Gap, Session, Turn
from parlai_internal.errors import UserError
from parlai_internal.nn import block_attention
from parlai_internal.nn.trees import plant
from parlai_internal.tasks.sample.corpus import sample
from tests.causal_models import CONTROL, FAMILIES
from tests.helpers import agent, load, losses, parlai, session, train, unsettle, varied_states

each_family = pytest.mark.parametrize("family", FAMILIES)
STATE = DialogueState((session("I have a goat.", "Lovely!"),), session("Hello again!").turns, gap=Gap("3 days"))
MODELS = [
    ("blenderbot", {"paste_past": "both"}),
    ("rebot", {}),
    ("recall", {}),
    ("recall", {"ranking": "words"}),
    ("recall", {"past_tokens": 60, "pointer": True}),
]


def spelled(model, state):
    return model.dict.codec.spell(model.prompts([state])[0].context)


def examples_of(conversation: Conversation, speaker):
    places = [(n, t) for n, one in enumerate(conversation.sessions) for t, (who, _) in enumerate(one.turns)]
    examples = [(conversation.state_before(n, t), conversation.sessions[n].turns[t].text) for n, t in places]
    return [(state, text) for state, text in examples if state.speaker == speaker]


@each_family
def test_the_input_is_the_templates_and_the_loss_and_reply_are_transformers(causal, family):
    model = agent("blenderbot", causal(family), paste_past="turns")
    tokenizer = transformers.AutoTokenizer.from_pretrained(causal(family))
    said = ["(New chat)\nI have a goat.", "Lovely!", "(New chat; gap: 3 days)\nHello again!"]
    messages = [{"role": role, "content": text} for role, text in zip(["user", "assistant"] * 2, said, strict=False)]
    if family == "Gemma2":
        messages[0]["content"] = f"Chat as a friend.\n\n{said[0]}"
    else:
        messages.insert(0, {"role": "system", "content": "Chat as a friend."})
    if tokenizer.chat_template:
        assert spelled(model, STATE) == tokenizer.apply_chat_template(
            messages, add_generation_prompt=True, tokenize=False
        )
    else:
        assert spelled(model, STATE).endswith(
            "\nAssistant: Lovely!\nUser: (New chat; gap: 3 days)\n Hello again!\nAssistant:"
        )

    source = transformers.AutoModelForCausalLM.from_pretrained(causal(family)).eval()
    context, target = model.prompts([STATE])[0].context, model.core.target("How is the goat?")
    assert tokenizer.decode(target[-1]) == ("<|im_end|>" if tokenizer.chat_template else "<|endoftext|>")
    with torch.no_grad():
        logits = source(torch.tensor([context + target[:-1]])).logits[0, -len(target) :]
    expected = F.cross_entropy(logits, torch.tensor(target), reduction="sum").item()
    assert model.core.score([STATE], ["How is the goat?"]) == [(pytest.approx(expected, rel=1e-4), len(target))]
    written = source.generate(torch.tensor([context]), max_new_tokens=11, eos_token_id=list(model.shape.ends))
    assert model.core.reply([STATE])[0].text == model.dict.vec2txt(written[0, len(context) :])


@each_family
@pytest.mark.parametrize("decoding", [{}, {"inference": "beam", "beam_size": 3}], ids=str)
def test_a_reply_does_not_depend_on_batch_mates(causal, family, decoding):
    model, states = agent("recall", causal(family), label_truncate=5, **decoding).core, varied_states()[:4]
    assert [one.text for one in model.reply(states)] == [model.reply([state])[0].text for state in states]


@pytest.mark.parametrize(
    ("family", "name", "options"),
    [*(("Llama", *model) for model in MODELS), *((family, "recall", {"past_tokens": 60}) for family in FAMILIES)],
    ids=str,
)
def test_a_whole_conversation_in_one_batch_has_the_loss_and_gradient_of_turn_by_turn(causal, family, name, options):
    model = unsettle(agent(name, causal(family), precision="fp32", lora_rank=2, **options))
    talk = sample("valid")[0]
    messages = [Message(state=state, labels=[text]) for state, text in examples_of(talk, talk.speakers[1])[1:7]]
    assert len(messages) == 6
    trained = [weight for weight in model.model.train().parameters() if weight.requires_grad]

    def loss_and_gradient(batches):
        model.model.zero_grad()
        total = 0
        for batch in map(model.batchify, batches):
            model._local_metrics.clear()
            for part in model.passes(batch):
                loss = model.compute_loss(part) * sum(map(len, batch.targets))
                loss.backward()
                total += loss.item()
        return total, torch.cat([weight.grad.flatten() for weight in trained])

    (together, gradient), (apart, expected) = loss_and_gradient([messages]), loss_and_gradient([[m] for m in messages])
    assert together == pytest.approx(apart, rel=1e-5) and (gradient - expected).norm() < 1e-3 * expected.norm()


@pytest.mark.parametrize(("past_tokens", "sessions", "most"), [(400, slice(None), 1), (60, slice(-1, None), 1)])
def test_one_pass_reads_all_the_turns_of_a_session(causal, past_tokens, sessions, most):
    whole = Conversation("", tuple(session(*[f"a {pet}", "Yes"] * 4) for pet in ("dog", "goat", "cat")))
    wanted = range(3)[sessions]
    states, targets = zip(*(one for one in examples_of(whole, "B") if len(one[0].past) in wanted), strict=True)
    model, passes = agent("recall", causal("Llama"), ranking="words", past_tokens=past_tokens, text_truncate=200), []
    model.model.lm.register_forward_hook(lambda *_: passes.append(1))
    assert len(model.core.score(states, targets)) >= 4 and len(passes) == most


@given(st.lists(st.lists(st.integers(0, 2), min_size=1, max_size=7).map(tuple), min_size=1, max_size=6), st.booleans())
def test_each_token_of_a_tree_sees_its_own_sequence_and_no_more(sequences, may_branch):
    trees = plant(sequences, may_branch=may_branch)
    assert sorted(number for tree in trees for number in tree.paths) == list(range(len(sequences)))
    for tree in trees:
        visible = tree.visible(len(tree.tokens) + 2)
        assert may_branch or not tree.has_branches
        for number, path in tree.paths.items():
            assert tuple(tree.tokens[place] for place in path) == sequences[number]
            for position, place in enumerate(path):
                assert visible[place].nonzero()[:, 0].tolist() == path[: position + 1]
                assert tree.positions[place] == position


def test_a_gpus_passes_take_every_tree_once_and_stay_within_their_tokens(causal, monkeypatch):
    monkeypatch.setattr("parlai_internal.nn.causal._TOKENS_PER_GPU_PASS", 256)
    trees = plant([(n,) * length for n, length in enumerate((5, 9, 20, 60, 70, 120, 300))], may_branch=True)
    groups = agent("recall", causal("Llama")).model._filled_passes(trees)
    assert groups == [trees[:4], trees[4:6], trees[6:]]


@pytest.mark.parametrize("masked", [None, "at random", "a whole block"])
def test_attention_in_blocks_is_torchs_with_its_gradients(masked):
    torch.manual_seed(0)
    parts = [torch.randn(2, heads, 192, 8, requires_grad=True) for heads in (6, 2, 2)]
    mask = ((torch.rand(2, 1, 192, 192) < 0.5) | torch.eye(192).bool()).tril() if masked else None
    if masked == "a whole block":
        mask[..., 128:, 64:128] = False
    expected = F.scaled_dot_product_attention(*parts, mask, is_causal=not masked, scale=0.3, enable_gqa=True)
    found, direction = block_attention.attend(*parts, mask, 0.3).transpose(1, 2), torch.randn_like(expected)
    torch.testing.assert_close(found, expected)
    ours, torchs = (torch.autograd.grad(one, parts, direction) for one in (found, expected))
    torch.testing.assert_close(ours, torchs, atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("family", ["Llama", "Gemma2", "GPT2"])
def test_bf16_stays_close_to_fp32_and_answers_a_padded_batch(causal, family):
    full, half = (agent("recall", causal(family), precision=one, past_tokens=60) for one in ("fp32", "bf16"))
    expected, found = losses(full, varied_states()), losses(half, varied_states())
    assert found != expected and found == pytest.approx(expected, rel=0.02)
    assert all(reply.text for reply in half.core.reply(varied_states()))


@pytest.fixture(scope="module")
def small_readers(causal):
    sizes = {"text_truncate": 120, "label_truncate": 12}
    return [agent(name, causal(family), **sizes | options) for name, options in MODELS for family in ("Qwen3", "GPT2")]


texts = st.lists(st.sampled_from([*CONTROL, "<|im_", "end|>", "\n", "a goat " * 40]) | st.text(max_size=9)).map("".join)
turns = st.lists(st.builds(Turn, st.sampled_from("AB"), texts), max_size=4).map(tuple)
gaps = st.none() | texts.map(Gap)
sessions = st.builds(Session, turns, gaps, st.none() | texts, times=st.just(()))


@given(st.lists(sessions, max_size=3).map(tuple), turns, gaps, texts)
def test_any_conversation_fits_and_no_text_becomes_a_control_token(small_readers, past, now, gap, text):
    for model in small_readers:
        (prompt,) = model.prompts([DialogueState(past, now, "B", gap, text)])
        limit = model.framing.positions if model.name == "recall" else 120
        assert len(prompt.context) <= limit
        marks = "".join(str(token) for token in prompt.context if token < len(CONTROL))
        assert marks in {"12" * messages + "134" for messages in range(2, 40, 2)} | {"0"}
        assert min(model.core.target(text)[:-1], default=99) >= len(CONTROL)


def test_truncation_drops_the_oldest_and_a_turns_own_passages_come_last(causal):
    filler = [session(*[f"Any news, number {number}?", "I went to Rome and Paris."] * 3) for number in range(9)]
    state = DialogueState((session("My goat"), *filler), session("Old " * 300, "Yes", "How is the goat?").turns)
    read = spelled(agent("recall", causal("Llama"), ranking="words", past_tokens=60, text_truncate=90), state)
    before, _, after = read.partition("How is the goat?")
    assert "Old" not in before and "goat" not in before and after.startswith("\n(Earlier, user) My goat")


def test_it_learns_what_only_the_past_can_tell_and_chats(tmp_path, causal, pets, capsys):
    flags = "-m recall --retriever lexical -bs 8 -tstep 100 -vstep 100 --label-truncate 6"
    path = train(tmp_path / "model", causal("Llama"), pets, flags)
    own, none = (parlai("eval_model -dt test -mf", path, pets, "--past", past)["ppl"] for past in ("own", "none"))
    assert float(own) < 0.8 * float(none)
    parlai("interactive -mf", path, stdin="I just adopted a goat.\n/new 3 days\nDo you remember what pet I have?\n")
    assert capsys.readouterr().out.count("Bot: ") == 2
    assert (load(path).opt["group_size"], load(path).opt["validation_max_exs"]) == (128, 512)


@pytest.mark.parametrize(
    ("name", "options", "cause"),
    [
        ("haht", {}, "is a decoder-only language model, and -m haht needs a BART or BlenderBot"),
        ("fid_rag", {}, "-m fid_rag needs a BART"),
        ("blenderbot", {"speaker_tags": False}, "a chat says who speaks"),
        ("recall", {"relu_dropout": 0.1}, "--relu-dropout does not apply"),
        ("recall", {"text_truncate": 12}, "--text-truncate 12: must be at least"),
    ],
)
def test_what_such_a_backbone_cannot_do_gets_one_line(causal, name, options, cause):
    with pytest.raises(UserError, match=cause):
        agent(name, causal("Llama"), **options)


def test_the_real_smollm2_is_read_as_its_own_tokenizer_would():
    name = "HuggingFaceTB/SmolLM2-135M-Instruct"
    model, state = agent("blenderbot", name), DialogueState(turns=session("What is the capital of France?").turns)
    tokenizer = transformers.AutoTokenizer.from_pretrained(name)
    assert list(model.prompts([state])[0].context) == tokenizer.encode(spelled(model, state))
    assert "Paris" in model.core.reply([state])[0].text
