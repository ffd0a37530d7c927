# Copy this folder beside itself, name your images and hosts, and drop the components that you do not need.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: patsift
resources: [../base]
components: [../gpu, ../scaling, ../monitoring, ../private-ca]
images:
  - {name: patsift-cpu, newName: registry.office.example/patsift-cpu, newTag: "1"}
  - {name: patsift-cuda, newName: registry.office.example/patsift-cuda, newTag: "1"}
configMapGenerator:
  - name: settings
    behavior: merge
    literals:
      - PATSIFT_DESK_HOSTS=desk.office.example
