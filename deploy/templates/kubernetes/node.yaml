apiVersion: v1
kind: Service
metadata:
  name: "{name}"
  namespace: "{namespace}"
spec:
  clusterIP: None
  # A node is ready only once it has found its peers.
  publishNotReadyAddresses: true
  selector:
    sotto/node: "{name}"
  ports:
    - name: api
      port: {api}
    - name: peer
      port: {peer}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: "{name}"
  namespace: "{namespace}"
spec:
  # A second replica would sign with the same key.
  replicas: 1
  serviceName: "{name}"
  # Otherwise the pods of a stalled chain, which are not ready, could not be updated.
  podManagementPolicy: Parallel
  selector:
    matchLabels:
      sotto/node: "{name}"
  template:
    metadata:
      labels:
        app.kubernetes.io/name: sotto
        sotto/node: "{name}"
        sotto/chain: "{chain}"
        sotto/role: {role}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: {user}
        runAsGroup: {user}
        fsGroup: {user}
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile:
          type: RuntimeDefault
      affinity:
{region}        podAntiAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
            - weight: 100
              podAffinityTerm:
                topologyKey: kubernetes.io/hostname
                labelSelector:
                  matchLabels:
                    sotto/chain: "{chain}"
      containers:
        - name: node
          image: {image}
          command: ["/usr/local/bin/start.sh", "{chain}", "{name}"]
          ports:
            - name: api
              containerPort: {api}
            - name: peer
              containerPort: {peer}
          resources:
            requests:
              cpu: 500m
              memory: 512Mi
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: ["ALL"]
          # Rebuilding the store from a long archive takes a while.
          startupProbe:
            httpGet:
              path: /v1/health
              port: api
            periodSeconds: 5
            timeoutSeconds: 5
            failureThreshold: 720
          # It passes on a stalled chain, which a restart would not help.
          livenessProbe:
            httpGet:
              path: /v1/health
              port: api
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet:
              path: /v1/ready
              port: api
            periodSeconds: 5
            timeoutSeconds: 5
          volumeMounts:
            - name: home
              mountPath: /var/lib/sotto
            - name: files
              mountPath: /etc/sotto
              readOnly: true
            - name: first-start
              mountPath: /etc/sotto-first-start
              readOnly: true
      volumes:
        - name: files
          projected:
            defaultMode: 0440
            sources:
              - configMap:
                  name: "{name}"
              - secret:
                  name: "{name}"
{own_key}        - name: first-start
          configMap:
            name: first-start
            optional: true
  volumeClaimTemplates:
    - metadata:
        name: home
      spec:
        accessModes: ["ReadWriteOnce"]
        resources:
          requests:
            storage: {volume_gib}Gi
