"""`zoo:internal/NAME/model`: the models in this package, found as ParlAI finds its own."""

import filecmp
import sys
from pathlib import Path
from types import ModuleType

from parlai_internal.errors import UserError
from parlai_internal.files import replacing

SHIPPED = Path(__file__).parents[1] / "zoo" / "shipped"
CHAT_MODEL = "zoo:internal/recall/model"
_PREFIX = "zoo:internal/"


def copies_folder(datapath: str) -> Path:
    return Path(datapath, "models", "internal")


def _copy_to(datapath: str) -> None:
    """ParlAI looks for a zoo model only under the datapath. An upgrade's replaces the one there."""
    for source in sorted(SHIPPED.glob("*/*")):
        copy = copies_folder(datapath) / source.relative_to(SHIPPED)
        if not (copy.is_file() and filecmp.cmp(source, copy)):
            with replacing(copy) as file:
                file.write(source.read_bytes())


def join_the_zoo() -> None:
    builder = sys.modules["parlai.zoo.internal.build"] = ModuleType("parlai.zoo.internal.build")
    vars(builder)["download"] = _copy_to


def located(name: str) -> str:
    """The file of a shipped model in the package, for reading. Any other name is returned as it is."""
    if not name.startswith(_PREFIX):
        return name
    if not (SHIPPED / name.removeprefix(_PREFIX)).is_file():
        names = ", ".join(f"{_PREFIX}{path.parent.name}/model" for path in sorted(SHIPPED.glob("*/model")))
        raise UserError(f"There is no {name}. The package has {names}.")
    return str(SHIPPED / name.removeprefix(_PREFIX))
