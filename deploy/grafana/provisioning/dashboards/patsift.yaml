apiVersion: 1
providers:
  - {name: patsift, type: file, options: {path: /etc/grafana/dashboards}}
