# Replicas without a GPU, each with a fleet worker beside it. docs/fleet.md says what they need.
apiVersion: v1
kind: Service
metadata:
  name: keygrove-cpu
spec:
  # Replicas share no database, so a caller names one: keygrove-cpu-0.keygrove-cpu.
  clusterIP: None
  selector:
    app: keygrove-cpu
  ports:
    - name: grpc
      port: 7443
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: keygrove-cpu
spec:
  serviceName: keygrove-cpu
  replicas: 2
  podManagementPolicy: Parallel
  selector:
    matchLabels:
      app: keygrove-cpu
  template:
    metadata:
      labels:
        app: keygrove-cpu
    spec:
      automountServiceAccountToken: false
      terminationGracePeriodSeconds: 30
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
          image: keygrove:cpu
          command:
            - keygroved
            - serve
            - --config=/etc/keygrove
            - --state=/var/lib/keygrove
            - --listen=[::]:7443
            - --listen=unix:/run/keygrove/socket
          ports:
            - name: grpc
              containerPort: 7443
          resources:
            limits:
              cpu: "8"
              memory: 2Gi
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
        - name: worker
          image: keygrove:cpu
          command:
            - keygrove-fleet
            - worker
            - --temporal=temporal-frontend:7233
            - --server=unix:/run/keygrove/socket
          resources:
            limits:
              cpu: "1"
              memory: 512Mi
          securityContext: *confined
          volumeMounts:
            - { name: socket, mountPath: /run/keygrove }
            - { name: fleet, mountPath: /fleet }
      volumes:
        - name: config
          secret:
            secretName: keygrove-config
            defaultMode: 288 # 0440
        - name: socket
          emptyDir:
            medium: Memory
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
