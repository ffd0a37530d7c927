# Scales the workers on the depth of patsift.work. Needs KEDA 2.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources: [worker.yaml]
