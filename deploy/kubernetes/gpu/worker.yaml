apiVersion: apps/v1
kind: Deployment
metadata: {name: worker}
spec:
  template:
    spec:
      tolerations: [{key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}]
      containers:
        - name: patsift
          image: patsift-cuda:local
          env:
            - {name: PATSIFT_DEVICE, value: cuda} # With a broken driver, `auto` would take the CPU.
          resources:
            requests: {memory: 4Gi, nvidia.com/gpu: 1}
            limits: {memory: 8Gi, nvidia.com/gpu: 1}
