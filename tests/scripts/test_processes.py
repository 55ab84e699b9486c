import multiprocessing
import os
import signal
import subprocess
import sys
import time

import pytest
import torch

from parlai_internal.errors import UserError
from tests.helpers import command, parlai, train, words

# Groups of three make batches with a past and batches without one, on either process.
TASK = "-t internal:sample --max-conversations 3 --group-size 3 --label-truncate 8"
# Unlike Adam, SGD shows a gradient of the wrong size, and does not magnify rounding.
STEPS = "-tstep 6 --optimizer sgd -lr 0.3 --new-layers-lr-scale 1 --dropout 0 --precision fp32 --no-cuda"


def weights(path):
    return torch.load(f"{path}.checkpoint", weights_only=True)["model"]


def assert_same_weights(first, second):
    torch.testing.assert_close(weights(first), weights(second), atol=2e-5, rtol=1e-4)


@pytest.fixture
def _forked_workers(monkeypatch):
    """Workers that fork from one server spare each test their imports. Their output is then not captured."""
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["parlai_internal.api", "torch._dynamo", "transformers.models.t5"])
    monkeypatch.setattr("parlai_internal.processes.get_context", lambda _: context)


def in_two(path, backbone, *flags):
    return parlai("multiprocessing_train --distributed-world-size 2 -mf", path, "--backbone", backbone, *flags)[0]


@pytest.mark.parametrize(
    "flags",
    [
        "-m haht --update-freq 2",
        "-m haht --ddp-backend zero3 --checkpoint-activations true -vstep 3",
        "-m blenderbot --ddp-backend zero2",
        "-m fid_rag --retriever-steps 3",
        "-m rebot",
        "-m haht --lora-rank 2 --ddp-backend zero2",
        "-m recall --retriever lexical --lora-rank 2 --checkpoint-activations true",
        "-m recall --retriever lexical --lora-rank 2 --ddp-backend zero3 -vstep 3",
        "-m rebot_summarizer -t internal:sample:summary --checkpoint-activations true",
    ],
)
@pytest.mark.usefixtures("_forked_workers")
def test_two_processes_match_one_with_the_doubled_batch(tmp_path, bart, t5, causal, flags):
    backbone = t5 if "summarizer" in flags else causal("Llama") if "recall" in flags else bart
    valid = in_two(tmp_path / "two", backbone, TASK, STEPS, flags, "-bs 2")
    plain = "-bs 4 --checkpoint-activations false -mf"
    expected, _ = parlai("train_model --backbone", backbone, TASK, STEPS, flags, plain, tmp_path / "one")
    assert_same_weights(tmp_path / "two", tmp_path / "one")
    assert valid["exs"] == expected["exs"] and valid["ppl"] == pytest.approx(expected["ppl"], rel=1e-4)


@pytest.mark.usefixtures("_forked_workers")
def test_a_run_goes_on_under_another_number_of_processes(tmp_path, bart):
    flags = [TASK, "-m haht --no-cuda --adam-eps 1e-3"]
    train(tmp_path / "whole", bart, *flags, "-bs 4 -tstep 6")
    train(tmp_path / "moved", bart, *flags, "-bs 4 -tstep 2")
    in_two(tmp_path / "moved", bart, "--no-cuda --ddp-backend zero3 -bs 2 -tstep 4")
    parlai("train_model --no-cuda -bs 4 -tstep 6 -mf", tmp_path / "moved")
    assert_same_weights(tmp_path / "moved", tmp_path / "whole")


@pytest.mark.usefixtures("_forked_workers")
def test_sharded_evaluation_counts_each_example_once(pet_haht, pets):
    flags = ["--no-cuda -mf", pet_haht, pets, "--max-conversations 7 --past none"]
    alone, shared = parlai("eval_model", *flags), parlai("multiprocessing_eval", *flags)
    assert shared["exs"] == 7
    for name in ("ppl", "sacrebleu", "interdistinct-1"):
        assert float(shared[name]) == pytest.approx(float(alone[name]), rel=1e-5)


def test_torchrun_trains_and_only_the_first_process_speaks(tmp_path, bart):
    flags = words("train_model -m haht --backbone", bart, TASK, STEPS)
    launcher = [sys.executable, *words("-m torch.distributed.run --nproc-per-node 2 --standalone")]
    arguments = words("--local-addr 127.0.0.1 -m parlai", flags, "-bs 2 -mf", tmp_path / "two")
    loopback = os.environ | {"GLOO_SOCKET_IFNAME": "lo"}
    result = subprocess.run(launcher + arguments, capture_output=True, text=True, timeout=200, env=loopback)
    assert result.returncode == 0 and result.stderr.count("in each of 2 processes") == 1
    parlai(flags, "-bs 4 -mf", tmp_path / "one")
    assert_same_weights(tmp_path / "two", tmp_path / "one")


def test_ctrl_c_makes_every_process_stop_and_save(tmp_path, bart):
    flags = ["multiprocessing_train -m haht --no-cuda --backbone", bart, TASK, "-vstep 1 -mf", tmp_path / "model"]
    with subprocess.Popen(command(*flags), stderr=subprocess.PIPE, text=True, start_new_session=True) as process:
        deadline = time.monotonic() + 200
        while not (tmp_path / "model").exists():
            assert process.poll() is None and time.monotonic() < deadline
            time.sleep(0.05)
        os.killpg(process.pid, signal.SIGINT)
        said = process.communicate(timeout=100)[1]
    assert "Stopped and saved" in said and "Traceback" not in said and process.returncode > 128
    assert weights(tmp_path / "model")


def test_a_mistake_in_the_workers_is_told_once(tmp_path, capfd):
    with pytest.raises(UserError, match="--backbone /nowhere: no such file"):
        in_two(tmp_path / "model", "/nowhere", "-m haht --no-cuda", TASK)
    assert "Traceback" not in capfd.readouterr().err


@pytest.mark.gpu
@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
@pytest.mark.parametrize("backend", ["ddp", "zero3"])
def test_every_gpu_trains_in_mixed_precision(tmp_path, bart, backend):
    flags = ["multiprocessing_train -m haht -lr 3e-3 --backbone", bart, TASK, "--ddp-backend", backend, "-mf"]
    early, late = (parlai(*flags, tmp_path / "model", f"-tstep {steps}")[0]["ppl"] for steps in (1, 30))
    assert late < early / 2
