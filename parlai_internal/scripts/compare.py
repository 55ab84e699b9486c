"""`parlai compare`."""

from typing import Any

from parlai.core.params import ParlaiParser
from parlai.core.script import ParlaiScript, register_script

from parlai_internal.evaluation.options import compare_parser


@register_script("compare")
class Compare(ParlaiScript):
    @classmethod
    def setup_args(cls) -> ParlaiParser:
        return compare_parser()

    def run(self) -> dict[str, Any]:
        from parlai_internal.evaluation.comparison import compare

        return compare(self.opt)
