"""The HAHT paper's published scores, and when a run may be shown beside them."""

from typing import Any

from parlai_internal.tasks.msc.agents import DefaultTeacher as MscTeacher
from parlai_internal.tasks.teacher import MultiSessionTeacher

_TEST_CONVERSATIONS = 501
# BLEU-2, BLEU-3 and ROUGE-L for session 2, then 3, 4 and 5.
_TABLES_2_AND_5 = {
    "BlenderBot": "2.79 0.65 13.73 2.41 0.45 13.06 2.14 0.39 12.76 2.26 0.45 12.75",
    "BlenderBot_msc": "4.76 1.51 16.18 5.03 1.61 16.39 4.78 1.49 15.56 4.98 1.48 16.10",
    "FiD-RAG": "4.82 1.54 16.53 5.04 1.61 16.42 4.84 1.48 15.89 5.06 1.57 16.01",
    "HAHT": "5.07 1.57 16.90 5.27 1.67 16.72 5.00 1.55 15.97 5.16 1.60 16.42",
    "HAHT w/o HIER": "5.00 1.57 16.72 5.19 1.63 16.61 4.86 1.49 15.90 5.10 1.57 16.21",
    "HAHT w/o HIST": "4.98 1.50 16.81 5.09 1.58 16.51 4.75 1.45 15.51 5.10 1.49 16.24",
    "HAHT w/o SW": "5.01 1.56 16.86 5.19 1.61 16.46 4.87 1.55 15.88 5.07 1.55 16.17",
}
_TABLE_4 = {
    "BlenderBot": "4.71 1.47 18.20 3.85 0.93 17.10 3.69 0.83 16.78 4.00 1.19 17.19",
    "BlenderBot_msc": "6.39 2.56 19.30 5.82 1.93 18.67 5.30 1.76 17.90 6.10 2.30 18.65",
    "FiD-RAG": "6.41 2.51 19.82 5.83 1.95 18.38 5.81 1.85 18.44 6.02 2.27 18.52",
    "HAHT": "6.69 2.73 20.02 6.03 2.20 18.70 5.48 1.95 18.00 6.38 2.51 19.18",
}
_COLUMNS = [(session, metric) for session in (2, 3, 4, 5) for metric in ("bleu-2", "bleu-3", "rouge-l")]


def departures(teacher: MultiSessionTeacher, decoding: str) -> list[str]:
    """How a run differs from the paper's protocol; empty if it follows it."""
    targets = teacher.targets
    whole_test = teacher.datatype.startswith("test") and (targets.per_conversation > 0).sum() == _TEST_CONVERSATIONS
    checks = {
        "the data is not the whole official MSC test split": type(teacher) is MscTeacher and whole_test,
        "the targets are not the second speaker's alone": targets.selection.speakers == "second",
        "decoding is not greedy for every model": decoding == "decode/greedy",
    }
    return [difference for difference, holds in checks.items() if not holds]


def published_rows(teacher: MultiSessionTeacher) -> list[dict[str, Any]]:
    """For the sessions that the run covers."""
    sessions = teacher.targets.per_session_number()
    tables = {"openings": _TABLE_4} | ({} if teacher.targets.selection.openings_only else {"all": _TABLES_2_AND_5})
    return [
        {"model": f"{model} (published)", "turns": turns, "session": session, "metric": metric, "value": float(value)}
        for turns, table in tables.items()
        for model, values in table.items()
        for (session, metric), value in zip(_COLUMNS, values.split(), strict=True)
        if session in sessions
    ]
