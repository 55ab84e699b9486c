"""A model-written file in LoCoMo's official form, with the real one's quirks."""

import json


def locomo_records():
    def conversation(name, pet):
        def turns(session, *texts):
            said = enumerate(zip(("Mara", "Tom"), texts, strict=True), 1)
            return [{"speaker": who, "dia_id": f"D{session}:{n}", "text": text} for n, (who, text) in said]

        sessions = {
            "session_1_date_time": "1:56 pm on 8 May, 2023",
            "session_1": turns(1, f"I adopted a {pet}.", "<b>Lovely</b>"),
            "session_2_date_time": "12:09 am on 25 May, 2023",
            "session_2": turns(2, "I painted a sunrise last year.", "I adopted a goat."),
            "session_3_date_time": "9:00 am on 1 June, 2023",
        }
        questions = [
            {"question": "What did Mara adopt?", "answer": f"A {pet}", "evidence": ["D1:1"], "category": 4},
            {"question": "When did Mara paint?", "answer": 2022, "evidence": ["D", "D:2:1"], "category": 2},
            {"question": "What was adopted?", "answer": f"{pet}, goat", "evidence": ["D1:1; D2:2"], "category": 1},
            {"question": "What did Tom paint?", "adversarial_answer": "sunrise", "evidence": ["D2:1"], "category": 5},
            {"question": "Is Tom kind?", "answer": "Yes; he says so", "evidence": [], "category": 3},
        ]
        return {"sample_id": name, "conversation": sessions, "qa": questions}

    return [conversation("c1", "ferret"), conversation("c2", "gecko"), conversation("c3", "ferret")]


def write_locomo(folder, records=None):
    (folder / "locomo10.json").write_text(json.dumps(records or locomo_records()))
    return ["-t", "internal:locomo", "--corpus", str(folder)]
