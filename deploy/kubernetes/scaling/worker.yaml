apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata: {name: worker}
spec:
  scaleTargetRef: {name: worker}
  minReplicaCount: 1 # An idle worker still refreshes results.
  maxReplicaCount: 8
  advanced:
    horizontalPodAutoscalerConfig:
      behavior:
        # A pod takes a while to load its models, and a short burst is gone by then.
        scaleUp:
          stabilizationWindowSeconds: 60
          policies: [{type: Pods, value: 2, periodSeconds: 120}]
        scaleDown:
          stabilizationWindowSeconds: 600
          policies: [{type: Pods, value: 1, periodSeconds: 120}]
  triggers:
    - type: rabbitmq
      authenticationRef: {name: broker}
      metadata:
        protocol: amqp
        queueName: patsift.work # Intake empties its own queue at once.
        mode: QueueLength
        value: "20" # Waiting batches for each worker.
---
apiVersion: keda.sh/v1alpha1
kind: TriggerAuthentication
metadata: {name: broker}
spec:
  secretTargetRef:
    - {parameter: host, name: patsift, key: broker-url}
