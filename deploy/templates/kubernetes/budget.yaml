---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: "{chain}"
  namespace: "{namespace}"
spec:
  # So many validators make a quorum, even if they are the lightest.
  minAvailable: {needed}
  selector:
    matchLabels:
      sotto/chain: "{chain}"
      sotto/role: validator
