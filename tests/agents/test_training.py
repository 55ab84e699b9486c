import json
import signal
import subprocess
import time
from pathlib import Path

import pytest
import torch

from parlai_internal.agents.training import ResumableTrainLoop
from parlai_internal.errors import UserError
from tests.helpers import command, load, parlai, train

TASK = "-m haht -t internal:sample --sessions 2 -vme 16"
DECODER_ONLY = "-m recall --retriever lexical --lora-rank 2 -bs 8"


def saved(path):
    return torch.load(path, weights_only=True)


@pytest.mark.parametrize(
    "extra",
    [*(f"--lr-scheduler {one}" for one in ("linear", "invsqrt", "reduceonplateau")), "--lora-rank 2", DECODER_ONLY],
)
@pytest.mark.parametrize("stop_at", [2, 5])
def test_an_interrupted_run_ends_where_an_unbroken_one_does(tmp_path, bart, causal, monkeypatch, extra, stop_at):
    flags = f"{TASK} -tstep 8 --warmup-updates 3 --dropout 0.1 {extra}"
    backbone = causal("Llama") if extra == DECODER_ONLY else bart
    train(tmp_path / "whole", backbone, flags)
    update = ResumableTrainLoop._update

    def interrupted(loop):
        if loop._train_steps + 1 == stop_at:
            signal.raise_signal(signal.SIGINT)
        return update(loop)

    with monkeypatch.context() as patch, pytest.raises(SystemExit, match="130"):
        patch.setattr(ResumableTrainLoop, "_update", interrupted)
        train(tmp_path / "broken", backbone, flags)
    # No flags at all: the task and the rest come back from the checkpoint.
    parlai("train_model -mf", tmp_path / "broken")
    whole, broken = (saved(tmp_path / f"{name}.checkpoint")["model"] for name in ("whole", "broken"))
    assert all(torch.allclose(whole[name], broken[name], atol=1e-6) for name in whole)


@pytest.mark.parametrize("lost", [None, "model.checkpoint", "model.trainstats"])
def test_a_resumed_run_never_replaces_the_best_model_with_a_worse(tmp_path, bart, lost):
    path = train(tmp_path / "model", bart, TASK, "-tstep 20")
    best = path.read_bytes()
    if lost:
        (tmp_path / lost).unlink()
    train(path, bart, TASK, "-tstep 24 --optimizer sgd -lr 50")
    assert saved(f"{path}.checkpoint")["progress"]["train_steps"] == 24
    assert path.read_bytes() == best


def test_a_failed_save_keeps_the_last_good_one(tmp_path, bart, monkeypatch):
    path = train(tmp_path / "model", bart, TASK, "-tstep 2")
    before = {file.name: file.read_bytes() for file in tmp_path.iterdir() if file.suffix != ".opt"}

    def run_out_of_space(_, file):
        file.write(b"half a model")
        raise RuntimeError("PytorchStreamWriter failed writing file")

    monkeypatch.setattr(torch, "save", run_out_of_space)
    with pytest.raises(UserError, match="is the disk full"):
        train(path, bart, TASK, "-tstep 4")
    assert {file.name: file.read_bytes() for file in tmp_path.iterdir() if file.suffix != ".opt"} == before


@pytest.mark.parametrize("extra", ["", DECODER_ONLY])
def test_a_run_killed_while_it_saves_resumes(tmp_path, bart, causal, extra):
    backbone = causal("Llama") if extra else bart
    arguments = ["train_model", TASK, extra, "-mf", tmp_path / "model", "--backbone", backbone, "-stim 0.0001"]
    with subprocess.Popen(command(*arguments, "-tstep 100000")) as process:
        deadline = time.monotonic() + 200
        while not ((tmp_path / "model.checkpoint").exists() and any(tmp_path.glob("*.partial"))):
            assert process.poll() is None and time.monotonic() < deadline
            time.sleep(0.001)
        process.kill()
    steps = saved(tmp_path / "model.checkpoint")["progress"]["train_steps"]
    valid, _ = parlai(*arguments, f"-tstep {steps + 2}")
    assert valid["train_steps"] == steps + 2 and not any(tmp_path.glob("*.partial"))


def test_a_loss_that_is_not_finite_is_never_saved(tmp_path, bart):
    with pytest.raises(UserError, match="finite"):
        train(tmp_path / "model", bart, TASK, "-tstep 5 --optimizer sgd -lr 1e30")
    assert not any(tmp_path.iterdir())


def test_adamw_gets_its_settings_and_new_layers_their_rate(tmp_path, bart):
    path = train(tmp_path / "model", bart, TASK, "-tstep 1 --betas 0.5,0.6 --adam-eps 0.1 --weight-decay 0")
    groups = saved(f"{path}.checkpoint")["optimizer"]["param_groups"]
    found = [(tuple(group["betas"]), group["eps"], group["weight_decay"], group["lr"]) for group in groups]
    assert found == [((0.5, 0.6), 0.1, 0, 3e-3), ((0.5, 0.6), 0.1, 0, 3e-2)]


def test_options_of_one_command_do_not_come_back(tmp_path, bart):
    path = train(tmp_path / "model", bart, TASK, "-tstep 1 --skip-generation true --label-truncate 3")
    assert json.loads(Path(f"{path}.opt").read_text())["model"] == "internal:haht"
    assert "bleu-2" in parlai("eval_model -t internal:sample -ne 3 -mf", path)


def test_one_model_starts_from_another(tmp_path, pet_blind):
    parlai("train_model", TASK, "-tstep 1 -lr 0 -mf", tmp_path / "model", "--init-model", pet_blind)
    source, ours = load(pet_blind).model, load(tmp_path / "model").model
    assert ours.history.encoder.layers[0].ffn.lin1.weight.equal(source.encoder.layers[0].ffn.lin1.weight)


@pytest.mark.parametrize("preset", ["haht/paper", "fid_rag/paper", "blenderbot/msc", "rebot/paper"])
def test_a_papers_preset_trains_and_evaluates(tmp_path, bart, preset):
    flags = ["-o", preset, "-t internal:sample --max-conversations 1 --label-truncate=3 -mf", tmp_path / "model"]
    valid, _ = parlai("train_model", *flags, "--backbone", bart, "-eps 2")
    assert float(parlai("eval_model", *flags, "--skip-generation true")["ppl"]) > 1 and valid["exs"] == 16
