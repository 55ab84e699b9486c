import json

import pytest

from parlai_internal.conversations import DialogueState
from parlai_internal.errors import UserError
from tests.helpers import agent, load, parlai, session, text_of, write_msc

STATE = DialogueState((session("Hi", "Hello", summary="A: I swim. I ski. B: I cook."),), session("Now").turns)


def reads(model):
    return text_of(model, model.prompts([STATE])[0].context)


def test_pasted_summaries_are_tagged_as_turns_are_except_in_earlier_models(tmp_path, bart):
    path = tmp_path / "model"
    agent("blenderbot", bart, paste_past="summaries", speaker_tags=True).save(str(path))
    assert reads(load(path)) == "User: I swim. I ski.\nAssistant: I cook.\nUser: Now"
    options = json.loads(path.with_suffix(".opt").read_text())
    del options["summary_tags"]
    path.with_suffix(".opt").write_text(json.dumps(options))
    for earlier in (load(path), agent("blenderbot", bart, init_model=str(path))):
        assert reads(earlier) == "A: I swim. I ski. B: I cook.\nUser: Now"
    with pytest.raises(UserError, match="--summary-tags needs --paste-past"):
        agent("blenderbot", bart, summary_tags="corpus")


def test_the_opening_weight_acts_on_the_second_speakers_first_turn(tmp_path, bart):
    for split in ("train", "valid"):
        write_msc(tmp_path, split=split)

    def valid_ppl(weight):
        flags = f"-m blenderbot -t internal:msc --speakers second --sessions 2,3 -tstep 2 --opening-weight {weight}"
        path = tmp_path / f"weight-{weight}" / "model"
        return parlai("train_model -lr 3e-3", flags, "--corpus", tmp_path, "--backbone", bart, "-mf", path)[0]["ppl"]

    assert valid_ppl(1) != pytest.approx(valid_ppl(20), rel=1e-3)
