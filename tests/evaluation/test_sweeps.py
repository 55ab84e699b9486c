import json
import signal
from statistics import mean, stdev

import pytest

from parlai_internal.agents.training import ResumableTrainLoop
from parlai_internal.errors import UserError
from parlai_internal.evaluation.recipe import read_recipe
from parlai_internal.evaluation.report import tables
from tests.evaluation.reports import compare, rows
from tests.helpers import ROOT, parlai

SMALL = ROOT / "recipes" / "small" / "seeds-and-sweep.yaml"
RECIPE = """\
data: {task: internal:sample, max-conversations: 2, sessions: [2, 3]}
train: {max-train-steps: 2, label-truncate: 3, betas: [0.9, 0.99]}
models:
  one: {model: blenderbot, paste-past: both, summaries: none, learningrate: 3e-3}
compare: {summaries: gold}
"""


@pytest.fixture(scope="module")
def out(tmp_path_factory, bart):
    folder = tmp_path_factory.mktemp("swept")
    parlai("experiment --recipe", SMALL, "--out", folder, "--backbone", bart)
    return folder


def read(path):
    return json.loads(path.read_text())


def test_the_best_short_trial_on_valid_is_trained_in_full_with_each_seed(out):
    report = read(out / "report.json")
    swept, fixed = report["models"]
    trials = {one["values"]["learningrate"]: one["score"] for one in swept["sweep"]["trials"]}
    for rate, score in trials.items():
        (valid,) = read(out / f"trials/turns/learningrate={rate}/model.trainstats")["valid_reports"]
        assert (valid["ppl"], valid["train_steps"]) == (score, 2)
    assert trials["2e-3"] < trials["1e-4"] and swept["sweep"]["chosen"] == {"learningrate": "2e-3"}
    assert "sweep" not in fixed and "turns has learningrate 2e-3, chosen by valid ppl" in " ".join(report["notes"])
    for seed in swept["seeds"]:
        options = read(out / f"models/turns/seed-{seed}/model.opt")
        assert [options[key] for key in ("seed", "learningrate", "max_train_steps")] == [seed, 2e-3, 4]


def test_a_score_is_the_mean_of_its_seeds_own(out, tmp_path):
    task = "-t internal:sample --speakers second --max-conversations 4 --sessions 2,3 --max-replies 1"
    apart = rows(compare(tmp_path, sorted((out / "models/turns").iterdir()), task), "ppl")
    values, row = [one["value"] for one in apart.values()], rows(read(out / "report.json"), "ppl")["turns"]
    assert len(set(values)) == 3 and row["by_seed"] == pytest.approx(values)
    assert (row["value"], row["sd"]) == pytest.approx((mean(values), stdev(values)), rel=1e-3)
    assert f"sd {row['sd']:.2f}" in (out / "report.md").read_text()


def test_models_that_read_summaries_stand_apart(out):
    assert [one["summaries"] for one in read(out / "report.json")["models"]] == ["none", "corpus"]
    shown = (out / "report.md").read_text()
    assert "| turns | " in shown and r"| with\_summaries (corpus summaries) | " in shown


def test_the_compact_report_is_a_report_of_the_headline(out):
    full, compact = read(out / "report.json"), read(out / "report-compact.json")
    assert compact.keys() == full.keys() and compact["finding"] == full["finding"]
    assert (out / "report-compact.json").stat().st_size < (out / "report.json").stat().st_size / 10
    for metric in ("ppl", "ppl-word", "memory-gain", "bleu-2"):
        for part in ("rows", "differences"):
            kept, whole = (
                tables.where(one[part], metric=metric, session="all", model="turns") for one in (compact, full)
            )
            assert kept and kept[0]["value"] in [pytest.approx(one["value"], rel=1e-4) for one in whole]
    assert "Paired differences" in tables.markdown(compact)


def test_full_runs_serve_as_trials_and_nothing_is_trained_twice(tmp_path, bart, monkeypatch):
    steps, update = [], ResumableTrainLoop._update

    def counted(loop):
        steps.append((loop.opt["learningrate"], loop._train_steps))
        if len(steps) == 3:
            signal.raise_signal(signal.SIGTERM)
        return update(loop)

    def run(rates, *flags):
        (tmp_path / "recipe.yaml").write_text(RECIPE.replace("3e-3", rates))
        return parlai("experiment --recipe", tmp_path / "recipe.yaml", "--out", tmp_path, "--backbone", bart, *flags)

    monkeypatch.setattr(ResumableTrainLoop, "_update", counted)
    run("3e-3", "--train-only true")
    assert not (tmp_path / "report.json").exists()
    with pytest.raises(SystemExit):
        run("[1e-6, 3e-3, 1e30]")
    run("[1e-6, 3e-3, 1e30]", "--train-only true")
    (model,) = run("[1e-6, 3e-3, 1e30]")["models"]
    assert steps == [(rate, step) for rate in (3e-3, 1e-6, 1e30) for step in (0, 1)]
    assert model["sweep"]["chosen"] == {"learningrate": "3e-3"} and model["sweep"]["trials"][2]["score"] is None
    assert model["summaries"] == "none"
    with pytest.raises(UserError, match=r"one was trained with other settings \(--learningrate"):
        run("[1e-6, 1e-5]")
    assert len(steps) == 6


def test_only_lists_for_flags_of_one_value_are_swept(tmp_path):
    lists = "paste-past: [turns, both], speaker-tags: [true, false], dropout: [0.1]"
    (tmp_path / "recipe.yaml").write_text(RECIPE.replace("paste-past: both", lists))
    candidates = read_recipe(tmp_path / "recipe.yaml", data={}, train={}).models["one"].candidates
    options = [[one.full.opt[key] for key in ("paste_past", "speaker_tags", "betas", "sessions")] for one in candidates]
    assert options == [[past, tags, (0.9, 0.99), "2,3"] for past in ("turns", "both") for tags in (True, False)]


@pytest.mark.parametrize(
    ("right", "wrong", "cause"),
    [
        ("3e-3", "[3e-3, fast]", 'line 4: "learningrate": invalid float'),
        ("3e-3", "3e-3, seed: [1, 2]", "line 4: a seed is not to be chosen"),
        ("3e-3", "3e-3, seeds: [1, 1]", 'line 4: "seeds" takes different whole numbers'),
        ("3e-3", "3e-3, seed: 1, seeds: [1, 2]", "line 4: .* not both"),
        ("conversations: 2", "conversations: [2, 3]", "line 1: .* changes what is scored on valid"),
        ("gold", "[gold, none]", 'line 5: "summaries" takes one value here'),
        ("models:", "sweep: {max-train-steps: 1}\nmodels:", "line 3: .* no flag has a list"),
        ("3e-3}", "[1, 2]}\nsweep: {learningrate: 1}", 'line 5: "learningrate" is swept'),
    ],
)
def test_a_mistake_in_a_sweep_names_its_line(tmp_path, right, wrong, cause):
    (tmp_path / "recipe.yaml").write_text(RECIPE.replace(right, wrong))
    with pytest.raises(UserError, match=f"recipe.yaml, {cause}"):
        read_recipe(tmp_path / "recipe.yaml", data={}, train={})


def test_the_command_line_wins_over_every_section(tmp_path):
    (tmp_path / "recipe.yaml").write_text(
        "data: {task: internal:conversations}\ntrain: {corpus: a}\nsweep: {corpus: b}\n"
        "models: {one: {model: blenderbot, corpus: c, learningrate: [1, 2]}}\ncompare: {corpus: d, precision: fp32}\n"
    )
    recipe = read_recipe(tmp_path / "recipe.yaml", data={"corpus": "typed", "precision": "bf16"}, train={})
    _, full, trial = recipe.models["one"].candidates[0]
    assert {(opt["corpus"], opt["precision"]) for opt in (full.opt, trial.opt, recipe.compare)} == {("typed", "bf16")}


def test_a_switch_is_true_or_false(tmp_path):
    (tmp_path / "recipe.yaml").write_text("data: {task: internal:sample}\nmodels: {one: {model: haht, no-cuda: yes}}")
    with pytest.raises(UserError, match='"no-cuda" is true or false'):
        read_recipe(tmp_path / "recipe.yaml", data={}, train={})
