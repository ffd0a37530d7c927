"""The Dockerfile, as far as it can be checked with no engine to build it."""

import re
import tomllib

from tests.support.deployment import DEPLOY, check_invocation, run_tool

LAST_STAGE = (DEPLOY / "Dockerfile").read_text().rpartition("\nFROM ")[2]


def test_the_linter_has_no_remark():
    assert not run_tool("dockerfile-utils", "lint", DEPLOY / "Dockerfile").strip()


def test_the_user_is_a_number_so_that_kubernetes_can_tell_it_is_not_root():
    assert int(re.findall(r"^USER (\d+)", LAST_STAGE, re.MULTILINE)[-1]) > 0


def test_its_variables_are_settings():
    variables = re.findall(r"(PATSIFT_\w+)=", LAST_STAGE)
    assert "PATSIFT_MODELS_DIR" in variables
    check_invocation([], variables)


def test_the_build_sees_the_package_and_nothing_else():
    project = tomllib.loads((DEPLOY.parent / "pyproject.toml").read_text())
    packages = project["tool"]["hatch"]["build"]["targets"]["wheel"]["packages"]
    rules = [line for line in (DEPLOY.parent / ".dockerignore").read_text().splitlines() if line[:1] != "#"]
    assert rules[0] == "*"
    kept = {rule[1:] for rule in rules if rule.startswith("!")}
    assert kept == {*packages, "pyproject.toml", "README.md", "LICENSE"}
