# A cluster for the Dask operator, which grows from no worker to 16 as a study needs them.
# It is checked against the operator's schema, and has never run. The manual is docs/clusters.md.
# Build deploy/Dockerfile, push it to your registry, and put its name in place of the image's here.
apiVersion: kubernetes.dask.org/v1
kind: DaskCluster
metadata:
  name: ensdist
spec:
  scheduler:
    spec:
      securityContext: &user
        runAsUser: 1000
        runAsNonRoot: true
      containers:
        - name: scheduler
          image: &image registry.example.org/ensdist:0.1.0
          args: [dask, scheduler, --host=0.0.0.0, --port=8786, "--dashboard-address=0.0.0.0:8787"]
          ports:
            - { name: tcp-comm, containerPort: 8786, protocol: TCP }
            - { name: http-dashboard, containerPort: 8787, protocol: TCP }
          readinessProbe:
            httpGet: { path: /health, port: http-dashboard }
          resources:
            requests: { cpu: "1", memory: 2Gi }
    # Whoever reaches port 8786 can run code, so the service stays inside the cluster.
    service:
      type: ClusterIP
      selector:
        dask.org/cluster-name: ensdist
        dask.org/component: scheduler
      ports:
        - { name: tcp-comm, port: 8786, targetPort: tcp-comm, protocol: TCP }
        - { name: http-dashboard, port: 8787, targetPort: http-dashboard, protocol: TCP }
  worker:
    replicas: 0
    spec:
      securityContext: *user
      containers:
        - name: worker
          image: *image
          # The operator sets both variables. Kubernetes watches the memory, so Dask need not.
          args:
            - dask
            - worker
            - $(DASK_SCHEDULER_ADDRESS)
            - --name=$(DASK_WORKER_NAME)
            - --nthreads=1
            - --memory-limit=0
            - --no-dashboard
          resources:
            requests: { cpu: "1", memory: 2Gi }
            limits: { memory: 2Gi }
---
apiVersion: kubernetes.dask.org/v1
kind: DaskAutoscaler
metadata:
  name: ensdist
spec:
  cluster: ensdist
  minimum: 0
  maximum: 16
