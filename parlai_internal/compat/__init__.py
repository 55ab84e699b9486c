"""Every workaround for ParlAI 1.7.2. Each is in force once `install` has run."""

from functools import cache
from importlib.util import find_spec

from parlai_internal.launcher import missing_parlai

if not find_spec("parlai"):
    raise ModuleNotFoundError(missing_parlai(), name="parlai")

from parlai_internal.compat import data_files, distributed, downloads, logs, options, rouge, shipped, training


@cache
def install() -> None:
    options.use_cache_folder_for_data()
    options.honour_flag_equals_value()
    options.let_presets_serve_every_command()
    options.take_model_from_init_model()
    options.name_what_cannot_be_imported()
    logs.hide_warnings_of_pinned_libraries()
    shipped.join_the_zoo()
    downloads.keep_only_whole_downloads()
    downloads.download_each_model_once()
    data_files.explain_bad_lines()
    data_files.name_fields_in_world_logs()
    training.let_agents_bring_their_loop()
    training.mend_plateau_scheduler()
    training.refuse_missing_init_model()
    training.explain_wandb_failures()
    distributed.gather_on_any_device()
    rouge.score_without_punkt()
