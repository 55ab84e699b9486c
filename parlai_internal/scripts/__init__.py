"""The `parlai` subcommands. ParlAI imports every module here whenever it starts."""

from parlai_internal import compat

compat.install()
