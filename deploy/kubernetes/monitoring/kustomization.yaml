# Has the Prometheus Operator scrape the pods. ./rules prints the alerts for it.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources: [pods.yaml]
