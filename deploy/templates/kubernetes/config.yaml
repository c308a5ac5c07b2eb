apiVersion: v1
kind: ConfigMap
metadata:
  name: "{name}"
  namespace: "{namespace}"
data:
  config.toml: |
    {config}
