"""What this package adds to the start of `parlai`, and the start of a command without ParlAI."""

import subprocess
import sys
from functools import partial
from pathlib import Path

from benchmarks.servers import fill
from benchmarks.timing import medians

_PARLAI = "import sys; {}from parlai.__main__ import main; sys.argv[1:] = ['help']; main()"


def starting(scratch: Path) -> None:
    memory = fill(scratch / "starting.db", {"ana": 4})
    commands = {
        "stock": ["-c", _PARLAI.format("sys.modules['parlai_internal'] = None; ")],
        "ours": ["-c", _PARLAI.format("")],
        "memory": ["-m", "parlai_internal", "memory", "list", "--memory", str(memory)],
    }
    run = partial(subprocess.run, check=True, capture_output=True)
    stock, ours, listing = medians({k: partial(run, [sys.executable, *v]) for k, v in commands.items()}, 5).values()
    print(f"| Starting `parlai` | Stock ParlAI: {stock:.2f} s | {ours:.2f} s | {ours - stock:+.2f} s |")
    print(f"| `python -m parlai_internal memory list` | | {listing:.2f} s | |", flush=True)
