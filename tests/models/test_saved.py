import json
import shutil
import subprocess
import sys

import pytest
from parlai.core.agents import create_agent_from_model_file
from parlai.scripts.train_model import TrainModel

from parlai_internal.api import DialogueState, load_model
from parlai_internal.errors import UserError
from tests.helpers import FIXTURES, agent, load, losses, parlai, session, train, unsettle, varied_states

V1 = FIXTURES / "models-v1"
EXPECTED = json.loads((V1 / "expected.json").read_text())
TASK = "-t internal:sample --max-conversations 2"


@pytest.mark.parametrize("name", EXPECTED)
def test_a_version_1_model_gives_the_losses_and_replies_it_gave(name):
    model, expected = load(V1 / name / "model"), EXPECTED[name]
    replies = model.core.reply(varied_states())
    assert losses(model, varied_states()) == pytest.approx(expected["losses"], rel=1e-4)
    assert [reply.text for reply in replies] == expected["replies"]
    assert [[list(one[:2]) for one in reply.retrieved] for reply in replies] == expected["retrieved"]


def test_a_version_1_run_resumes_as_it_would_have(tmp_path):
    folder = shutil.copytree(V1 / "recall", tmp_path / "recall")
    parlai("train_model -tstep 34 --no-cuda -mf", folder / "model")
    last = json.loads((folder / "model.checkpoint.trainstats").read_text())["valid_reports"][-1]
    assert last["ppl"] == pytest.approx(EXPECTED["recall"]["ppl_at_step_34"], rel=1e-3)


@pytest.mark.parametrize("name", ["model", "adapter", "packed"])
def test_a_version_2_model_gives_the_losses_it_gave(name):
    folder = FIXTURES / "models-v2"
    model = load(folder / name, backbone=str(folder / "model"))
    expected = json.loads((folder / "expected.json").read_text())[name]
    assert losses(model, varied_states()) == pytest.approx(expected, rel=1e-4)


@pytest.mark.parametrize("name", EXPECTED)
@pytest.mark.parametrize("overrides", [None, {"inference": "beam", "beam_size": 2}], ids=str)
def test_parlais_python_api_opens_a_model_by_its_file(name, overrides):
    model = create_agent_from_model_file(str(V1 / name / "model"), overrides)
    assert model.core.search.beam_size == (2 if overrides else 1)
    assert model.respond("Hello!") == load(V1 / name / "model", **overrides or {}).respond("Hello!")


def test_it_does_so_in_a_program_that_imports_only_parlai():
    code = "import sys, parlai.core.agents as a; print(a.create_agent_from_model_file(sys.argv[1]).respond('Hello!'))"
    said = subprocess.check_output([sys.executable, "-c", code, V1 / "haht" / "model"], text=True)
    assert said.splitlines()[-1] == load(V1 / "haht" / "model").respond("Hello!")


def test_train_model_main_does_what_the_command_does(tmp_path, bart):
    options = {"task": "internal:sample", "max_conversations": 2, "max_train_steps": 2, "label_truncate": 3}
    valid, test = TrainModel.main(model="internal:haht", backbone=bart, model_file=tmp_path / "main", **options)
    flags = "train_model -m haht -tstep 2 --label-truncate 3 --backbone"
    assert valid["ppl"] == parlai(flags, bart, TASK, "-mf", tmp_path / "command")[0]["ppl"]
    assert not test and (tmp_path / "main.checkpoint").exists()


@pytest.mark.parametrize("named", ["", "-m haht"])
def test_init_model_keeps_a_models_options_unless_they_are_typed(tmp_path, bart, named, capsys):
    first = train(tmp_path / "first", bart, TASK, "-m haht --history-switch false --text-truncate 40 -tstep 1")
    start = ["train_model -tstep 1 -lr 0", named, TASK, "--init-model", first, "-mf"]
    parlai(*start, tmp_path / "same")
    assert losses(load(tmp_path / "same"), varied_states()) == losses(load(first), varied_states())
    parlai(*start, tmp_path / "typed", "--history-switch true")
    assert load(tmp_path / "typed").model.switch is not None
    agent("haht", first)
    assert "gives its weights, not its --history-switch false" in capsys.readouterr().err


def test_init_model_alone_must_be_ours(tmp_path, stock_model):
    with pytest.raises(UserError, match=r"is not one of this package's saved models\. Name a model with -m"):
        parlai("train_model", TASK, "--init-model", stock_model, "-mf", tmp_path / "model")


@pytest.mark.parametrize("share", [0.0, 0.01, 0.3, 0.6, 0.9, 0.999])
def test_a_damaged_file_is_refused(tmp_path, pet_haht, share):
    path = shutil.copytree(pet_haht.parent, tmp_path / "copy") / "model"
    with path.open("r+b") as file:
        file.seek(int(share * (path.stat().st_size - 4096)))
        file.write(bytes(4096))
    with pytest.raises(UserError, match="damaged"):
        load(path)


@pytest.mark.parametrize(("name", "options"), [("recall", {}), ("blenderbot", {"paste_past": "both"}), ("rebot", {})])
def test_any_model_can_ignore_the_corpus_summaries(tmp_path, bart, name, options):
    unsettle(agent(name, bart, **options)).save(str(tmp_path / "model"))
    states = [DialogueState((session("Hi", summary=summary),)) for summary in ("They have a goat.", "They swim.")]
    for summaries, different in (("gold", 2), ("none", 1)):
        model = load_model(tmp_path / "model", summaries=summaries)
        assert len({model.score([state], ["a goat"])[0] for state in states}) == different
