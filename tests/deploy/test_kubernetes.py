import subprocess
import sys
from functools import cache
from pathlib import Path

import pytest
import yaml

from schemas.settings import Settings
from tests.support.deployment import DEPLOY, alert_rules, check_invocation, run_tool
from workers.queue.topology import WORK
from workers.supervisor.supervisor import DRAIN_SECONDS

OVERLAYS = ["base", "example"]
# The validator has no schemas for these, which KEDA and the Prometheus Operator define.
CUSTOM_KINDS = {"ScaledObject", "TriggerAuthentication", "PodMonitor"}


@cache
def built(overlay):
    return list(yaml.safe_load_all(run_tool("kustomize", "build", DEPLOY / "kubernetes" / overlay)))


def specs(kind, overlay="example"):
    return {item["metadata"]["name"]: item["spec"] for item in built(overlay) if item["kind"] == kind}


def selected(labels):
    pods = {name: spec["template"]["metadata"]["labels"] for name, spec in specs("Deployment").items()}
    return {name for name, own in pods.items() if labels.items() <= own.items()}


def test_the_objects_fit_the_schemas_of_kubernetes(tmp_path):
    objects = [item for overlay in OVERLAYS for item in built(overlay) if item["kind"] not in CUSTOM_KINDS]
    (tmp_path / "all.yaml").write_text(yaml.safe_dump_all(objects))
    validator = Path(sys.executable).with_name("kubernetes-validate")
    done = subprocess.run([validator, "--strict", tmp_path / "all.yaml"], capture_output=True, text=True)
    assert (done.returncode, done.stdout.count("INFO")) == (0, len(objects)), done.stdout + done.stderr


@pytest.mark.parametrize("overlay", OVERLAYS)
@pytest.mark.parametrize("name", ["intake", "worker", "keeper", "desk"])
def test_each_pod_is_confined_probed_and_runs_a_real_command(overlay, name):
    pod = specs("Deployment", overlay)[name]["template"]["spec"]
    (container,) = pod["containers"]
    check_invocation(container["args"], [variable["name"] for variable in container["env"]])
    assert pod["securityContext"]["runAsNonRoot"]
    assert container["securityContext"]["readOnlyRootFilesystem"]
    assert not pod["enableServiceLinks"]
    (port,) = container["ports"]
    for probe, path in (("startup", "/healthz"), ("liveness", "/healthz"), ("readiness", "/readyz")):
        assert container[f"{probe}Probe"]["httpGet"] == {"path": path, "port": port["name"]}
    if name != "desk":
        assert port["containerPort"] == Settings().metrics_port
        assert pod["terminationGracePeriodSeconds"] > DRAIN_SECONDS


def test_the_worker_alone_takes_a_gpu_and_the_image_for_it():
    for name, spec in specs("Deployment").items():
        (container,) = spec["template"]["spec"]["containers"]
        takes = container["resources"]["limits"].get("nvidia.com/gpu"), container["image"].rpartition("/")[2]
        assert takes == ((1, "patsift-cuda:1") if name == "worker" else (None, "patsift-cpu:1"))


def test_the_workers_scale_on_the_queue_that_holds_the_backlog():
    (scaler,) = specs("ScaledObject").values()
    (trigger,) = scaler["triggers"]
    assert trigger["metadata"]["queueName"] == WORK.name
    assert trigger["authenticationRef"]["name"] in specs("TriggerAuthentication")
    assert "replicas" not in specs("Deployment")[scaler["scaleTargetRef"]["name"]]


def test_selectors_find_their_pods():
    assert selected(specs("Service")["desk"]["selector"]) == {"desk"}
    monitor, policy = specs("PodMonitor")["patsift"], specs("NetworkPolicy")["patsift"]
    assert selected(monitor["selector"]["matchLabels"]) == {"intake", "worker", "keeper"}
    assert selected({monitor["jobLabel"]: "patsift"}) == set(specs("Deployment"))
    assert selected(policy["podSelector"]["matchLabels"]) == set(specs("Deployment"))


def test_the_operator_gets_the_same_alerts():
    rule = yaml.safe_load(subprocess.check_output([DEPLOY / "kubernetes/monitoring/rules"]))
    assert (rule["kind"], rule["spec"]["groups"][0]["rules"]) == ("PrometheusRule", alert_rules())
