# The folder that all workers, and whoever runs `keygrove-fleet run`, mount at /fleet.
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: keygrove-fleet
spec:
  accessModes: [ReadWriteMany]
  resources:
    requests:
      storage: 20Gi
