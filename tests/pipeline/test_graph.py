from pathlib import Path

import grimp
import pytest
import yaml

from tonegate.common.workspace import STAGES

ROOT = Path(__file__).parents[2]


def code_of(module):
    """A module's folder: one below `pipeline` or `danmaku`, or else below the package."""
    parts = module.split(".")[1:]
    return "/".join(parts[: 2 if parts[:1] in (["pipeline"], ["danmaku"]) else 1]) or "__init__.py"


def imported_code(graph, stage):
    module = f"tonegate.pipeline.{STAGES[stage]}"
    return {code_of(name) for name in (module, *graph.find_upstream_modules(module))}


@pytest.fixture(scope="module")
def imports():
    return grimp.build_graph("tonegate", cache_dir=None, exclude_type_checking_imports=True)


def test_a_stage_that_can_be_skipped_depends_on_just_the_folders_that_it_imports(imports):
    stages = yaml.safe_load((ROOT / "dvc.yaml").read_bytes())["stages"]
    listed, imported = {}, {}
    for name in stages.keys() & STAGES.keys():
        if not (stage := stages[name]["do"]).get("always_changed"):
            code = (dep for dep in stage["deps"] if dep.startswith("${code}/"))
            listed[name] = {dep.removeprefix("${code}/") for dep in code}
            imported[name] = imported_code(imports, name)
    assert "train" in listed and listed == imported


def test_fitting_depends_on_no_later_step(imports):
    later = {"evaluation", "pipeline/evaluation", "pipeline/export", "pipeline/registry", "serving"}
    for stage in ("vectors", "features", "smote", "train"):
        assert not imported_code(imports, stage) & later
