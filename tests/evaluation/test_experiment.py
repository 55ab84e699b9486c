import shutil
import signal

import pytest

from parlai_internal.agents.training import ResumableTrainLoop
from parlai_internal.errors import UserError
from parlai_internal.evaluation.recipe import read_recipe
from parlai_internal.nn.kernels import has_int8_kernels
from tests.helpers import ROOT, agent, load, losses, parlai, varied_states

RECIPE = """\
data:
  task: internal:sample
  max-conversations: 2
train:
  max-train-steps: 4
  label_truncate: 3
models:
  first: {model: blenderbot}
  second:
    preset: haht/paper
    history-switch: false
"""


def read(path):
    return read_recipe(path, data={}, train={})


TWINS = [path for path in sorted(ROOT.glob("recipes/small/*.yaml")) if (ROOT / "recipes" / path.name).exists()]


@pytest.mark.parametrize("twin", TWINS, ids=lambda path: path.stem)
def test_each_recipes_small_twin_runs_the_same_models(twin, tmp_path, bart):
    report = parlai("experiment --recipe", twin, "--out", tmp_path, "--backbone", bart)
    scored = [row["model"] for row in report["rows"] if (row["metric"], row["session"]) == ("ppl", "all")]
    assert scored == list(read(ROOT / "recipes" / twin.name).models)


@pytest.mark.parametrize("table", [2, 4, 5])
def test_the_full_recipes_follow_the_papers_protocol(table):
    recipe = read(ROOT / "recipes" / f"haht-table{table}.yaml")
    protocol = [
        recipe.compare[key] for key in ("task", "datatype", "sessions", "speakers", "decoding", "openings_only")
    ]
    assert protocol == ["internal:msc", "test", "2,3,4,5", "second", "decode/greedy", table == 4]
    haht = recipe.models["haht"].candidates[0].full.opt
    assert [haht[key] for key in ("optimizer", "learningrate", "batchsize", "text_truncate")] == [
        "adamax",
        1e-6,
        16,
        256,
    ]


def test_an_experiment_resumes_and_trains_only_what_is_missing(tmp_path, bart, monkeypatch):
    (tmp_path / "recipe.yaml").write_text(RECIPE)
    arguments = ["experiment --recipe", tmp_path / "recipe.yaml", "--out", tmp_path, "--backbone", bart]
    steps, update = [], ResumableTrainLoop._update

    def counted(loop):
        steps.append((loop.agent.name, loop._train_steps))
        if len(steps) == 6:
            signal.raise_signal(signal.SIGTERM)
        return update(loop)

    monkeypatch.setattr(ResumableTrainLoop, "_update", counted)
    assert [one["name"] for one in parlai(*arguments, "--only first")["models"]] == ["first"]
    with pytest.raises(UserError, match="--only third: the recipe's models are first, second"):
        parlai(*arguments, "--only first,third")
    with pytest.raises(SystemExit):
        parlai(*arguments)
    for _ in range(2):
        parlai(*arguments)
    assert steps == [(name, step) for name in ("blenderbot", "haht") for step in range(4)]
    assert (tmp_path / "report.html").exists()
    (tmp_path / "recipe.yaml").write_text(RECIPE.replace("switch: false", "switch: true"))
    with pytest.raises(UserError, match=r"second was trained with other settings \(--history-switch"):
        parlai(*arguments)


@pytest.mark.parametrize(
    ("right", "wrong", "cause"),
    [
        ("history-switch", "history-swich", 'line 11: unknown key "history-swich". Did you mean "history-switch"'),
        ("train:", "trian:", 'line 4: unknown key "trian"'),
        ("steps: 4", "steps: four", 'line 5: "max-train-steps": invalid int'),
        ("haht/paper", "haht/papr", 'line 10: there is no preset "haht/papr"'),
        ("blenderbot", "blender", 'line 8: there is no model "blender"'),
        ("internal:sample", "internal:sampel", "line 2: there is no task"),
        ("  second:", "  first:", "line 9: each key must be one word, given once"),
        ("  first:", "  ../up:", "line 8: a model's name"),
        ("  label_truncate", "\tlabel_truncate", "line 6: not valid YAML"),
        ("data:", "version: 2\ndata:", "line 1: .* version 1"),
    ],
)
def test_a_mistake_in_a_recipe_names_its_line(tmp_path, right, wrong, cause):
    (tmp_path / "recipe.yaml").write_text(RECIPE.replace(right, wrong))
    with pytest.raises(UserError, match=f"recipe.yaml, {cause}"):
        read(tmp_path / "recipe.yaml")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_recipe_saved_on_windows_reads_the_same(tmp_path, encoding):
    (tmp_path / "clean.yaml").write_text(RECIPE)
    (tmp_path / "windows.yaml").write_bytes(RECIPE.replace("\n", "\r\n").encode(encoding))
    clean, windows = (
        read(tmp_path / name).models["second"].candidates[0].full.arguments for name in ("clean.yaml", "windows.yaml")
    )
    assert clean == windows


def test_every_model_starts_from_the_warm_start(tmp_path, bart):
    recipe = RECIPE.replace("models:", "warm-start: {model: blenderbot, learningrate: 0.01}\nmodels:")
    recipe = recipe.replace("{model: blenderbot}", "{model: blenderbot, untrained: true}")
    (tmp_path / "recipe.yaml").write_text(recipe)
    arguments = ["experiment --recipe", tmp_path / "recipe.yaml", "--out", tmp_path, "--backbone", bart]
    assert [one["name"] for one in parlai(*arguments)["models"]] == ["first", "second"]
    warm, first = (losses(load(tmp_path / one / "model"), varied_states()) for one in ("warm-start", "models/first"))
    assert warm == first != losses(agent("blenderbot", bart), varied_states())
    shutil.rmtree(tmp_path / "warm-start")
    (tmp_path / "recipe.yaml").write_text(recipe.replace("0.01", "0.02"))
    with pytest.raises(UserError, match=r"first was trained with other settings \(warm-start --learningrate"):
        parlai(*arguments)


@pytest.mark.skipif(not has_int8_kernels(), reason="needs an x86 CPU with AVX2")
def test_int8_is_for_the_training_alone(tmp_path, bart):
    (tmp_path / "recipe.yaml").write_text(RECIPE.replace("train:", "train:\n  lora-rank: 2", 1))
    arguments = ["experiment --only first --recipe", tmp_path / "recipe.yaml", "--backbone", bart]
    report = parlai(*arguments, "--out", tmp_path, "--precision int8")
    assert "--precision=int8" in (tmp_path / "models/first/training.json").read_text()
    assert report["rows"] and not any("bf16" in note for note in report["notes"])


def test_precision_reaches_training_and_the_comparison(tmp_path, bart):
    (tmp_path / "recipe.yaml").write_text(RECIPE)
    arguments = ["experiment --only first --recipe", tmp_path / "recipe.yaml", "--backbone", bart]
    report = parlai(*arguments, "--out", tmp_path, "--precision bf16")
    assert "--precision=bf16" in (tmp_path / "models/first/training.json").read_text()
    assert any("bf16" in note for note in report["notes"])
    flags = "-t internal:sample --max-targets 8 --max-replies 1 --models", tmp_path / "models/first/model"
    reports = [parlai("compare", *flags, "--out", tmp_path, "--precision", one) for one in ("fp32", "bf16")]
    exact, rounded = (next(row["value"] for row in one["rows"] if row["metric"] == "ppl") for one in reports)
    assert exact != rounded == pytest.approx(exact, rel=0.05)
