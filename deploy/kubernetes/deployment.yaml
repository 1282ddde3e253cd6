apiVersion: apps/v1
kind: Deployment
metadata:
  name: ci-compare
spec:
  replicas: 2
  strategy:
    type: Recreate # a new release migrates the database, which the old one must no longer use
    rollingUpdate: null # or `kubectl apply` would keep that of an earlier manifest, and be refused
  template:
    spec:
      # Otherwise Kubernetes sets CI_COMPARE_PORT to the Service's tcp:// address.
      enableServiceLinks: false
      automountServiceAccountToken: false
      terminationGracePeriodSeconds: 35 # 5 to leave the Service, then running work gets 20
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: ci-compare
      containers:
        - name: ci-compare
          image: ci-compare
          envFrom:
            - secretRef:
                name: ci-compare
          env:
            # Named, so that no pod starts without it: each would keep a SQLite file of its own.
            - name: CI_COMPARE_DATABASE_URL
              valueFrom:
                secretKeyRef:
                  name: ci-compare
                  key: CI_COMPARE_DATABASE_URL
            - name: CI_COMPARE_HOST
              value: 0.0.0.0
            - name: CI_COMPARE_PORT
              value: "8080"
          ports:
            - name: http
              containerPort: 8080
          startupProbe: # allows five minutes for a migration
            httpGet: { path: /healthz, port: http }
            periodSeconds: 2
            failureThreshold: 150
          livenessProbe:
            httpGet: { path: /healthz, port: http }
            timeoutSeconds: 5
          readinessProbe:
            httpGet: { path: /readyz, port: http }
            periodSeconds: 5
            timeoutSeconds: 5
          lifecycle:
            preStop:
              exec:
                command: [sleep, "5"]
          resources:
            requests: { cpu: 100m, memory: 256Mi }
            limits: { memory: 512Mi }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - name: tmp
              mountPath: /tmp
      volumes:
        - name: tmp
          emptyDir: {}
