# Closes the replicas and the provisioning job to all traffic but this. See docs/reference/deployment.md.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: keygrove
spec:
  podSelector:
    matchExpressions:
      - { key: app, operator: In, values: [keygrove-cpu, keygrove-gpu, keygrove-provision] }
  policyTypes: [Ingress, Egress]
  ingress:
    - from:
        - podSelector:
            matchLabels:
              keygrove-caller: "true"
      ports:
        - port: 7443
    # The metrics need no certificate.
    - from:
        - namespaceSelector:
            matchLabels:
              kubernetes.io/metadata.name: monitoring
      ports:
        - port: 9464
  egress:
    # To any address, since a cluster may run its name server on each node.
    - ports:
        - { port: 53, protocol: UDP }
        - { port: 53, protocol: TCP }
    # Temporal, in this namespace.
    - to:
        - podSelector: {}
      ports:
        - port: 7233
