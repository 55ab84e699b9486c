import os
import subprocess
import sys

import pytest
import torch
from parlai.core.metrics import RougeMetric
from parlai.core.params import ParlaiParser
from parlai.nn.lr_scheduler import ParlAILRScheduler

from parlai_internal.errors import UserError
from tests.helpers import parlai


def datapath(**environment):
    code = "from parlai.core.params import *; print(ParlaiParser().parse_args(['-t', 'internal:sample'])['datapath'])"
    inherited = {name: value for name, value in os.environ.items() if name != "PARLAI_DATAPATH"}
    return subprocess.check_output([sys.executable, "-c", code], env=inherited | environment, text=True).strip()


def test_data_goes_to_the_users_cache_unless_they_chose(tmp_path):
    assert datapath(HOME=str(tmp_path), XDG_CACHE_HOME=str(tmp_path)).startswith(str(tmp_path))
    assert datapath(PARLAI_DATAPATH="/chosen") == "/chosen"


def test_flag_equals_value_beats_a_preset_and_keeps_its_underscores():
    opt = ParlaiParser(True, True).parse_args(["-o", "haht/paper", "--text_truncate=99", "--backbone=my_model=2"])
    assert (opt["text_truncate"], opt["backbone"], opt["learningrate"]) == (99, "my_model=2", 1e-6)


def test_the_default_scheduler_starts_and_lowers_the_rate():
    optimizer = torch.optim.SGD([torch.zeros(1, requires_grad=True)], lr=1.0)
    options = {"lr_scheduler": "reduceonplateau", "lr_scheduler_patience": 0}
    scheduler = ParlAILRScheduler.lr_scheduler_factory(options, optimizer, {})
    for loss in (1.0, 2.0):
        scheduler.valid_step({"loss": loss})
    assert optimizer.param_groups[0]["lr"] == 0.5


def test_a_stock_agent_refuses_a_mistyped_init_model(tmp_path):
    with pytest.raises(UserError, match="--init-model nowhere: no such file"):
        parlai("eval_model -m transformer/generator -t internal:sample -ne 1 --init-model nowhere")


def test_rouge_needs_no_download(monkeypatch):
    monkeypatch.setattr("nltk.data.path", [])
    assert float(RougeMetric.compute_many("The dogs were running.", ["A dog runs home!"])[2]) == pytest.approx(2 / 3)
