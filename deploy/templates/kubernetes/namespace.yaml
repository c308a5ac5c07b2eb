apiVersion: v1
kind: Namespace
metadata:
  name: "{}"
  labels:
    pod-security.kubernetes.io/enforce: restricted
