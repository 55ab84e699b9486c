"""`parlai export`: a saved model as a folder for `transformers`, or packed for sharing."""

from pathlib import Path

from parlai.core.params import ParlaiParser
from parlai.core.script import ParlaiScript, register_script

from parlai_internal.agents.base import MultiSessionAgent
from parlai_internal.agents.loading import open_agent
from parlai_internal.compat.logs import quiet_unless
from parlai_internal.compat.options import saved_options
from parlai_internal.compat.shipped import located
from parlai_internal.console import say
from parlai_internal.errors import UserError
from parlai_internal.models.export import export, require_new_folder


@register_script("export")
class Export(ParlaiScript):
    @classmethod
    def setup_args(cls) -> ParlaiParser:
        parser = ParlaiParser(False, False, "Write a saved model as a folder that transformers loads")
        add = parser.add_argument_group("Export").add_argument
        add("-mf", "--model-file", help="A saved model")
        add("--out", help="A new folder")
        add("--adapter", type="bool", default=False, help="Write only the adapter, for PEFT, in place of merging it")
        add("--pack", type="bool", default=False, help="Write an adapter as a small model of this package, to share")
        return parser

    def run(self) -> None:
        path, out = self.opt["model_file"], self.opt["out"]
        if not path or not out:
            raise UserError("Name the model and a new folder, as in: parlai export -mf runs/demo/model --out exported")
        if self.opt["pack"] and self.opt["adapter"]:
            raise UserError("--pack is for this package and --adapter for PEFT. Choose one.")
        path = located(path)
        if not Path(path).is_file() or not saved_options(path):
            raise UserError(f"--model-file {path} is not a model of this package with its .opt file beside it.")
        with quiet_unless(False):
            agent = open_agent(model_file=path, no_cuda=True, precision="fp32")
        assert isinstance(agent, MultiSessionAgent)
        if self.opt["pack"]:
            require_new_folder(Path(out))
            agent.pack(str(Path(out, "model")))
            say(f"Wrote {out}. Use it with -mf {Path(out, 'model')}.")
            return
        export(agent.core, agent.backbone, Path(out), adapter=self.opt["adapter"])
        say(f"Wrote {out}. Its README.md shows how the model expects its input.")
