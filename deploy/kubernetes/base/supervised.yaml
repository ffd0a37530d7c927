apiVersion: apps/v1
kind: Deployment
metadata: {name: supervised}
spec:
  template:
    metadata:
      labels: {patsift/metrics: "true"}
    spec:
      terminationGracePeriodSeconds: 120 # A drain takes up to 100 s.
      containers:
        - name: patsift
          ports: [{name: http, containerPort: 9464}]
