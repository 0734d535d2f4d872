# Replicas with a GPU, each with a fleet worker beside it. See docs/reference/deployment.md.
apiVersion: v1
kind: Service
metadata:
  name: keygrove-gpu
spec:
  # Replicas share no database, so a caller names one: keygrove-gpu-0.keygrove-gpu.
  clusterIP: None
  # A replica that is out of room is not ready, yet its callers must reach it to free some.
  publishNotReadyAddresses: true
  selector:
    app: keygrove-gpu
  ports:
    - name: grpc
      port: 7443
    - name: metrics
      port: 9464
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: keygrove-gpu
spec:
  serviceName: keygrove-gpu
  replicas: 2
  podManagementPolicy: Parallel
  # A replica's volume has the only copy of the keys that it holds.
  persistentVolumeClaimRetentionPolicy: { whenDeleted: Retain, whenScaled: Retain }
  selector:
    matchLabels:
      app: keygrove-gpu
  template:
    metadata:
      labels:
        app: keygrove-gpu
    spec:
      automountServiceAccountToken: false
      terminationGracePeriodSeconds: 30
      # So that a key with a sector on each replica outlasts a node.
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              app: keygrove-gpu
      tolerations:
        - { key: nvidia.com/gpu, operator: Exists, effect: NoSchedule }
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: keygroved
          image: keygrove:gpu
          command:
            - keygroved
            - serve
            - --config=/etc/keygrove
            - --state=/var/lib/keygrove
            - --listen=[::]:7443
            - --listen=unix:/run/keygrove/socket
            - --metrics-listen=0.0.0.0:9464
            - --require-gpu
          ports:
            - name: grpc
              containerPort: 7443
            - name: metrics
              containerPort: 9464
          env:
            - { name: TMPDIR, value: /tmp }
            - { name: CUDA_CACHE_MAXSIZE, value: "536870912" }
          resources:
            limits:
              cpu: "8"
              memory: 4Gi
              nvidia.com/gpu: "1"
          startupProbe:
            exec:
              command: [keygroved, health, --live, --state=/var/lib/keygrove]
            periodSeconds: 2
            timeoutSeconds: 6
            failureThreshold: 60
          readinessProbe:
            exec:
              command: [keygroved, health, --state=/var/lib/keygrove]
            timeoutSeconds: 6
          livenessProbe:
            exec:
              command: [keygroved, health, --live, --state=/var/lib/keygrove]
            timeoutSeconds: 6
          securityContext: &confined
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - { name: config, mountPath: /etc/keygrove, readOnly: true }
            - { name: state, mountPath: /var/lib/keygrove }
            - { name: socket, mountPath: /run/keygrove }
            - { name: server-tmp, mountPath: /tmp }
            - { name: cuda-cache, mountPath: /var/cache/keygrove }
        - name: worker
          image: keygrove:gpu
          command:
            - keygrove-fleet
            - worker
            - --temporal=temporal-frontend:7233
            - --server=unix:/run/keygrove/socket
            - --worker-key=/etc/keygrove-worker/worker.key
            - --probe-listen=0.0.0.0:8081
          ports:
            - name: probe
              containerPort: 8081
          env:
            - { name: TMPDIR, value: /tmp }
          resources:
            limits:
              cpu: "1"
              memory: 512Mi
          startupProbe:
            httpGet: { path: /live, port: probe }
            periodSeconds: 2
            timeoutSeconds: 6
            failureThreshold: 60
          # It has no readinessProbe, or an outage of Temporal would take the server from its callers too.
          livenessProbe:
            httpGet: { path: /live, port: probe }
            timeoutSeconds: 6
          securityContext: *confined
          volumeMounts:
            - { name: socket, mountPath: /run/keygrove }
            - { name: worker-key, mountPath: /etc/keygrove-worker, readOnly: true }
            - { name: fleet, mountPath: /fleet }
            - { name: worker-tmp, mountPath: /tmp }
      volumes:
        - name: config
          secret:
            secretName: keygrove-config
            defaultMode: 288 # 0440
        # From `keygrove issuer --out worker`. A run trusts it with --trust-worker worker.pub.
        - name: worker-key
          secret:
            secretName: keygrove-worker
            defaultMode: 288 # 0440
        - name: socket
          emptyDir:
            medium: Memory
        # The root file system is read-only, so temporary files need a place of their own.
        - name: server-tmp
          emptyDir:
            sizeLimit: 64Mi
        # A pod that outgrows a limit is evicted, so CUDA_CACHE_MAXSIZE stays below this one.
        - name: cuda-cache
          emptyDir:
            sizeLimit: 1Gi
        - name: worker-tmp
          emptyDir:
            sizeLimit: 2Gi
        - name: fleet
          persistentVolumeClaim:
            claimName: keygrove-fleet
  volumeClaimTemplates:
    - metadata:
        name: state
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests:
            storage: 20Gi
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: keygrove-gpu
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      app: keygrove-gpu
