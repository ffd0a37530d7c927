apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata: {name: patsift}
spec:
  jobLabel: app.kubernetes.io/name # The alerts look for job="patsift".
  selector:
    matchLabels: {patsift/metrics: "true"}
  podMetricsEndpoints: [{port: http, interval: 15s}]
