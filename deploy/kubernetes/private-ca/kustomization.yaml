# Trusts the authority in the Secret patsift-ca, for both servers. List it after scaling.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
patches:
  - path: every-pod.yaml
    target: {kind: Deployment}
  - target: {kind: TriggerAuthentication}
    patch: |
      - {op: add, path: /spec/secretTargetRef/-, value: {parameter: tls, name: patsift-ca, key: tls}}
      - {op: add, path: /spec/secretTargetRef/-, value: {parameter: ca, name: patsift-ca, key: ca.pem}}
