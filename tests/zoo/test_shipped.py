import json
import shutil
from unittest import mock

import pytest
import safetensors

from parlai_internal import api
from parlai_internal.compat import shipped
from parlai_internal.errors import UserError
from parlai_internal.models.composed import ComposedModel
from tests.helpers import agent, losses, parlai, unsettle, varied_states

NAME = "zoo:internal/recall/model"
TASK = "-t internal:sample --max-conversations 2"


@pytest.fixture(scope="module")
def packed(causal, tmp_path_factory):
    folder = tmp_path_factory.mktemp("packed")
    model = unsettle(agent("recall", causal("Llama"), lora_rank=2, past_tokens=60, label_truncate=4))
    model.save(str(folder / "trained"))
    parlai("export --pack true -mf", folder / "trained", "--out", folder / "zoo" / "recall")
    return model, folder / "zoo"


@pytest.fixture
def zoo(packed, monkeypatch):
    monkeypatch.setattr(shipped, "SHIPPED", packed[1])
    return packed[0]


def test_a_packed_model_is_safetensors_and_computes_what_it_did(zoo):
    with safetensors.safe_open(shipped.located(NAME), "pt") as file:
        assert all("lora" in name for name in file.keys())  # noqa: SIM118
    states = varied_states()
    scores = api.load_model(NAME).score(states, ["I just adopted a dog."] * len(states))
    assert [loss / tokens for loss, tokens in scores] == pytest.approx(losses(zoo, states), rel=1e-2)


def test_it_works_wherever_a_model_is_named(zoo, tmp_path):
    assert parlai("eval_model -mf", NAME, TASK, "--skip-generation true")["ppl"] > 1
    parlai("compare --models", NAME, TASK, "--max-targets 4 --out", tmp_path / "report")
    assert json.loads((tmp_path / "report" / "report.json").read_text())["models"][0]["name"] == "recall"
    parlai("train_model --init-model", NAME, TASK, "-tstep 1 -bs 2 -vme 2 -mf", tmp_path / "tuned")
    options = json.loads((tmp_path / "tuned.opt").read_text())
    assert (options["lora_rank"], options["past_tokens"], options["ranking"]) == (2, 60, "search")
    parlai("export -mf", NAME, "--out", tmp_path / "exported")
    assert (tmp_path / "exported" / "config.json").exists()


def test_a_shipped_model_is_never_trained_in_place(zoo):
    with pytest.raises(UserError, match="Start from it with --init-model"):
        parlai("train_model -mf", NAME, TASK)


def test_an_unknown_name_lists_the_known_ones(zoo):
    with pytest.raises(UserError, match=f"There is no zoo:internal/rekall/model. The package has {NAME}"):
        api.load_model("zoo:internal/rekall/model")


def test_a_file_cut_short_is_named(packed, tmp_path):
    path = shutil.copytree(packed[1] / "recall", tmp_path / "copy") / "model"
    path.write_bytes(path.read_bytes()[:-9])
    with pytest.raises(UserError, match="damaged or cut short"):
        api.load_model(path)


def test_only_an_adapter_is_packed(bart, tmp_path):
    agent("blenderbot", bart).save(str(tmp_path / "whole"))
    with pytest.raises(UserError, match="Only an adapter"):
        parlai("export --pack true -mf", tmp_path / "whole", "--out", tmp_path / "out")


def test_a_rebot_is_not_packed_without_its_summariser(bart, t5, tmp_path):
    agent("rebot", bart, lora_rank=2, summarizer=str(t5)).save(str(tmp_path / "rebot"))
    with pytest.raises(UserError, match="summariser cannot be packed"):
        parlai("export --pack true -mf", tmp_path / "rebot", "--out", tmp_path / "out")


def test_a_packed_rebot_brings_its_summariser(bart, t5, tmp_path, monkeypatch):
    summarizer = unsettle(agent("rebot_summarizer", t5, lora_rank=2))
    summarizer.save(str(tmp_path / "summarizer"))
    agent("rebot", bart, lora_rank=2, summarizer=str(tmp_path / "summarizer")).save(str(tmp_path / "rebot"))
    parlai("export --pack true -mf", tmp_path / "rebot", "--out", tmp_path / "zoo" / "rebot")
    monkeypatch.setattr(shipped, "SHIPPED", tmp_path / "zoo")
    state = varied_states()[1]
    parlai("train_model --init-model zoo:internal/rebot/model", TASK, "-tstep 1 -bs 2 -vme 2 -mf", tmp_path / "tuned")
    for name in ("zoo:internal/rebot/model", tmp_path / "tuned"):
        assert api.load_model(name).summarize(state) == summarizer.core.reply([state])[0].text


def test_a_chat_with_no_model_named_uses_the_shipped_one(zoo, capsys):
    with mock.patch.object(ComposedModel, "answer", autospec=True, side_effect=ComposedModel.answer) as answer:
        parlai("interactive --past-tokens 61", stdin="Hello\n")
    model = answer.call_args.args[0]
    assert (model.name, model.layout.past_room, model.search.max_length) == ("recall", 61, 4)
