"""The programs that check deploy/, and what they make of its files."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

DEPLOY = Path(__file__).parents[2] / "deploy"


def tool(name):
    if not (path := shutil.which(name)):
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {name}: run PATH=$(.ci/tools):$PATH")
    return path


def run_tool(name, *arguments):
    """Its output. The caller's variables, which Compose would prefer to .env, are left out."""
    environment = {key: os.environ[key] for key in ("PATH", "HOME") if key in os.environ}
    done = subprocess.run([tool(name), *arguments], env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def make_passwords(file):
    subprocess.run([DEPLOY / "compose/passwords", file], check=True, capture_output=True, text=True)
    return dict(line.split("=", 1) for line in file.read_text().splitlines() if "=" in line)


def compose_model(env_file, *overrides):
    files = [f"--file={DEPLOY / 'compose' / name}" for name in ("compose.yaml", *overrides)]
    options = [f"--env-file={env_file}", "--profile=commands"]
    printed = run_tool("docker-compose", *files, *options, "config", "--format=json")
    return json.loads(printed.replace("$$", "$"))


def check_invocation(arguments, variables):
    """Fails unless patsift has this command, these options and these settings."""
    from typer.main import get_command

    from patsift.cli import build_app
    from schemas.settings import Settings

    if arguments:
        get_command(build_app()).commands[arguments[0]].make_context(arguments[0], list(arguments[1:]))
    ours = {name.removeprefix("PATSIFT_").lower() for name in variables if name.startswith("PATSIFT_")}
    assert ours <= set(Settings.model_fields)


def dashboard_queries():
    panels = json.loads((DEPLOY / "grafana/dashboards/patsift.json").read_text())["panels"]
    return [target["expr"] for panel in panels for target in panel["targets"]]


def alert_rules():
    import yaml

    groups = yaml.safe_load((DEPLOY / "prometheus/alerts.yml").read_text())["groups"]
    return [rule for group in groups for rule in group["rules"]]
