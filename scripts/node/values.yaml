# The API server is outside the guest and can't reach a Service, so it calls one operator on the guest's own address.
image: {registry: localhost, pullPolicy: Never}
operator:
  replicas: 1
  hostNetwork: true
  # Under emulation a JVM starts slowly, and its first TLS handshakes outlast the usual limits.
  extraArgs: [--lease-duration=5m]
  extraEnv:
    - &connection {name: KUBERNETES_CONNECTION_TIMEOUT, value: "600000"}
    - &request {name: KUBERNETES_REQUEST_TIMEOUT, value: "600000"}
    - &java {name: JAVA_TOOL_OPTIONS, value: -XX:+UnlockDiagnosticVMOptions -XX:-BytecodeVerificationRemote}
  nodeSelector: {kubernetes.io/hostname: guest}
agent:
  extraEnv: [*connection, *request, *java, {name: BERTH_SIM_NODE, value: /host/proc/1/root/run/gpu}]
  nodeSelector: {kubernetes.io/hostname: guest}
