"""Opening one of our tasks without a world."""

from typing import Any

from parlai.core.opt import Opt
from parlai.core.teachers import create_task_agent_from_taskname

from parlai_internal.errors import UserError
from parlai_internal.tasks.teacher import MultiSessionTeacher


def open_task(opt: Opt, **changes: Any) -> MultiSessionTeacher:
    opt = Opt(opt, **changes)
    name = opt["task"]
    if name.startswith("internal:") and "," not in name:
        (teacher,) = create_task_agent_from_taskname(opt)
        if isinstance(teacher, MultiSessionTeacher):
            return teacher
    raise UserError(f"--task {name}: this command needs one multi-session task, such as internal:msc.")
