apiVersion: apps/v1
kind: Deployment
metadata:
  name: database-operator
  namespace: database-operator
spec:
  replicas: 2 # one leads and one waits, so a rolling update is safe too
  selector:
    matchLabels: { app: database-operator }
  template:
    metadata:
      labels: { app: database-operator }
    spec:
      serviceAccountName: database-operator
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: { app: database-operator }
      containers:
        - name: operator
          # Yours to build. Its entry point must be node itself, so that SIGTERM reaches the operator.
          image: database-operator
          args: [--cloud, /cloud, --port, '8080']
          readinessProbe:
            httpGet: { path: /readyz, port: 8080 }
          volumeMounts:
            - { name: cloud, mountPath: /cloud }
      volumes:
        # Only for the stand-in cloud, which both replicas must see: a ReadWriteMany claim of yours.
        - name: cloud
          persistentVolumeClaim: { claimName: cloud }
