# A job in a namespace under the strictest level of Pod Security. It tries to grow past its grant.
apiVersion: v1
kind: Namespace
metadata: {name: strict, labels: {pod-security.kubernetes.io/enforce: restricted}}
---
apiVersion: v1
kind: PersistentVolume
metadata: {name: jobs}
spec: {capacity: {storage: 1Gi}, accessModes: [ReadWriteOnce], storageClassName: jobs, hostPath: {path: /var/jobs}}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: jobs, namespace: strict}
spec: {resources: {requests: {storage: 1Gi}}, accessModes: [ReadWriteOnce], storageClassName: jobs}
---
apiVersion: berth.dev/v1
kind: GpuWorkload
metadata: {name: capped, namespace: strict}
spec:
  vram: 2Gi
  checkpoint: {signal: SIGUSR1, grace: 5m}
  template:
    metadata: {labels: {app: capped}}
    spec:
      automountServiceAccountToken: false
      securityContext: {runAsNonRoot: true, runAsUser: 1000, seccompProfile: {type: RuntimeDefault}}
      containers:
        - name: main
          image: localhost/berth-sim:test
          command:
            - sh
            - -c
            - |
              exec >"/jobs/$(hostname).log" 2>&1
              echo sees /dev/nvidia[0-9]*
              echo folder $(grep berth /proc/mounts | grep -v berth-cap | grep -v preload | cut -d ' ' -f 3,4)
              on-musl
              berth-sim --vram 3Gi
              exec berth-sim --vram 1Gi --step-ms 2000 --state /jobs/capped
          securityContext: {allowPrivilegeEscalation: false, readOnlyRootFilesystem: true, capabilities: {drop: [ALL]}}
          volumeMounts: [{name: jobs, mountPath: /jobs}]
      volumes: [{name: jobs, persistentVolumeClaim: {claimName: jobs}}]
