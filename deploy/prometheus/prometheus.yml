# For the Compose stack. To have alerts delivered, add an `alerting` section that names your Alertmanager.
global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files: [alerts.yml]

scrape_configs:
  - job_name: patsift
    # A service's name resolves to every one of its containers.
    dns_sd_configs:
      - names: [intake, worker, keeper]
        type: A
        port: 9464
