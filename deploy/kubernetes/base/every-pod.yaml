apiVersion: apps/v1
kind: Deployment
metadata: {name: every-pod}
spec:
  template:
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false # A Service named patsift-* would otherwise set PATSIFT_* variables.
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: patsift
          image: patsift-cpu:local
          envFrom: [{configMapRef: {name: settings}}]
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
            # Also, with an empty index URL, no filing goes into an embedded index that dies with the pod.
            readOnlyRootFilesystem: true
          volumeMounts: [{name: tmp, mountPath: /tmp}]
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 5
            timeoutSeconds: 5
            failureThreshold: 120
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 20
            timeoutSeconds: 10
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            timeoutSeconds: 5
      volumes: [{name: tmp, emptyDir: {sizeLimit: 1Gi}}]
