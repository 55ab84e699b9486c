import json
from itertools import groupby

import pytest
from hypothesis import given
from hypothesis import strategies as st
from parlai.core.params import ParlaiParser

from parlai_internal.conversations import Conversation, Session, Turn
from parlai_internal.conversations.chronicles import ORDINALS
from parlai_internal.conversations.corpus import Corpus
from parlai_internal.errors import UserError
from parlai_internal.tasks.dealing import Dealer
from parlai_internal.tasks.loading import open_task
from parlai_internal.tasks.sample.corpus import sample
from parlai_internal.tasks.targets import SPEAKERS, Selection, Targets
from tests.helpers import parlai, train, words, write_lines, write_msc


def teacher(*arguments):
    return open_task(ParlaiParser().parse_args(words(*arguments)))


def numbered(layouts):
    """Conversations from lists of who speaks, in which every turn has a text of its own."""
    return [
        Conversation(
            str(c),
            tuple(
                Session(tuple(Turn(who, f"{c}.{s}.{t}") for t, who in enumerate(one))) for s, one in enumerate(layout)
            ),
        )
        for c, layout in enumerate(layouts)
    ]


corpora = st.lists(st.lists(st.text("XYZ", max_size=5), max_size=4), min_size=1, max_size=5).map(numbered)


@given(corpora, st.sampled_from(SPEAKERS), st.sets(st.integers(1, 4)), st.booleans())
def test_targets_are_the_turns_that_the_flags_describe(conversations, speakers, sessions, openings_only):
    expected = []
    for conversation in conversations:
        names = {"first": conversation.speakers[:1], "second": conversation.speakers[1:2]}.get(speakers, "XYZ")
        for number, one in enumerate(conversation.sessions, 1):
            spoken = [turn.text for turn in one.turns if turn.speaker in names and number in (sessions or {number})]
            expected += spoken[:1] if openings_only else spoken
    chosen = Selection(sessions=tuple(sessions), speakers=speakers, openings_only=openings_only)
    targets = Targets(Corpus.of("", conversations), chosen)
    assert [example.target for example in targets] == expected
    for example in targets:
        _, number, turn = map(int, example.target.split("."))
        assert (len(example.state.past), len(example.state.turns)) == (number, turn)


@given(corpora, st.integers(1, 7), st.integers(0, 40))
def test_an_epoch_deals_every_example_once_and_can_be_taken_up_anywhere(conversations, group_size, position):
    targets = Targets(Corpus.of("", conversations + numbered([["XY"]])), Selection(session_ends=True))
    dealer, resumed = Dealer(targets, group_size, 1), Dealer(targets, group_size, 1)
    dealt = [dealer.deal() for _ in range(2 * len(targets) + 41)]
    assert sorted(dealt[: len(targets)]) == sorted(dealt[len(targets) : 2 * len(targets)]) == [*range(len(targets))]
    resumed.position = position
    assert resumed.deal() == dealt[position]


def test_training_turns_come_in_shuffled_groups_that_share_a_past():
    task = teacher("-t internal:sample --group-size 8")
    messages = [task.act() for _ in range(80)]
    groups = [
        (key, len(list(run))) for key, run in groupby(messages, lambda m: (m["conversation_id"], m["state"].speaker))
    ]
    assert {size for _, size in groups} == {8}
    assert len({name for (name, _), _ in groups}) > 5


def test_a_swapped_past_is_another_conversations_and_nothing_else_changes():
    own, none, swapped = (
        teacher("-t internal:sample -dt valid --past", past).targets for past in ("own", "none", "swapped")
    )
    donors = sample("valid")[1:] + sample("valid")[:1]
    for true, bare, other in zip(own, none, swapped, strict=True):
        assert bare.state == true.state._replace(past=(), gap=None)
        assert other.state._replace(past=()) == true.state._replace(past=())
        donated = donors[true.conversation].sessions[: len(true.state.past)]
        for mine, theirs, seen in zip(true.state.past, donated, other.state.past, strict=True):
            assert [turn.text for turn in seen.turns] == [turn.text for turn in theirs.turns]
            assert {turn.speaker for turn in seen.turns} == {turn.speaker for turn in mine.turns}
            assert (seen.gap, seen.summary) == (mine.gap, theirs.summary)


def test_a_message_serves_stock_agents_and_logs_as_json():
    task = teacher("-t internal:sample:sessions=2+3 -dt valid")
    opening, _, third = (task.act() for _ in range(3))
    lines = [turn.text for turn in sample("valid")[0].sessions[1].turns]
    assert (opening["text"], third["text"], third["eval_labels"]) == ("__SILENCE__", "\n".join(lines[:2]), [lines[2]])
    assert "A few" in json.dumps(third) or "A couple" in json.dumps(third)


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("-t internal:sample --sessions 0", "--sessions 0"),
        ("-t internal:sample --sessions 9", "No targets in .* with --sessions 9"),
        ("-t internal:sample:past=mine", "--past mine"),
        ("-t internal:sample --mutators word_reverse", "--mutators"),
        ("-t internal:conversations", "needs --corpus"),
        ("-t internal:conversations --corpus nowhere", "--corpus nowhere: no such"),
    ],
)
def test_a_bad_flag_is_named(flags, cause):
    with pytest.raises(UserError, match=cause):
        teacher(flags)


def test_display_data_shows_whole_conversations(capsys):
    parlai("display_data -t internal:sample --speakers second --sessions 2 -n 1")
    shown, first = capsys.readouterr().out, sample("train")[0]
    opening, answer = first.sessions[1].turns[:2]
    assert f"--- Session 2, gap: {first.sessions[1].gap} ---\n  {': '.join(opening)}\n* {': '.join(answer)}" in shown
    assert first.sessions[0].turns[2].text in shown
    assert "600 in session 2" in shown


def test_msc_is_joined_by_id_with_its_gaps_and_summaries(tmp_path):
    write_msc(tmp_path)
    notes = {"initial_data_id": "x", "dialog": [{}, {"persona_text": "I knit."}], "followup": "LEAK", "newfact": "LEAK"}
    write_lines(tmp_path / "msc_personasummary/session_3/valid.txt", [notes])
    targets = teacher("-t internal:msc -dt valid --speakers second --corpus", tmp_path).targets
    first = targets.corpus.read(0)
    assert targets.per_session_number() == {1: 4, 2: 4, 3: 4}
    assert [one.turns[1] for one in first.sessions] == [("B", f"x{number} turn 1") for number in (1, 2, 3)]
    assert [one.gap for one in first.sessions] == [None, "1 days", "2 days"]
    assert [one.summary for one in first.sessions] == ["A: a1. B: b1.", "A: a2. B: b2.", "B: I knit."]
    with pytest.raises(UserError, match="no train split"):
        teacher("-t internal:msc --corpus", tmp_path)


def test_msc_is_read_from_where_parlai_unpacks_it(tmp_path, monkeypatch):
    monkeypatch.setenv("PARLAI_DATAPATH", str(tmp_path))
    write_msc(tmp_path / "msc" / "msc")
    (tmp_path / "msc" / ".built").write_text("today\nv0.1")
    assert teacher("-t internal:msc -dt valid").num_examples() == 24


def episode(relationship, speakers, lines):
    record = {"dataID": relationship, "relationship": relationship, "summary": [f"Summary {n}." for n in range(5)]}
    record["time_interval"] = ["Start", "A couple of years", "A few days after", "Soon", "a few hours later"]
    for ordinal in ORDINALS:
        record |= {f"{ordinal}_session_speakers": speakers, f"{ordinal}_session_dialogue": lines}
    return record


@pytest.fixture
def chronicles(tmp_path):
    episodes = [
        episode("Husband and Ｗife", [" HUSBAND ", "(Wife)", "N/A", "Wife", "Waiter"], ["a", "b", "c", " ", "e"]),
        episode("Neighbors", ["- Neighbors A", "NeighborsB", "Neighbor A"], ["a", "b", "c"]),
    ]
    for split in ("train", "valid"):
        write_lines(tmp_path / f"{split}.jsonl", episodes)
    return tmp_path


def test_chronicles_is_cleaned_and_says_what_was_dropped(chronicles, capsys):
    corpus = teacher("-t internal:chronicles --corpus", chronicles).targets.corpus
    assert corpus.read(0).sessions[0].turns == (("Husband", "a"), ("Wife", "b"))
    assert corpus.read(1).speakers == ("Neighbors A", "Neighbors B")
    gaps = [None, "A couple of years after", "A few days after", None, "A few hours after"]
    assert [one.gap for one in corpus.read(0).sessions] == gaps
    assert "10 turns by neither of the two speakers, 5 empty turns, 2 unreadable intervals" in capsys.readouterr().err


def test_chronicles_filters_ends_sessions_and_teaches_summaries(chronicles):
    def targets(*flags):
        return [example.target for example in teacher(*flags, "--corpus", chronicles).targets]

    assert targets("-t internal:chronicles --relationships neighbors") == ["a", "b", "c"] * 5
    assert targets("-t internal:chronicles --sessions 2 --end-targets train") == [*"ab", "[END]", *"abc", "[END]"]
    assert "[END]" not in targets("-t internal:chronicles -dt valid --end-targets train")
    assert targets("-t internal:chronicles:summary") == [f"Summary {n}." for n in range(5)] * 2


def test_chronicles_is_downloaded_at_its_pinned_revision(chronicles, monkeypatch):
    asked = []

    def download(name, filename, **options):
        asked.append((name, filename, options["repo_type"], options["revision"][:7]))
        return str(chronicles / filename)

    monkeypatch.setattr("huggingface_hub.hf_hub_download", download)
    assert teacher("-t internal:chronicles -dt valid").num_examples() == 25
    assert asked == [("jihyoung/ConversationChronicles", "valid.jsonl", "dataset", "9639b35")]


@pytest.mark.parametrize("model", ["haht", "blenderbot", "fid_rag", "rebot"])
def test_every_model_trains_and_answers_on_every_corpus(model, chronicles, bart):
    for split in ("train", "valid"):
        write_msc(chronicles, split=split)
    for task in ("chronicles", "msc"):
        flags = [f"-t internal:{task} --corpus", chronicles]
        path = train(chronicles / task / "model", bart, "-m", model, "-tstep 2 --label-truncate 6", *flags)
        report = parlai("eval_model -mf", path, *flags)
        assert report["exs"] == {"chronicles": 25, "msc": 24}[task]
        assert float(report["ppl"]) > 1 and "bleu-2" in report
