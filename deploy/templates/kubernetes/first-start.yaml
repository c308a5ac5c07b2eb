# Empty journals, without which no validator signs. Delete this object once the chain runs: a
# validator that lost its volume would start from one again, and could sign twice in one round.
apiVersion: v1
kind: ConfigMap
metadata:
  name: first-start
  namespace: "{namespace}"
binaryData:
{journals}
