apiVersion: v1
kind: Secret
metadata:
  name: "{name}"
  namespace: "{namespace}"
# The keys of another deal cannot replace these.
immutable: true
data: {{{keys}}}
