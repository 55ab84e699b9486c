import random
from itertools import combinations, pairwise

import pyarrow.parquet
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from parlai_internal.errors import UserError
from parlai_internal.synthesis import filters
from parlai_internal.synthesis.chains import sample_chains
from parlai_internal.synthesis.events import read_events
from parlai_internal.synthesis.generation import read_relationship
from tests.helpers import write_lines


@settings(max_examples=15)
@given(st.integers(5, 120), st.integers(1, 6), st.integers(0, 99))
def test_chains_follow_edges_overlap_little_and_keep_splits_apart(size, degree, seed):
    chance = random.Random(seed)
    edges = {
        one: [other for other in chance.sample(range(size), min(degree, size)) if other != one] for one in range(size)
    }
    chains = sample_chains(edges, 30, seed)
    assert sample_chains(edges, 7, seed) == chains[:7]
    for _, chain in chains:
        assert len(set(chain)) == 5 and all(later in edges[earlier] for earlier, later in pairwise(chain))
    for (split, chain), (other_split, other) in combinations(chains, 2):
        assert len(set(chain) & set(other)) <= (3 if split == other_split else 0)


def test_a_graph_with_too_many_paths_to_list_fills_every_split():
    edges = {one: [(one + step) % 2000 for step in range(1, 30)] for one in range(2000)}
    splits = [split for split, _ in sample_chains(edges, 1000, 0)]
    assert [splits.count(name) for name in ("train", "valid", "test")] == [800, 100, 100]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("Waiter: Anything else?", filters.TOO_MANY),
        ("And so they talked on", filters.UNCLEAR),
        ("Wife:", filters.UNCLEAR),
        ("Wife: Yes. Husband: No.", filters.UNCLEAR),
        ("Wife: (sighs) Fine.", filters.DIRECTIONS),
        ("Wife: Well *laughs nervously* fine.", filters.DIRECTIONS),
        ("Wife (smiling): Fine.", filters.DIRECTIONS),
        ("Wife: Fine. [She leaves]", filters.DIRECTIONS),
        ("(They hug.)", filters.DIRECTIONS),
        ("[Later that day]", filters.DIRECTIONS),
        ("**Wife:** The agency (NASA) called at 9:30: it is *so* good.", None),
        ("[ WIFE ] Here is the thing: no.", None),
    ],
)
def test_each_planted_fault_is_rejected_for_its_cause(line, cause):
    text = f"Husband: Hello.\nWife: Hi.\n{line}"
    if cause is None:
        assert [who for who, _ in filters.parse_session(text, "Husband and Wife")] == ["Husband", "Wife", "Wife"]
    else:
        with pytest.raises(filters.Rejected, match=cause):
            filters.parse_session(text, "Husband and Wife")


def test_speakers_and_relationships_must_be_of_the_ten():
    with pytest.raises(filters.Rejected, match=filters.OUTSIDER):
        filters.parse_session("Husband: Hello.\nDoctor: Hi.", "Husband and Wife")
    assert read_relationship("2. child and parent") == "Parent and Child"
    for answer in ("Friends", "Neighbors or classmates"):
        with pytest.raises(filters.Rejected):
            read_relationship(answer)


def test_events_come_alike_from_each_kind_of_file(tmp_path):
    events = [f"Zoë won, by {number}." for number in range(6)]
    (tmp_path / "a.txt").write_text("\ufeff" + "\r\n\r\n".join(events + events), "utf-8")
    (tmp_path / "a.csv").write_text(
        "Our events, 2025\n\nid;Event\n" + "".join(f"1;{event}\n" for event in events), "utf-8"
    )
    write_lines(tmp_path / "a.jsonl", [{"narrative": event} for event in events])
    pyarrow.parquet.write_table(pyarrow.table({"head": events[::-1], "narrative": events}), tmp_path / "a.parquet")
    assert [read_events(str(path), 9, 0, "utf-8") for path in tmp_path.iterdir()] == [events] * 4
    with pytest.raises(UserError, match="line 1: not ASCII"):
        read_events(str(tmp_path / "a.txt"), 9, 0, "ascii")
