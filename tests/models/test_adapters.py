import json
import math
import shutil

import pytest
import torch

from parlai_internal.errors import UserError
from parlai_internal.nn import kernels
from parlai_internal.nn.lora import is_adapter
from tests import helpers
from tests.helpers import agent, load, losses, parlai, train, unsettle, varied_states

TASK = "-t internal:sample --max-conversations 2 --label-truncate 8"
each_model = pytest.mark.parametrize(
    ("name", "kind"),
    [
        *((name, "bart") for name in ("haht", "fid_rag", "recall", "rebot")),
        ("rebot_summarizer", "t5"),
        ("recall", "Llama"),
        ("blenderbot", "GPT2"),
    ],
)


@pytest.fixture
def backbone(kind, bart, t5, causal):
    return {"bart": bart, "t5": t5}.get(kind) or causal(kind)


@each_model
def test_every_kernel_applies_the_adapter(backbone, name):
    model, states = unsettle(agent(name, backbone, lora_rank=2)), varied_states()
    targets = [model.core.target("I just adopted a dog.")] * len(states)
    plain_torch = (model.model.eval()(model.prompts(states), targets).loss / len(targets[0])).tolist()
    assert losses(model, states) == pytest.approx(plain_torch, rel=1e-4)
    untouched = losses(unsettle(agent(name, backbone)), states)
    assert untouched != pytest.approx(plain_torch, rel=0.005)
    if kernels.has_int8_kernels():
        rough = losses(unsettle(agent(name, backbone, lora_rank=2, precision="int8")), states)
        assert rough != losses(model, states) and math.dist(rough, plain_torch) < math.dist(rough, untouched)


@each_model
def test_only_what_trained_is_saved_and_it_can_be_merged(tmp_path, backbone, name):
    task = TASK.replace("sample", "sample:summary") if "summarizer" in name else TASK
    flags = "--lora-rank 2 -tstep 3 -vme 4 --sessions 2" + " --retriever lexical" * (name == "recall")
    path = train(tmp_path / "model", backbone, task, "-m", name, flags)
    saved, model = torch.load(path), load(path)
    frozen = {key for key, weight in model.model.named_parameters() if not weight.requires_grad}
    assert frozen and not frozen & set(saved["model"]) and saved["backbone"]["name"] == str(backbone)
    assert any(tensor.any() for key, tensor in saved["model"].items() if "lora_B" in key)
    assert float(parlai("eval_model -ne 4 --sessions 2 --skip-generation true -mf", path, task)["ppl"]) > 1
    merged = agent(name, backbone, init_model=str(path), lora_rank=0)
    assert not any(map(is_adapter, merged.model.state_dict()))
    assert losses(merged, varied_states()) == pytest.approx(losses(model, varied_states()), rel=1e-4)


@each_model
def test_a_saved_adapter_gives_what_it_gave(tmp_path, backbone, name):
    model = unsettle(agent(name, backbone, lora_rank=2))
    model.save(str(tmp_path / "model"))
    assert losses(load(tmp_path / "model"), varied_states()) == losses(model, varied_states())


def test_an_adapter_names_a_backbone_that_has_moved_or_changed(tmp_path, bart):
    here, path = shutil.copytree(bart, tmp_path / "here"), tmp_path / "model"
    model = unsettle(agent("haht", here, lora_rank=2))
    model.save(str(path))
    here.rename(tmp_path / "there")
    with pytest.raises(UserError, match=f"is an adapter, and needs its backbone {here}.*name it with --backbone"):
        load(path)
    assert losses(load(path, backbone=str(tmp_path / "there")), varied_states()) == losses(model, varied_states())
    helpers.save_tiny_bart(here, init_std=0.2)
    with pytest.raises(UserError, match="the weights there have changed"):
        load(path)


def test_an_adapter_goes_on_at_its_own_rank_only(tmp_path, bart):
    first = train(tmp_path / "first", bart, TASK, "-m blenderbot --lora-rank 2 -tstep 3")
    parlai("train_model -tstep 1 -lr 0", TASK, "--init-model", first, "-mf", tmp_path / "second")
    first.unlink()
    assert all(map(is_adapter, torch.load(tmp_path / "second")["model"]))
    assert losses(load(tmp_path / "second"), varied_states()) == losses(load(f"{first}.checkpoint"), varied_states())
    with pytest.raises(UserError, match="is an adapter of rank 2"):
        agent("blenderbot", tmp_path / "second", lora_rank=4)
    with pytest.raises(UserError, match="was trained with --lora-rank 2"):
        load(tmp_path / "second", lora_rank=0)


def test_an_adapter_has_its_own_rate_which_falls_with_the_time_allowed(tmp_path, bart):
    path = tmp_path / "model"
    parlai(
        "train_model -m recall --retriever lexical --lora-rank 2 --max-train-time 2 --backbone", bart, TASK, "-mf", path
    )
    groups = torch.load(f"{path}.checkpoint")["optimizer"]["param_groups"]
    assert [group["initial_lr"] for group in groups] == pytest.approx([2e-3, 1e-2])
    assert json.loads((tmp_path / "model.opt").read_text())["lr_scheduler"] == "linear"
    steps = torch.load(f"{path}.checkpoint")["progress"]["train_steps"]
    assert groups[0]["lr"] < 2e-3 if steps > 1 else groups[0]["lr"] <= 2e-3
