"""`parlai corpus_stats`: the statistics of any corpus that our tasks read."""

from pathlib import Path
from typing import Any

from parlai.core.params import ParlaiParser
from parlai.core.script import ParlaiScript, register_script

from parlai_internal.console import printable, say
from parlai_internal.conversations.corpus import SPLITS
from parlai_internal.errors import UserError
from parlai_internal.scripts._shared import require_task
from parlai_internal.tasks.loading import open_task


@register_script("corpus_stats")
class CorpusStats(ParlaiScript):
    @classmethod
    def setup_args(cls) -> ParlaiParser:
        parser = ParlaiParser(True, False, "Count a corpus's sessions, turns, intervals and relationships")
        parser.add_argument("--out", help="A folder for card.html, which has charts, and card.json")
        return parser

    def run(self) -> dict[str, Any]:
        from parlai_internal.synthesis.statistics import size_lines, statistics, write_card

        opt, splits, faults = self.opt, {}, []
        require_task(opt)
        for split in SPLITS:
            try:
                splits[split] = open_task(opt, datatype=split).targets.corpus
            except UserError as error:
                faults.append(error)
        if not splits:
            raise faults[0]
        card: dict[str, Any] = statistics(splits) | {"notes": [f"Left out: {fault}" for fault in faults]}
        counts = (f"{count:>9,}  {name}" for key in ("intervals", "relationships") for name, count in card[key].items())
        print(printable("\n".join([*size_lines(card), "", *counts, *card["notes"]])))
        if opt["out"]:
            write_card(Path(opt["out"]), f"Statistics of {opt.get('corpus') or opt['task']}", card)
            say(f"The charts are in {Path(opt['out'], 'card.html')}.")
        return card
