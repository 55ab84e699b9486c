"""`parlai display_model`: ParlAI's, with quiet output for our models."""

from parlai.core.script import register_script
from parlai.scripts import display_model as stock

from parlai_internal.compat.logs import quiet_unless
from parlai_internal.scripts._shared import require_model, require_task, uses_our_model


@register_script("display_model", aliases=["dm"])
class DisplayModel(stock.DisplayModel):
    def run(self) -> None:
        require_model(self.opt)
        require_task(self.opt)
        with quiet_unless(self.opt["verbose"] or not uses_our_model(self.opt)):
            super().run()
