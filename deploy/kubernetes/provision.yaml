# Provisions one list through the workers. See docs/reference/deployment.md.
# It is a pod of its own, so that no worker ever has the issuer's key.
apiVersion: batch/v1
kind: Job
metadata:
  name: keygrove-provision
spec:
  # A new pod waits for the same job in Temporal, and keeps its finished parts.
  backoffLimit: 5
  podFailurePolicy:
    rules:
      # A wrong request or a refusal would only come again.
      - action: FailJob
        onExitCodes: { operator: In, values: [2, 3] }
  template:
    metadata:
      labels:
        app: keygrove-provision
    spec:
      restartPolicy: Never
      automountServiceAccountToken: false
      # The workers' user, since both write the fleet's folder.
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: provision
          image: keygrove:cpu
          # No input comes from the shared volume, where a worker could change it.
          command:
            - keygrove-fleet
            - run
            - --temporal=temporal-frontend:7233
            - --out=/fleet/batch
            - --params=XMSS-SHA2_10_256
            - --devices=/etc/keygrove-devices/devices.csv
            - --recipient=/etc/keygrove-provision/line.pub
            - --issuer=/etc/keygrove-provision/factory.key
            - --trust-worker=/etc/keygrove-provision/worker.pub
          env:
            - { name: TMPDIR, value: /tmp }
            - { name: KEYGROVE_STATE_DIR, value: /var/lib/keygrove/account }
          resources:
            limits:
              cpu: "2"
              memory: 2Gi
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - { name: provision-keys, mountPath: /etc/keygrove-provision, readOnly: true }
            - { name: devices, mountPath: /etc/keygrove-devices, readOnly: true }
            - { name: account, mountPath: /var/lib/keygrove }
            - { name: fleet, mountPath: /fleet }
            - { name: provision-tmp, mountPath: /tmp }
      volumes:
        - name: provision-keys
          secret:
            secretName: keygrove-provision
            defaultMode: 288 # 0440
        - name: devices
          configMap:
            name: keygrove-devices
        - name: account
          persistentVolumeClaim:
            claimName: keygrove-account
        - name: fleet
          persistentVolumeClaim:
            claimName: keygrove-fleet
        - name: provision-tmp
          emptyDir:
            sizeLimit: 2Gi
