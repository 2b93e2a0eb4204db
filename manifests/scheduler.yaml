# Two replicas of `allotter kubernetes`. The Secret `allotter` holds the pool's ALLOTTER_* variables.
apiVersion: apps/v1
kind: Deployment
metadata: {name: allotter, namespace: kube-system}
spec:
  replicas: 2
  selector:
    matchLabels: {app.kubernetes.io/name: allotter}
  template:
    metadata:
      labels: {app.kubernetes.io/name: allotter}
    spec:
      serviceAccountName: allotter
      priorityClassName: system-cluster-critical
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app.kubernetes.io/name: allotter}
      containers:
        - name: scheduler
          image: allotter # built from compose/Dockerfile; put your registry's name for it here
          args: [kubernetes, --metrics-host=0.0.0.0, --metrics-port=9100]
          envFrom: [{secretRef: {name: allotter}}]
          ports: [{name: metrics, containerPort: 9100}]
          livenessProbe: {httpGet: {path: /healthz, port: metrics}, initialDelaySeconds: 10}
          readinessProbe: {httpGet: {path: /readyz, port: metrics}}
          resources:
            requests: {cpu: 500m, memory: 512Mi}
          securityContext:
            runAsNonRoot: true
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
            seccompProfile: {type: RuntimeDefault}
