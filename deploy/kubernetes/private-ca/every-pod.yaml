apiVersion: apps/v1
kind: Deployment
metadata: {name: every-pod}
spec:
  template:
    spec:
      containers:
        - name: patsift
          env:
            - {name: PATSIFT_BROKER_CA, value: /etc/patsift/ca.pem}
            - {name: PATSIFT_ELASTICSEARCH_CA, value: /etc/patsift/ca.pem}
          volumeMounts: [{name: ca, mountPath: /etc/patsift, readOnly: true}]
      volumes: [{name: ca, secret: {secretName: patsift-ca}}]
