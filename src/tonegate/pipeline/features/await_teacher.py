"""Records which bundle a teacher task has made. That gives DVC the edge from teacher to student."""

from tonegate.common.files import write_json
from tonegate.common.workspace import TaskPaths
from tonegate.pipeline.settings.task import Params, Task
from tonegate.runtime.bundle import read_manifest


def await_teacher(task: Task, params: Params) -> None:
    teacher = read_manifest(TaskPaths(params.waits_for[task.name]).bundle)
    write_json(TaskPaths(task.name).split / "teacher.json", {"digest": teacher.digest})
