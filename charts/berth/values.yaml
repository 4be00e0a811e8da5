image:
  # Where berth-operator and berth-agent are. No image is published: "make images REGISTRY=..." pushes yours, and
  # the default names the tarballs of "make images" once they are imported on each node.
  registry: localhost
  # Default: the chart's appVersion.
  tag: ""
  pullPolicy: IfNotPresent
  # Names of Secrets in the release's namespace.
  pullSecrets: []

crds:
  # The CRDs are upgraded with the chart, and stay when it is uninstalled.
  install: true

gpu:
  # How a container is given its GPU: auto, dra, env, cdi or nri. Only dra caps its memory. See docs/install.md.
  injection: auto
  # Default: nvidia for env and cdi, and under auto only if the cluster has it. "" sets none, for nodes whose default runtime is NVIDIA's.
  runtimeClass: null
  # Default: runtime.nvidia.com/gpu, but nvidia.com/gpu for nri.
  cdiKind: null

scheduling:
  # The highest priority that a pod may state, where its Namespace sets no berth.dev/max-priority.
  maxPriority: 1000
  # Caps on how long a victim may take to checkpoint, and then to end.
  maxCheckpointGrace: 5m
  maxTerminationGrace: 1m
  # How long anything that fits may pass a waiting pod, before room is reserved for it.
  backfillWindow: 30s
  # How to choose among the GPUs on which a pod fits: fragmentation-aware, best-fit or spread.
  placement: fragmentation-aware
  # How long a gang may run with fewer pods than its minimum, before it gives its GPUs back.
  gangTimeout: 5m
  # The node labels that group nodes by nearness, the widest first. If this is empty, the zone and the network levels
  # of GKE, EKS and NVIDIA are used.
  topologyLabels: []

autoscaling:
  # The autoscaler to ask for nodes: auto, cluster-autoscaler, karpenter or none. See docs/autoscaling.md.
  autoscaler: auto
  # The labels of the nodes to ask for. Default: agent.nodeSelector.
  nodeSelector: {}

operator:
  replicas: 2
  resources:
    requests: {cpu: 200m, memory: 512Mi}
    limits: {cpu: "2", memory: 1Gi}
  podAnnotations: {}
  podLabels: {}
  nodeSelector: {}
  affinity: {}
  # Default: the replicas prefer different nodes.
  topologySpreadConstraints: []
  tolerations: []
  priorityClassName: ""
  # For a control plane that cannot reach pod addresses.
  hostNetwork: false
  # "berth-operator --help" lists the flags.
  extraArgs: []
  # Such as KUBERNETES_CONNECTION_TIMEOUT and KUBERNETES_REQUEST_TIMEOUT, in milliseconds, for a slow API server.
  extraEnv: []

webhook:
  port: 9443
  # An https base URL by which the API server reaches the operator, in place of the Service.
  url: ""

certificate:
  # self: the operator makes and renews it. certManager: cert-manager does.
  source: self
  # For certManager, such as {kind: ClusterIssuer, name: internal}. Default: a self-signed Issuer of Berth's own.
  issuerRef: {}

agent:
  # The nodes that get an agent. Default: {nvidia.com/gpu.present: "true"}.
  nodeSelector: {}
  affinity: {}
  tolerations: [{operator: Exists}]
  podAnnotations: {}
  podLabels: {}
  resources:
    requests: {cpu: 50m, memory: 192Mi}
    limits: {memory: 384Mi}
  priorityClassName: system-node-critical
  kubeletRoot: /var/lib/kubelet
  # A folder on the node that holds libnvidia-ml.so.1, such as /run/nvidia/driver/usr/lib/x86_64-linux-gnu.
  # Default: the agent looks in the usual folders of the node, and then takes what NVIDIA's runtime has brought.
  driverLibraryDir: ""
  extraEnv: []
  extraVolumes: []
  extraVolumeMounts: []

logs:
  # text or json
  format: text
  level: INFO

monitoring:
  port: 9400
  # These two need the Prometheus Operator's CRDs.
  podMonitor: false
  alerts: false
  # A ConfigMap that Grafana's sidecar finds by the label grafana_dashboard.
  dashboard: false
  # Added to all three, such as {release: kube-prometheus-stack}.
  labels: {}
