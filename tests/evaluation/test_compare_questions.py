import json

import pytest
from playwright.sync_api import expect

from parlai_internal.conversations import Reply
from parlai_internal.conversations.model import Model
from parlai_internal.errors import UserError
from parlai_internal.evaluation.contestants import Contestant
from tests.evaluation.reports import compare, rows
from tests.helpers import agent
from tests.questions import write_locomo
from tests.servers import chromium, page_in


class FerretFinder(Model):
    """It knows one word, and is interrupted when its `patience` runs out."""

    def __init__(self, patience):
        self.patience, self.asked = patience, []

    def reply(self, states, **_):
        if len(self.asked) >= self.patience:
            raise KeyboardInterrupt
        self.asked += states
        return [Reply("<ferret>" if "ferret" in repr(state.past) else "I don't know") for state in states]


def test_questions_are_scored_beside_floors_and_can_be_read_on_the_page(tmp_path):
    models = ["finder=fixed_response", "search:lexical"]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Contestant, "open", lambda *_, **__: FerretFinder(99))
        report = compare(tmp_path, models, write_locomo(tmp_path))
    values = {
        metric: {name: round(row["value"], 1) for name, row in rows(report, metric).items()}
        for metric in report["metrics"]
    }
    assert values["abstention"] == {"finder": 33.3, "floor:no-past:finder": 100, "floor:evidence:finder": 100}
    # In two of three conversations: all of one question of the four, and half of another.
    assert values["answer-f1"] == {"finder": 25, "floor:no-past:finder": 0, "floor:evidence:finder": 25}
    assert values["evidence-recall@5"] == {"search:lexical": 100}
    row = rows(report, "answer-f1")["finder"]
    assert row["n"] == 12 and row["low"] < 25 < row["high"]
    groups = {
        row["group"][0]: row["value"]
        for row in report["breakdowns"]
        if row["model"] == "finder" and row["metric"] == "answer-f1"
    }
    assert groups == pytest.approx({"1": 100 / 3, "2": 0, "3": 0, "4": 200 / 3})
    assert [row["value"] for row in report["differences"] if row["metric"] == "answer-f1"] == [25, 0]
    # A floor abstains best, but the compact report keeps the tests of the best model.
    kept = json.loads((tmp_path / "report-compact.json").read_text())["differences"]
    assert sum(row["metric"] == "abstention" for row in kept) == 2
    assert json.loads((tmp_path / "answers.jsonl").read_text().splitlines()[0])["replies"][0]["text"] == "<ferret>"
    with chromium() as browser, page_in(browser) as page:
        page.goto((tmp_path / "report.html").as_uri())
        expect(page.get_by_role("status")).to_have_text("15 of 15")
        expect(page.locator(".question").first).to_contain_text("<ferret>")
        page.get_by_label("Category").select_option("4 single-hop")
        page.get_by_label("Where a model scored 0").check()
        page.reload()
        expect(page.get_by_role("status")).to_have_text("1 of 15")
        expect(page.locator(".question")).to_contain_text("Mara: I adopted a gecko.")


def test_a_stopped_run_goes_on_and_a_larger_sample_asks_only_what_is_new(tmp_path, monkeypatch):
    model, flags = FerretFinder(2), (write_locomo(tmp_path), "-bs 2 --floors none --conversations 1,2")
    monkeypatch.setattr(Contestant, "open", lambda *_, **__: model)
    with pytest.raises((KeyboardInterrupt, SystemExit)):
        compare(tmp_path, ["fixed_response"], *flags, "--max-targets 5")
    model.patience = 99
    report = compare(tmp_path, ["fixed_response"], *flags, "--max-targets 7")
    assert len(model.asked) == len(set(model.asked)) == report["setup"]["targets"] == 7


def test_a_real_models_evidence_is_what_it_retrieved(tmp_path, bart):
    agent("recall", bart, retriever="lexical", label_truncate=2).save(str(tmp_path / "recall"))
    report = compare(tmp_path, [tmp_path / "recall"], write_locomo(tmp_path), "--conversations 1")
    assert {name: (row["value"], row["low"]) for name, row in rows(report, "evidence-hit@5").items()} == {
        "recall": (100, None)
    }


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--models search:best", "choose from search:hybrid"),
        ("--max-replies 3", "--max-replies does not apply"),
        ("--floors all", "--floors all: choose from"),
        ("--conversations 2-4", "places from 1 to 3"),
        ("-dt valid", "only a test split"),
    ],
)
def test_what_does_not_apply_is_refused(tmp_path, flags, message):
    with pytest.raises(UserError, match=message):
        compare(tmp_path, ["search:lexical"], write_locomo(tmp_path), flags)
