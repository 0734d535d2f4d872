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
---
# The account's folder of provision.yaml. On a network file system, only the log in it shows that a
# fleet was restored, so it outlasts each job.
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: keygrove-account
spec:
  accessModes: [ReadWriteOnce]
  resources:
    requests:
      storage: 1Gi
