# The agent needs hostPID and hostPath volumes, which only the privileged Pod Security level allows.
apiVersion: v1
kind: Namespace
metadata:
  name: berth-system
  labels:
    pod-security.kubernetes.io/enforce: privileged
