"""The `parlai` subcommands. ParlAI imports every module here whenever it starts."""

import os

from parlai_internal import compat

# Huge pages spare a CPU training step a tenth of its time in page faults. Torch reads this at its first tensor.
if os.path.isdir("/sys/kernel/mm/transparent_hugepage"):
    os.environ.setdefault("THP_MEM_ALLOC_ENABLE", "1")

compat.install()
