# Nothing reaches patsift's pods, except from namespaces that carry these labels.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: patsift}
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/name: patsift}
  policyTypes: [Ingress]
  ingress:
    - from: [{namespaceSelector: {matchLabels: {patsift/desk: allowed}}}]
      ports: [{port: 8750}]
    - from: [{namespaceSelector: {matchLabels: {patsift/metrics: allowed}}}]
      ports: [{port: 9464}]
