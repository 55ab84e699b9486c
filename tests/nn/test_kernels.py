from unittest import mock

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from parlai_internal.errors import UserError
from parlai_internal.models.precision import Precision
from parlai_internal.nn import kernels
from parlai_internal.nn.search import top
from tests.helpers import agent, load, losses, parlai, train, unsettle, varied_states

needs_int8 = pytest.mark.skipif(not kernels.has_int8_kernels(), reason="needs an x86 CPU with AVX2")


@given(st.integers(1, 4), st.integers(12, 4000), st.integers(1, 12), st.integers(0, 99))
def test_top_finds_what_topk_does(rows, width, count, seed):
    values = torch.randn(rows, width, generator=torch.Generator().manual_seed(seed))
    values[:, -1] += seed % 7
    values[:, : seed % 5] = -torch.inf
    best, places = top(values, count)
    assert best.equal(values.topk(count, 1).values) and values.gather(1, places).equal(best)


@needs_int8
@pytest.mark.parametrize(("int8", "tolerance"), [(False, 1e-5), (True, 0.03)])
@pytest.mark.parametrize("extreme", [False, True])
@torch.no_grad()
def test_products_agree_with_torch_even_where_sums_are_largest(int8, tolerance, extreme):
    torch.manual_seed(0)
    layers, x = [torch.nn.Linear(96, 40) for _ in range(2)], torch.randn(5, 96)
    if extreme:
        x.fill_(3.0)
        layers[0].weight.fill_(1.0)
    with kernels.Kernels(int8=int8).in_use():
        found = kernels.project_each(x, *layers)
    for layer, product in zip(layers, found, strict=True):
        assert (product - layer(x)).norm() < tolerance * layer(x).norm()


@needs_int8
@torch.no_grad()
def test_one_very_large_feature_does_not_drown_the_others():
    torch.manual_seed(0)
    layer, x = torch.nn.Linear(96, 40, bias=False), torch.randn(5, 96)
    x[:, 7], layer.weight[:, 7] = 60, 0
    unrotated = kernels.int8_product(layer.weight, None, kernels.in_bytes)(x)
    with kernels.Kernels(int8=True).in_use():
        assert (kernels.project(x, layer) - layer(x)).norm() < 0.8 * (unrotated - layer(x)).norm()


@needs_int8
@pytest.mark.parametrize("name", ["haht", "fid_rag", "rebot"])
def test_int8_is_close_to_fp32_but_not_it(bart, name):
    exact, rough = (losses(unsettle(agent(name, bart, precision=p)), varied_states()) for p in ("fp32", "int8"))
    assert rough != exact and rough == pytest.approx(exact, rel=0.02)


@needs_int8
def test_an_int8_model_still_answers_from_its_past(pet_haht, pets):
    assert float(parlai("eval_model --precision int8 --no-cuda -mf", pet_haht, pets)["accuracy"]) > 0.9


def test_validation_sees_the_weights_of_its_own_step(tmp_path, bart):
    task = "-t internal:sample --max-conversations 2"
    valid, _ = parlai(
        "train_model -m haht -lr 3e-3 -tstep 4 -vstep 2 --backbone", bart, task, "-mf", tmp_path / "model"
    )
    afresh = parlai("eval_model --skip-generation true", task, "-mf", tmp_path / "model")
    assert valid["train_steps"] == 4 and valid["ppl"] == pytest.approx(float(afresh["ppl"]), rel=1e-4)
    assert load(tmp_path / "model").opt["precision"] == "auto"


def test_int8_trains_nothing_but_an_adapter(tmp_path, bart):
    with pytest.raises(UserError, match="trains only an adapter"):
        train(tmp_path / "model", bart, "-m haht -t internal:sample --precision int8")


@needs_int8
@pytest.mark.parametrize("family", ["bart", "Llama", "GPT2"])
@pytest.mark.parametrize("checkpointed", [False, True])
def test_an_adapters_gradient_in_int8_is_near_that_in_fp32(bart, causal, family, checkpointed):
    backbone = bart if family == "bart" else causal(family)
    core = agent("blenderbot", backbone, lora_rank=2, dropout=0).core
    prompts = core.prompts(varied_states())
    network, replies = core.network.train(), [core.target("I have a goat.", ends_session=False)] * len(prompts)
    if checkpointed:
        network.checkpoint_activations()

    def gradient(precision):
        network.zero_grad()
        with Precision(precision, is_training_run=True).in_use(network, training=True):
            loss = network(prompts, replies).loss.sum()
        loss.backward()
        return torch.cat([weight.grad.flatten() for weight in network.parameters() if weight.grad is not None])

    exact, rounded = gradient("fp32"), gradient("int8")
    assert 1e-4 < (rounded - exact).norm() / exact.norm() < 0.1


@needs_int8
def test_a_run_in_int8_validates_in_fp32_and_saves_an_ordinary_adapter(tmp_path, bart):
    task, saved = "-t internal:sample --max-conversations 1", tmp_path / "model"
    flags = "train_model -m haht -lr 3e-3 -tstep 4 -vstep 2 --lora-rank 2 --backbone", bart, task, "-mf"
    rounded, exact = (parlai(*flags, saved / one, "--seed 1 --precision", one)[0]["ppl"] for one in ("int8", "fp32"))
    afresh = parlai("eval_model --skip-generation true", task, "-mf", saved / "int8")
    assert exact != rounded == pytest.approx(float(afresh["ppl"]), rel=1e-5)
    untrained = parlai("eval_model --skip-generation true -m haht --backbone", bart, task)
    assert abs(rounded - exact) < 0.2 * (float(untrained["ppl"]) - exact)
    again = "train_model -m haht -lr 1e-9 -tstep 1 --precision int8 --init-model", saved / "int8", "-mf", saved / "more"
    assert parlai(*again, task)[0]["ppl"] == pytest.approx(rounded, rel=1e-4)


@needs_int8
def test_chat_runs_in_int8_and_scoring_does_not(pet_haht, pets):
    with mock.patch.object(kernels, "int8_product", wraps=kernels.int8_product) as prepared:
        parlai("eval_model -ne 1 --no-cuda -mf", pet_haht, pets)
        assert not prepared.called
        parlai("interactive --no-cuda -mf", pet_haht, stdin="Hello\n")
        assert prepared.called


@pytest.mark.parametrize("family", ["Llama", "GPT2"])
def test_a_decoder_only_model_scores_in_fp32_without_a_copy_of_its_weights(causal, family):
    model = unsettle(agent("recall", causal(family), lora_rank=2))
    with mock.patch.object(kernels, "_fp32_product", wraps=kernels._fp32_product) as copied:
        with_kernels = losses(model, varied_states())
    assert not copied.called
    with mock.patch.object(kernels, "has_fp32_kernels", return_value=False):
        assert with_kernels == pytest.approx(losses(model, varied_states()), rel=1e-4)
