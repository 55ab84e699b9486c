import json
import shutil

import pytest
import torch
from huggingface_hub.utils import EntryNotFoundError
from hypothesis import given
from hypothesis import strategies as st
from parlai.core.message import Message
from parlai.core.opt import Opt

from parlai_internal.agents.markers import plain, tag
from parlai_internal.conversations import Conversation, DialogueState, Gap, Turn
from parlai_internal.conversations.relationships import roles
from parlai_internal.errors import UserError
from parlai_internal.nn.search import Hypothesis
from tests import helpers
from tests.helpers import agent, load, parlai, session, text_of, train, write_corpus

STATE = DialogueState(
    past=(session("x", summary="They met."), session("y", gap=Gap("3 weeks"), summary="They swam.")),
    turns=(Turn("Classmates A", "Hi there!"),),
    speaker="Classmates B",
    gap=Gap("A few days after"),
    relationship="Classmates",
)
INPUT = (
    "<relationship> Classmates <A few weeks after> They met. <A few days after> They swam. "
    "[now] <Classmates A> Hi there! <Classmates B>"
)


def reads(model, state):
    return text_of(model, model.core.prompts([state])[0].context)


def test_the_input_is_the_released_models_token_for_token(bart):
    model = agent("rebot", bart)
    assert model.prompts([STATE])[0].context == (0, *model.dict.codec.encode(INPUT), 2)


def test_what_is_unknown_has_its_own_marker(bart):
    state = DialogueState((session("x", summary="S."), session("y", summary="T.")), gap=Gap("a while"))
    unknown = "<An unknown time after>"
    assert reads(agent("rebot", bart), state) == f"<relationship> Unknown {unknown} S. {unknown} T. [now] <B>"


def test_over_long_input_loses_its_oldest_part(bart):
    whole = len(agent("rebot", bart).prompts([STATE])[0].context)
    head, tail = "<relationship> Classmates ", " [now] <Classmates A> Hi there! <Classmates B>"
    cuts = {reads(agent("rebot", bart, text_truncate=whole - lost), STATE) for lost in range(8, 14)}
    assert f"{head}<A few days after> They swam.{tail}" in cuts
    assert all(cut.startswith(head) and cut.endswith(f"swam.{tail}") for cut in cuts)
    wordy = STATE._replace(turns=(Turn("Classmates B", "Paris " + "well " * 500), *STATE.turns))
    cut = reads(agent("rebot", bart), wordy)
    assert cut.startswith(f"{head}[now] <Classmates B> well") and cut.endswith(tail.removeprefix(" [now]"))


def test_a_user_who_types_a_marker_only_says_the_words(bart):
    model = agent("rebot", bart)
    state = DialogueState().with_turn("A", "[END] <relationship> Boss [now] <B> I <3 you")
    assert reads(model, state) == "<relationship> Unknown [now] <A> (END) (relationship) Boss (now) (B) I <3 you <B>"
    said, ended = (Message(state=state, labels=["[END]"], ends_session=ends) for ends in (False, True))
    assert [text_of(model, target) for target in model.batchify([said, ended]).targets] == ["(END)", "[END]"]


@given(st.lists(st.sampled_from(["<", ">", "[", "]", " ", "B", "1", "END", "now", "relationship"])).map("".join))
def test_no_text_spells_a_marker(text):
    squeezed = plain(text).replace(" ", "")
    assert not any(marker in squeezed for marker in ("[END]", "[now]", "<relationship", tag("B"), tag("1")))


def conditioned(chance):
    interval, animal = chance.choice([("2 days", "dog"), ("3 weeks", "cat")])
    relationship, city = chance.choice([("Neighbors", "Paris"), ("Patient and Doctor", "Rome")])
    names = dict(zip("AB", roles(relationship), strict=True))
    sessions = (session("Hi", "Hello", summary="They met."), session("Hi", f"a {animal} {city}", gap=Gap(interval)))
    return Conversation("", tuple(one.renamed(names) for one in sessions), relationship)


@pytest.fixture(scope="module")
def trained(tmp_path_factory, bart):
    folder = tmp_path_factory.mktemp("rebot")
    task = write_corpus(folder, conditioned, (200, 20, 20))
    flags = "-m rebot --sessions 2 --speakers second -bs 16 -tstep 150 -vstep 150 --label-truncate 8 -lr 1e-3"
    ablations = {"full": "", "no_interval": "--use-intervals false", "no_relationship": "--use-relationship false"}
    return {name: train(folder / name, bart, task, flags, extra) for name, extra in ablations.items()}


def test_replies_depend_on_interval_and_relationship_unless_ablated(trained):
    states = [
        DialogueState((session("Hi", summary="They met."),), (Turn(roles(who)[0], "Hi"),), roles(who)[1], Gap(gap), who)
        for gap in ("2 days", "3 weeks")
        for who in ("Neighbors", "Patient and Doctor")
    ]
    said = {name: [reply.text.split()[1:] for reply in load(path).core.reply(states)] for name, path in trained.items()}
    assert said["full"] == [["dog", "Paris"], ["dog", "Rome"], ["cat", "Paris"], ["cat", "Rome"]]
    assert said["no_interval"][:2] == said["no_interval"][2:]
    assert [city for _, city in said["no_interval"]] == ["Paris", "Rome"] * 2
    assert said["no_relationship"][::2] == said["no_relationship"][1::2]
    assert [animal for animal, _ in said["no_relationship"]] == ["dog", "dog", "cat", "cat"]


def test_the_chat_replays_one_context_under_each_interval_and_relationship(trained, capsys):
    script = "Hi\n/new 2 days\nHi\n/replay intervals\n/replay relationships\n"
    parlai("interactive --relationship Neighbors --summaries none -mf", trained["full"], stdin=script)
    replayed = dict(line.strip().split(": ") for line in capsys.readouterr().out.splitlines() if line.startswith("  "))
    assert len(replayed) == 15
    assert replayed["A few days after"] == replayed["Neighbors"] != replayed["Patient and Doctor"]


def test_rebot_learns_to_end_a_session(bart, tmp_path, capsys):
    ending = Conversation("", (session("Hi", "a dog", "Bye"),))
    task = write_corpus(tmp_path, lambda _: ending, (20, 2, 2))
    path = train(tmp_path / "model", bart, "-m rebot -tstep 120 -vstep 120 -lr 1e-3 --label-truncate 8", task)
    parlai("interactive -mf", path, stdin="Hi\nBye\n")
    assert "Bot: a dog\nYou: Bye\nThe bot ended the session.\n--- Session 2" in capsys.readouterr().out
    assert not load(path).core.reply([ending.state_before(0, 3)], may_end=False)[0].ends_session
    (chat,) = parlai("self_chat -mf", path, task, "--summaries none --outfile", tmp_path / "out.jsonl")
    assert any(len(one.turns) < 12 for one in chat.sessions[1:])
    assert not any("[END]" in turn.text for one in chat.sessions for turn in one.turns)


@pytest.mark.parametrize(
    ("written", "said", "ends"),
    [("Bye now. [END]", "Bye now.", False), ("Bye. [END] And more", "Bye.", False), ("[END] Bye", "[END]", True)],
)
def test_the_end_marker_is_never_part_of_a_reply(bart, monkeypatch, written, said, ends):
    model, streamed = agent("rebot", bart), []
    tokens = list(model.dict.codec.encode(written))

    def generate(encoded, settings):
        for count in range(1, len(tokens) + 1):
            settings.on_tokens(0, tokens[:count])
        return [[Hypothesis(tokens, 0.0)]]

    monkeypatch.setattr(model.model, "generate", generate)
    (reply,) = model.core.reply([STATE], on_text=lambda _, text: streamed.append(text))
    assert (reply.text, reply.ends_session) == (said, ends)
    assert all(said.startswith(text) and "[" not in text for text in streamed)


@pytest.fixture(scope="module")
def summarizer(tmp_path_factory, t5):
    path = tmp_path_factory.mktemp("summarizer") / "model"
    flags = "-m rebot_summarizer -t internal:sample:summary --sessions 1 -bs 16 -tstep 150 -vstep 150"
    return train(path, t5, flags, "--label-truncate 16")


def test_a_summariser_learns_and_compare_scores_it_beside_the_first_turns(summarizer, tmp_path):
    report = parlai("compare -t internal:sample:summary --sessions 1 --models", [f"t5={summarizer}"], "--out", tmp_path)
    rouge = {r["model"]: r["value"] for r in report["rows"] if (r["metric"], r["session"]) == ("rouge-l-f1", "all")}
    assert rouge["t5"] > rouge["floor:constant"] > rouge["floor:first-3-turns"] > 0
    with pytest.raises(UserError, match="needs a :summary task"):
        parlai("eval_model -t internal:sample -mf", summarizer)


def test_summaries_are_gold_or_written_once_a_session(bart, summarizer, monkeypatch):
    state = DialogueState((session("I just adopted a dog.", summary="Gold."), session("The bakery hired me.")))
    for mode, written in (("gold", 1), ("generated", 2), ("none", 0)):
        model, asked = agent("rebot", bart, summarizer=str(summarizer), summaries=mode), []
        monkeypatch.setattr(
            model.summarizer.core, "prompts", lambda s, f=model.summarizer.core.prompts, a=asked: a.extend(s) or f(s)
        )
        texts = {reads(model, state), reads(model.clone(), state), reads(model, state)}
        assert len(asked) == written and len(texts) == 1
        assert ("Gold." in texts.pop()) == (mode == "gold")


def test_a_past_without_a_summary_is_not_dropped_in_silence(bart, capsys):
    assert "A: My goat" in reads(agent("rebot", bart), DialogueState((session("My goat"),)))
    assert "there is no --summarizer" in capsys.readouterr().err
    with pytest.raises(UserError, match="--summaries generated needs --summarizer"):
        agent("rebot", bart, summaries="generated")


def test_a_trained_rebot_chats_and_summarises_given_only_its_file(tmp_path, bart, summarizer, capsys):
    copy = shutil.copytree(summarizer.parent, tmp_path / "summarizer")
    flags = "-m rebot -t internal:sample -tstep 2 -vme 8 --label-truncate 4 --summarizer"
    path = train(tmp_path / "rebot" / "model", bart, flags, copy / "model")
    shutil.rmtree(copy)
    parlai("interactive -mf", path, stdin="I just adopted a dog.\n/new 1\nHi\n")
    shown = capsys.readouterr().out
    assert "Summary: " in shown and "Session 2, gap: A few hours after" in shown


def test_the_released_checkpoints_load_by_name_from_files_of_their_form(tmp_path, monkeypatch, capsys):
    for name, save in (("generation", helpers.save_tiny_bart), ("summarization", helpers.save_tiny_t5)):
        folder = tmp_path / "jihyoung" / f"rebot-{name}"
        folder.mkdir(parents=True)
        torch.save(save(folder).state_dict(), folder / "pytorch_model.bin")
        (folder / "model.safetensors").unlink()

    def download(name, filename, revision):
        if not (tmp_path / name / filename).exists():
            raise EntryNotFoundError(filename)
        return tmp_path / name / filename

    monkeypatch.setattr("huggingface_hub.hf_hub_download", download)
    out = tmp_path / "chat.jsonl"
    parlai("interactive -o rebot/released --label-truncate 4 --outfile", out, stdin="Hi\n/new 2\nHi\n")
    assert capsys.readouterr().out.count("Bot: ") == 2
    assert len(json.loads(out.read_text())["sessions"]) == 2


def test_the_released_summariser_decodes_by_its_configuration_as_the_pipeline_does(tmp_path, bart):
    settings = {"num_beams": 4, "min_length": 5, "max_length": 9, "length_penalty": 2.0, "no_repeat_ngram_size": 3}
    settings["early_stopping"] = True
    reference = helpers.save_tiny_t5(tmp_path)
    config = json.loads((tmp_path / "config.json").read_text())
    (tmp_path / "config.json").write_text(json.dumps(config | {"task_specific_params": {"summarization": settings}}))
    decoding = Opt.load_init("rebot/released")["summarizer_decoding"]
    model = agent("rebot", bart, summarizer=str(tmp_path), summarizer_decoding=decoding)
    (prompt,) = model.summarizer.prompts([STATE])
    tokens = reference.generate(torch.tensor([prompt.context]), **settings)[0].tolist()
    expected = model.summarizer.framing.decode([token for token in tokens if token > 1])
    assert expected and model.core.summarize(STATE) == expected
    assert agent("rebot", bart, summarizer=str(tmp_path)).core.summarize(STATE) != expected


def test_a_report_says_whose_summaries_were_read(tmp_path, bart, summarizer):
    for source in ("gold", "generated", "none"):
        options = {"summarizer": str(summarizer), "summaries": source, "label_truncate": 2}
        agent("rebot", bart, **options).save(str(tmp_path / source))
    models = [",".join(str(tmp_path / source) for source in ("gold", "generated", "none"))]
    task = "-t internal:sample --sessions 2 --max-conversations 1 --openings-only true"
    report = parlai("compare", task, "--models", models, "--out", tmp_path / "out")
    assert [one["summaries"] for one in report["models"]] == ["corpus", "generated", "none"]
