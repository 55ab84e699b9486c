"""Faults in how ParlAI reads options."""

import os
from pathlib import Path
from typing import Any

import parlai
from parlai.core import params
from parlai.core.build_data import modelzoo_path
from parlai.core.opt import Opt

from parlai_internal.compat.shipped import located
from parlai_internal.errors import UserError, first_line
from parlai_internal.files import default_datapath

PRESETS = Path(__file__).parents[1] / "opt_presets"


def use_cache_folder_for_data() -> None:
    """ParlAI downloads into site-packages, which may be read-only and goes with the environment."""
    stock = str(Path(parlai.__file__).resolve().parents[1] / "data")
    if os.environ.get("PARLAI_DATAPATH", stock) == stock:
        os.environ["PARLAI_DATAPATH"] = str(default_datapath())


def honour_flag_equals_value() -> None:
    """`--flag=value` loses to presets and saved options, and underscores in its value become dashes."""
    stock_fix = params.fix_underscores
    stock_process = params.ParlaiParser._process_args_to_opts

    def fix_underscores(args: Any) -> Any:
        if not args:
            return args
        pieces = (arg.partition("=") for arg in args)
        return [stock_fix([flag])[0] + equals + value for flag, equals, value in pieces]

    def process(parser: Any, args_that_override: list[str] | None = None) -> None:
        args = params._sys.argv[1:] if args_that_override is None else args_that_override
        stock_process(parser, [p for arg in args for p in (arg.split("=", 1) if arg[:1] == "-" else [arg])])

    params.fix_underscores = fix_underscores
    params.ParlaiParser._process_args_to_opts = process


def let_presets_serve_every_command() -> None:
    """`eval_model -o haht/paper` would crash on the first option that only `train_model` has."""
    stock_load = params.ParlaiParser._load_opts

    def load(parser: Any, opt: Opt) -> None:
        for name in opt["init_opt"].split(","):
            if (PRESETS / f"{name}.opt").is_file():
                opt.update({key: None for key in Opt.load_init(name) if key not in opt})
        stock_load(parser, opt)

    params.ParlaiParser._load_opts = load


def take_model_from_init_model() -> None:
    """`--init-model` alone names an agent, if the file is one of ours. So does a command's `default_model_file`."""
    stock_name, stock_process = params.get_model_name, params.ParlaiParser._process_args_to_opts

    def get_model_name(opt: Opt) -> str | None:
        named = opt.get("init_model") or (not opt.get("model_file") and opt.get("default_model_file"))
        if opt.get("model_file"):
            located(opt["model_file"])
        return stock_name(opt) or saved_options(named or None).get("model")

    def process(parser: Any, args_that_override: list[str] | None = None) -> None:
        stock_process(parser, args_that_override)
        opt = parser.opt
        if opt.get("init_model") and not stock_name(opt):
            opt["model"] = get_model_name(opt)
        elif opt.get("default_model_file") and not (opt.get("model") or opt.get("model_file")):
            opt["model_file"] = modelzoo_path(opt["datapath"], opt["default_model_file"])

    params.get_model_name = get_model_name
    params.ParlaiParser._process_args_to_opts = process


def saved_options(model: str | None) -> dict[str, Any]:
    """Empty unless `model` is one of ours."""
    path = Path(f"{located(model or '')}.opt")
    options = Opt.load(str(path)) if model and path.is_file() else {}
    return dict(options) if str(options.get("dict_class")).startswith("parlai_internal.") else {}


def name_what_cannot_be_imported() -> None:
    """A model or a task from another package is found by its `module:Class`, which may be gone or mistyped."""

    def explain(method: str, option: str) -> None:
        stock = getattr(params.ParlaiParser, method)

        def add_flags(parser: Any, name: str, partial: Opt) -> None:
            module, colon, attribute = name.partition(":")
            try:
                stock(parser, name, partial)
            except (ModuleNotFoundError, AttributeError) as error:
                missing = error.name or "?"
                if colon and isinstance(error, ModuleNotFoundError) and f"{module}.".startswith(f"{missing}."):
                    raise UserError(f"{option} {name}: Python cannot import {missing}. Install its package.") from None
                if colon and missing == attribute:
                    raise UserError(f"{option} {name}: {module} has no {attribute}.") from None
                raise

        setattr(params.ParlaiParser, method, add_flags)

    explain("add_model_subargs", "--model")
    explain("add_task_args", "--task")


def explain_bad_options() -> None:
    """For the command line: one line in place of pages of help or a traceback."""
    stock_load, stock_parse = Opt.load.__func__, params.ParlaiParser.parse_known_args

    def load(cls: type, path: str) -> Opt:
        try:
            return stock_load(cls, path)
        except (ValueError, TypeError) as error:
            raise UserError(f"{path} is not a ParlAI options file ({first_line(error)}).") from None

    def parse_known_args(parser: Any, *args: Any, **kwargs: Any) -> Any:
        parser.known, parser.unknown = stock_parse(parser, *args, **kwargs)
        return parser.known, parser.unknown

    def error(parser: Any, message: str) -> None:
        known = vars(parser.known) if message.startswith("unrecognized arguments") else {}
        # display_data takes a model's flags too, but needs no model.
        needs_model = {"model", "model_file"} <= known.keys() and "ignore_agent_reply" not in known
        if needs_model and not params.get_model_name(known):
            message = f"{_why_no_model(known['model_file'])}, so these flags are unknown: {' '.join(parser.unknown)}"
        parser.exit(2, f"{parser.prog}: {message}. See --help.\n")

    Opt.load = classmethod(load)
    params.ParlaiParser.parse_known_args = parse_known_args
    params.ParlaiParser.error = error


def _why_no_model(path: str | None) -> str:
    """A model's flags exist only once the model is found."""
    if not path:
        return "no model is named with -mf FILE or -m NAME"
    cause = f"{path}.opt is missing" if Path(path).is_file() else f"--model-file {path}: no such file"
    return f"{cause}, and -m names no model"
