apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [intake.yaml, worker.yaml, keeper.yaml, desk.yaml, network.yaml]
labels:
  - pairs: {app.kubernetes.io/name: patsift}
    includeSelectors: true
configMapGenerator:
  - name: settings
patches:
  - path: every-pod.yaml
    target: {kind: Deployment}
  - path: supervised.yaml
    target: {kind: Deployment, name: intake|worker|keeper}
