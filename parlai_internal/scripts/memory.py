"""`parlai memory`: see, forget and move what the bot remembers."""

from parlai.core.params import ParlaiParser
from parlai.core.script import ParlaiScript, register_script

from parlai_internal.memory import command


@register_script("memory")
class Memory(ParlaiScript):
    @classmethod
    def setup_args(cls) -> ParlaiParser:
        parser = ParlaiParser(False, False, command.DESCRIPTION)
        command.add_flags(parser)
        return parser

    def run(self) -> None:
        command.run(self.opt)
