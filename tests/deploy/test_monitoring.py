import re

from tests.support.deployment import DEPLOY, alert_rules, dashboard_queries, run_tool
from workers.metrics import metric_names

PROMETHEUS = DEPLOY / "prometheus"


def families(queries):
    """Every name but a function's, a label's or an operator, with a histogram's suffix taken off."""
    not_names = r"\{.*?\}|\[.*?\]|\b(by|on) \(.*?\)|\b(and|or|unless|offset)\b"
    text = re.sub(not_names, " ", "\n".join(queries))
    names = re.findall(r"\b([A-Za-z_]\w*)\b(?! *\()", text)
    return {re.sub(r"_(bucket|sum|count)$", "", name) for name in names}


def test_promtool_accepts_the_configuration_and_its_rules():
    assert f"{len(alert_rules())} rules found" in run_tool(
        "promtool", "check", "config", PROMETHEUS / "prometheus.yml"
    )


def test_the_alerts_pass_their_unit_tests():
    assert "SUCCESS" in run_tool("promtool", "test", "rules", PROMETHEUS / "alerts.test.yml")


def test_every_alert_fires_in_a_unit_test():
    tested = re.findall(r'alertname="(\w+)"', (PROMETHEUS / "alerts.test.yml").read_text())
    assert set(tested) == {rule["alert"] for rule in alert_rules()}


def test_alerts_name_metrics_that_exist():
    assert families(rule["expr"] for rule in alert_rules()) - metric_names() == {"up"}


def test_the_dashboard_shows_every_metric_and_names_no_other():
    assert families(dashboard_queries()) == metric_names() | {"ALERTS"}


def test_the_runbook_has_an_entry_for_each_alert_and_no_other():
    runbook = (DEPLOY.parent / "docs/runbook.md").read_text()
    entries = re.findall(r"^## (Patsift\w+)\n\n\*\*(\w+)\.\*\*", runbook, re.MULTILINE)
    assert entries == [(rule["alert"], rule["labels"]["severity"].title()) for rule in alert_rules()]
    for rule in alert_rules():
        assert rule["annotations"]["runbook"] == f"docs/runbook.md#{rule['alert'].lower()}"
