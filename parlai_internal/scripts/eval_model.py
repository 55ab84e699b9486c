"""`parlai eval_model` and `multiprocessing_eval`: ParlAI's, with quiet output and a key to the metrics."""

from typing import Any

from parlai.core.opt import Opt
from parlai.core.script import register_script
from parlai.scripts import eval_model as stock
from parlai.scripts import multiprocessing_eval as stock_multiprocessing
from parlai.utils.distributed import num_workers

from parlai_internal.compat.logs import quiet_unless
from parlai_internal.errors import UserError
from parlai_internal.metrics import VARIANTS
from parlai_internal.processes import run_here, run_in_processes
from parlai_internal.scripts._shared import require_model, require_task, uses_our_model, uses_our_task
from parlai_internal.tasks.questions.teacher import asks_questions
from parlai_internal.tasks.questions.values import VARIANTS as QUESTION_VARIANTS
from parlai_internal.tasks.teacher import EVAL_MODEL_NAMES

_BATCH_SIZE = 16


@register_script("eval_model", aliases=["em", "eval"])
class EvalModel(stock.EvalModel):
    def run(self) -> Any:
        if uses_our_model(self.opt):
            return run_here(_evaluate, self.opt)
        return _evaluate(self.opt) if uses_our_task(self.opt) or asks_questions(self.opt) else super().run()


@register_script("multiprocessing_eval", aliases=["mp_eval"])
class MultiProcessEval(stock_multiprocessing.MultiProcessEval):
    def run(self) -> Any:
        return run_in_processes(_evaluate, self.opt) if uses_our_model(self.opt) else super().run()


def _evaluate(opt: Opt) -> dict[str, Any]:
    our_model, our_task = uses_our_model(opt), uses_our_task(opt) or asks_questions(opt)
    require_model(opt)
    require_task(opt)
    if "train" in opt["datatype"] and "evalmode" not in opt["datatype"]:
        raise UserError("To score the training split, use -dt train:evalmode.")
    if opt["num_examples"] > 0:
        opt["num_examples"] = -(-opt["num_examples"] // num_workers())
    if our_model and "batchsize" not in opt["override"]:
        # ParlAI rounds --num-examples up to whole batches.
        wanted = max(opt["num_examples"], 0)
        opt["batchsize"] = max(size for size in range(1, _BATCH_SIZE + 1) if wanted % size == 0)
    if not our_task:
        opt["metrics"] += ",bleu-2,bleu-3,rouge-L,interdistinct-1,interdistinct-2"
    with quiet_unless(opt["verbose"]):
        report = stock.eval_model(opt)
    print()
    for name, shown in EVAL_MODEL_NAMES.items():
        if shown in report:
            print(f"{shown:>15}  {float(report[shown]):<8.4g}  {VARIANTS[name]}")
    for name in (name for name in QUESTION_VARIANTS if name in report):
        print(f"{name:>15}  {float(report[name]):<8.4g}  {QUESTION_VARIANTS[name]}")
    for name in (source.strip().rpartition(":")[2] for source in (opt.get("extra_metrics") or "").split(",")):
        if name in report:
            print(f"{name:>15}  {float(report[name]):<8.4g}  from --extra-metrics")
    return report
