# One GPU for each worker. Needs NVIDIA's device plugin.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
patches: [{path: worker.yaml}]
