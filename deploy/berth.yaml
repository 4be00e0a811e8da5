# Rendered from charts/berth by 'make generate'. Apply crds/manifests with it.
---
# Source: berth/templates/quota.yaml
# GKE admits pods of these two classes only in a namespace that has a quota for them.
apiVersion: v1
kind: ResourceQuota
metadata:
  namespace: "berth-system"
  name: berth-critical-pods
  labels:
    app.kubernetes.io/part-of: berth
    app.kubernetes.io/version: "0.1.0"
spec:
  hard: {pods: "100000"}
  scopeSelector:
    matchExpressions:
      - {scopeName: PriorityClass, operator: In, values: [system-node-critical, system-cluster-critical]}

---
# Source: berth/templates/operator.yaml
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  namespace: "berth-system"
  name: berth-operator
  labels:
    app.kubernetes.io/part-of: berth
    app.kubernetes.io/version: "0.1.0"
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {app.kubernetes.io/name: berth-operator}

---
# Source: berth/templates/rbac.yaml
apiVersion: v1
kind: ServiceAccount
metadata:
  namespace: "berth-system"
  name: berth-operator
  labels:
    app.kubernetes.io/part-of: berth
    app.kubernetes.io/version: "0.1.0"
---
# Source: berth/templates/rbac.yaml
apiVersion: v1
kind: ServiceAccount
metadata:
  namespace: "berth-system"
  name: berth-agent
  labels:
    app.kubernetes.io/part-of: berth
    app.kubernetes.io/version: "0.1.0"
---
# Source: berth/templates/certificate.yaml
# The operator fills this. It is made here so that the operator needs no right to create Secrets.
apiVersion: v1
kind: Secret
metadata:
  namespace: "berth-system"
  name: berth-webhook-tls
  labels:
    app.kubernetes.io/part-of: berth
    app.kubernetes.io/version: "0.1.0"

---
# Source: berth/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: berth-operator
  labels:
    app.kubernetes.io/part-of: berth
    app.kubernetes.io/version: "0.1.0"
rules:
  - apiGroups: [""]
    resources: [pods]
    verbs: [get, list, watch, create, patch, delete]
  - apiGroups: [""]
    resources: [pods/eviction, events]
    verbs: [create]
  - apiGroups: [""]
    resources: [namespaces]
    verbs: [get, list, watch]
  - apiGroups: [""]
    resources: [nodes, persistentvolumes, persistentvolumeclaims]
    verbs: [list, watch]
  # Berth applies what these say about GPUs, because its pods' GPU limits are zero.
  - {apiGroups: [""], resources: [resourcequotas, limitranges], verbs: [list, watch]}
  # To withdraw a grant, and to fail the replacement of a Job's pod that overran its grant.
  - {apiGroups: [""], resources: [pods/status], verbs: [patch]}
  # To know which Jobs have a podFailurePolicy, and how many completions a gang has left.
  - {apiGroups: [batch], resources: [jobs], verbs: [list, watch]}
  # To read the size of a gang. None of these needs to be installed.
  - {apiGroups: [jobset.x-k8s.io], resources: [jobsets], verbs: [get]}
  - {apiGroups: [kubeflow.org], resources: [pytorchjobs, mpijobs], verbs: [get]}
  - {apiGroups: [leaderworkerset.x-k8s.io], resources: [leaderworkersets], verbs: [get]}
  - {apiGroups: [ray.io], resources: [rayclusters], verbs: [get]}
  - {apiGroups: [scheduling.x-k8s.io, scheduling.volcano.sh, scheduling.run.ai], resources: [podgroups], verbs: [get]}
  # To keep an adopted gang whose size is an annotation of its controller.
  - {apiGroups: [batch], resources: [jobs], verbs: [get]}
  - {apiGroups: [apps], resources: [statefulsets], verbs: [get]}
  # To find Cluster Autoscaler, and to mark Nodes for an autoscaler.
  - {apiGroups: [""], resources: [configmaps], resourceNames: [cluster-autoscaler-status], verbs: [get]}
  - {apiGroups: [""], resources: [nodes/status], verbs: [patch]}
  # To find the Deployment that is told about its pod's overrun.
  - {apiGroups: [apps], resources: [replicasets], verbs: [get]}
  # To give a pod its GPUs by DRA. From Kubernetes 1.36 on, writing an allocation also needs the last of these.
  - {apiGroups: [resource.k8s.io], resources: [resourceclaims], verbs: [get, create]}
  - {apiGroups: [resource.k8s.io], resources: [resourceclaims/status, resourceclaims/binding], verbs: [patch]}
  # To choose how containers get their GPUs.
  - {apiGroups: [node.k8s.io], resources: [runtimeclasses], resourceNames: [nvidia], verbs: [get]}
  # To know on which nodes a DRA driver hands out the GPUs.
  - {apiGroups: [resource.k8s.io], resources: [resourceslices], verbs: [list, watch]}
  - apiGroups: [storage.k8s.io]
    resources: [storageclasses, csidrivers, csinodes, csistoragecapacities]
    verbs: [list, watch]
  - apiGroups: [policy]
    resources: [poddisruptionbudgets]
    verbs: [list, watch]
  - apiGroups: [berth.dev]
    resources: [gpuworkloads, gpunodes]
    verbs: [get, list, watch, create, patch, delete]
  - apiGroups: [berth.dev]
    resources: [gpunodehistories, clustergpuusages, gpuusages]
    verbs: [get, list, watch, create, update, patch, delete]
  - apiGroups: [berth.dev]
    resources: [gpuqueues, powerpolicies]
    verbs: [get, list, watch]
  - apiGroups: [berth.dev]
    resources: [gpuworkloads/status, gpuworkloads/finalizers, gpuqueues/status, powerpolicies/status]
    verbs: [update, patch]
  # To publish the certificate that the API server must trust.
  - apiGroups: [admissionregistration.k8s.io]
    resources: [mutatingwebhookconfigurations, validatingwebhookconfigurations]
    resourceNames: [berth]
    verbs: [get, patch]
  # Not a real resource: the admission policies ask for this verb.
  - apiGroups: [berth.dev]
    resources: [guards]
    verbs: [override]
---
# Source: berth/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: berth-agent
  labels:
    app.kubernetes.io/part-of: berth
    app.kubernetes.io/version: "0.1.0"
rules:
  - apiGroups: [""]
    resources: [pods]
    verbs: [get, list, watch]
  - apiGroups: [""]
    resources: [events]
    verbs: [create]
  - apiGroups: [berth.dev]
    resources: [gpunodes]
    verbs: [get, list, watch]
  - apiGroups: [berth.dev]
    resources: [gpunodes/status]
    verbs: [update, patch]
  # With the DaemonSet, this tells an agent that is stopped whether another will follow it.
  - {apiGroups: [""], resources: [nodes], verbs: [get]}
---
# Source: berth/templates/user-roles.yaml
# Kubernetes adds these rules to its view, edit and admin roles.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: berth-view
  labels:
    app.kubernetes.io/part-of: berth
    app.kubernetes.io/version: "0.1.0"
    rbac.authorization.k8s.io/aggregate-to-view: "true"
rules:
  - apiGroups: [berth.dev]
    resources: [gpuworkloads, gpunodes, gpuqueues, powerpolicies, gpuusages, clustergpuusages, gpunodehistories]
    verbs: [get, list, watch]
---
# Source: berth/templates/user-roles.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: berth-edit
  labels:
    app.kubernetes.io/part-of: berth
    app.kubernetes.io/version: "0.1.0"
    rbac.authorization.k8s.io/aggregate-to-edit: "true"
rules:
  - apiGroups: [berth.dev]
    resources: [gpuworkloads]
    verbs: [create, update, patch, delete, deletecollection]

---
# Source: berth/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: berth-operator
  labels:
    app.kubernetes.io/part-of: berth
    app.kubernetes.io/version: "0.1.0"
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: berth-operator}
subjects: [{kind: ServiceAccount, name: berth-operator, namespace: "berth-system"}]
---
# Source: berth/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: berth-agent
  labels:
    app.kubernetes.io/part-of: berth
    app.kubernetes.io/version: "0.1.0"
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: berth-agent}
subjects: [{kind: ServiceAccount, name: berth-agent, namespace: "berth-system"}]
---
# Source: berth/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  namespace: "berth-system"
  name: berth-operator
  labels:
    app.kubernetes.io/part-of: berth
    app.kubernetes.io/version: "0.1.0"
rules:
  - apiGroups: [apps]
    resources: [daemonsets]
    verbs: [get, list, watch, create, patch]
  - apiGroups: [""]
    resources: [serviceaccounts]
    verbs: [get, list, watch]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [list, watch, create]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [berth-operator]
    verbs: [get, update, patch]
  - apiGroups: [""]
    resources: [secrets]
    resourceNames: [berth-webhook-tls]
    verbs: [get, update]
---
# Source: berth/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  namespace: "berth-system"
  name: berth-agent
  labels:
    app.kubernetes.io/part-of: berth
    app.kubernetes.io/version: "0.1.0"
rules:
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [get, create, update, patch]
  - {apiGroups: [apps], resources: [daemonsets], resourceNames: [berth-agent], verbs: [get]}
---
# Source: berth/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  namespace: "berth-system"
  name: berth-operator
  labels:
    app.kubernetes.io/part-of: berth
    app.kubernetes.io/version: "0.1.0"
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: berth-operator}
subjects: [{kind: ServiceAccount, name: berth-operator, namespace: "berth-system"}]
---
# Source: berth/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  namespace: "berth-system"
  name: berth-agent
  labels:
    app.kubernetes.io/part-of: berth
    app.kubernetes.io/version: "0.1.0"
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: berth-agent}
subjects: [{kind: ServiceAccount, name: berth-agent, namespace: "berth-system"}]

---
# Source: berth/templates/operator.yaml
apiVersion: v1
kind: Service
metadata:
  namespace: "berth-system"
  name: berth-webhook
  labels:
    app.kubernetes.io/part-of: berth
    app.kubernetes.io/version: "0.1.0"
spec:
  selector: {app.kubernetes.io/name: berth-operator}
  ports: [{name: webhook, port: 443, targetPort: webhook}]
---
# Source: berth/templates/operator.yaml
apiVersion: apps/v1
kind: Deployment
metadata:
  namespace: "berth-system"
  name: berth-operator
  labels:
    app.kubernetes.io/part-of: berth
    app.kubernetes.io/version: "0.1.0"
spec:
  replicas: 2
  selector:
    matchLabels: {app.kubernetes.io/name: berth-operator}
  template:
    metadata:
      labels:
        app.kubernetes.io/name: berth-operator
        app.kubernetes.io/part-of: berth
        app.kubernetes.io/version: 0.1.0
      annotations:
        cluster-autoscaler.kubernetes.io/safe-to-evict-local-volumes: tmp
    spec:
      serviceAccountName: berth-operator
      imagePullSecrets: []
      nodeSelector: {}
      tolerations: []
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app.kubernetes.io/name: berth-operator}
      containers:
        - name: operator
          image: "localhost/berth-operator:0.1.0"
          imagePullPolicy: IfNotPresent
          resources: {"limits":{"cpu":"2","memory":"1Gi"},"requests":{"cpu":"200m","memory":"512Mi"}}
          env:
            - {name: BERTH_LOG_FORMAT, value: text}
            - {name: BERTH_LOG_LEVEL, value: INFO}
            - {name: BERTH_JAVA_OPTS, value: "-XX:MaxRAMPercentage=65"}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          args:
            - --namespace=berth-system
            - --webhook-address=0.0.0.0
            - --webhook-port=9443
            - --metrics-address=0.0.0.0
            - --metrics-port=9400
            - --webhook-host=berth-webhook.berth-system.svc
            - --gpu-injection=auto
            - --max-priority=1000
            - --max-checkpoint-grace=5m
            - --max-termination-grace=1m
            - --placement=fragmentation-aware
            - --backfill-window=30s
            - --gang-timeout=5m
            - "--kubelet-root=/var/lib/kubelet"
            - "--agent-image=localhost/berth-agent:0.1.0"
            - "--agent-options={\"driverLibraryDir\":\"\",\"env\":[{\"name\":\"BERTH_LOG_FORMAT\",\"value\":\"text\"},{\"name\":\"BERTH_LOG_LEVEL\",\"value\":\"INFO\"}],\"imagePullPolicy\":\"IfNotPresent\",\"imagePullSecrets\":[],\"metricsPort\":9400,\"priorityClassName\":\"system-node-critical\",\"resources\":{\"limits\":{\"memory\":\"384Mi\"},\"requests\":{\"cpu\":\"50m\",\"memory\":\"192Mi\"}},\"tolerations\":[{\"operator\":\"Exists\"}],\"volumeMounts\":[],\"volumes\":[]}"
          ports:
            - {name: webhook, containerPort: 9443}
            - {name: metrics, containerPort: 9400}
          startupProbe:
            httpGet: {path: /readyz, port: metrics}
            periodSeconds: 2
            timeoutSeconds: 5
            failureThreshold: 300
          readinessProbe:
            httpGet: {path: /readyz, port: metrics}
            timeoutSeconds: 5
          livenessProbe:
            httpGet: {path: /healthz, port: metrics}
            timeoutSeconds: 5
            failureThreshold: 6
          # Goes on answering while the Service takes the pod off its list.
          lifecycle:
            preStop: {sleep: {seconds: 5}}
          volumeMounts:
            - {name: tmp, mountPath: /tmp}
      volumes:
        - {name: tmp, emptyDir: {}}
---
# Source: berth/templates/webhooks.yaml
# Except for evictions, no webhook is called for an object that names neither Berth nor a GPU.
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  name: berth
  labels:
    app.kubernetes.io/part-of: berth
    app.kubernetes.io/version: "0.1.0"
webhooks:
  # First, so that the next webhook sees the request that this one writes.
  - name: adoption.berth.dev
    clientConfig:
      service: {namespace: "berth-system", name: berth-webhook, path: /adoption}
    rules:
      - {apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods]}
    namespaceSelector:
      matchLabels: {berth.dev/adopt: "true"}
    matchConditions:
      - name: asks-for-a-gpu
        expression: >-
          object.metadata.?annotations.orValue({}).exists(k, k in ['gpu-memory', 'gpu-fraction'])
          || (object.spec.?containers.orValue([]) + object.spec.?initContainers.orValue([])).exists(c,
          c.?resources.?limits.orValue({}).exists(k,
          (k.startsWith('nvidia.com/') || k.startsWith('volcano.sh/vgpu')) && string(c.resources.limits[k]) != '0'))
    failurePolicy: Fail
    sideEffects: None
    admissionReviewVersions: [v1]
  # CREATE only: on UPDATE, an operator outage would keep Jobs from completing.
  - name: pods.berth.dev
    clientConfig:
      service: {namespace: "berth-system", name: berth-webhook, path: /pods}
    rules:
      - {apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods]}
    matchConditions:
      - name: names-berth
        expression: object.metadata.?annotations.orValue({}).exists(k, k.startsWith('berth.dev/'))
    failurePolicy: Fail
    reinvocationPolicy: IfNeeded
    sideEffects: None
    admissionReviewVersions: [v1]
  # Without it Kubernetes refuses a second "kubectl apply" of a pod that Berth has changed. So it may fail open.
  - name: reapplied-pods.berth.dev
    clientConfig:
      service: {namespace: "berth-system", name: berth-webhook, path: /reapplied-pods}
    rules:
      - {apiGroups: [""], apiVersions: [v1], operations: [UPDATE], resources: [pods]}
    matchConditions:
      - name: another-writer-changes-the-spec-of-a-pod-of-berths
        expression: >-
          request.userInfo.username != 'system:serviceaccount:berth-system:berth-operator'
          && 'berth.dev/containers' in oldObject.metadata.?annotations.orValue({})
          && object.spec != oldObject.spec
    failurePolicy: Ignore
    timeoutSeconds: 3
    sideEffects: None
    admissionReviewVersions: [v1]
  - name: ephemeral-containers.berth.dev
    clientConfig:
      service: {namespace: "berth-system", name: berth-webhook, path: /ephemeral-containers}
    rules:
      - {apiGroups: [""], apiVersions: [v1], operations: [UPDATE], resources: [pods/ephemeralcontainers]}
    matchConditions:
      - name: is-berths
        expression: object.metadata.?annotations.orValue({}).exists(k, k in ['berth.dev/vram', 'berth.dev/gpus'])
    failurePolicy: Ignore
    sideEffects: None
    admissionReviewVersions: [v1]
  - name: arrivals.berth.dev
    clientConfig:
      service: {namespace: "berth-system", name: berth-webhook, path: /arrivals}
    rules:
      - {apiGroups: [berth.dev], apiVersions: [v1], operations: [CREATE], resources: [gpuworkloads]}
    objectSelector:
      matchExpressions: [{key: berth.dev/mirror-of, operator: DoesNotExist}]
    failurePolicy: Ignore
    sideEffects: None
    admissionReviewVersions: [v1]
---
# Source: berth/templates/webhooks.yaml
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: berth
  labels:
    app.kubernetes.io/part-of: berth
    app.kubernetes.io/version: "0.1.0"
webhooks:
  - name: gpuworkloads.berth.dev
    clientConfig:
      service: {namespace: "berth-system", name: berth-webhook, path: /gpuworkloads}
    rules:
      - {apiGroups: [berth.dev], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [gpuworkloads]}
    objectSelector:
      matchExpressions: [{key: berth.dev/mirror-of, operator: DoesNotExist}]
    matchConditions:
      - name: spec-changes
        expression: oldObject == null || object.spec != oldObject.spec
    failurePolicy: Fail
    sideEffects: None
    admissionReviewVersions: [v1]
  # It fails open, and a GpuQueue's Ready condition names what was written meanwhile.
  - name: gpuqueues.berth.dev
    clientConfig:
      service: {namespace: "berth-system", name: berth-webhook, path: /gpuqueues}
    rules:
      - {apiGroups: [berth.dev], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [gpuqueues]}
    matchConditions:
      - name: spec-changes
        expression: oldObject == null || object.spec != oldObject.spec
    failurePolicy: Ignore
    sideEffects: None
    admissionReviewVersions: [v1]
  - name: powerpolicies.berth.dev
    clientConfig:
      service: {namespace: "berth-system", name: berth-webhook, path: /powerpolicies}
    rules:
      - {apiGroups: [berth.dev], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [powerpolicies]}
    matchConditions:
      - name: spec-changes
        expression: oldObject == null || object.spec != oldObject.spec
    failurePolicy: Ignore
    sideEffects: None
    admissionReviewVersions: [v1]
  # It fails open, and kubectl berth doctor finds what was written meanwhile.
  - name: namespaces.berth.dev
    clientConfig:
      service: {namespace: "berth-system", name: berth-webhook, path: /namespaces}
    rules:
      - {apiGroups: [""], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [namespaces]}
    matchConditions:
      - name: names-berth
        expression: >-
          object.metadata.?annotations.orValue({}).exists(k, k.startsWith('berth.dev/'))
          || object.metadata.?labels.orValue({}).exists(k, k.startsWith('berth.dev/'))
    failurePolicy: Ignore
    sideEffects: None
    admissionReviewVersions: [v1]
  # An Eviction says nothing of its pod, so this one sees them all. It fails open, so a drain never depends on Berth.
  - name: evictions.berth.dev
    clientConfig:
      service: {namespace: "berth-system", name: berth-webhook, path: /evictions}
    rules:
      - {apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods/eviction]}
    matchConditions:
      - name: not-berths-own
        expression: request.userInfo.username != 'system:serviceaccount:berth-system:berth-operator'
    failurePolicy: Ignore
    timeoutSeconds: 3
    sideEffects: NoneOnDryRun
    admissionReviewVersions: [v1]
  # Berth's preStop hook keeps SIGTERM back for a checkpoint. This does the same for a pod that could not be given the hook.
  - name: deletions.berth.dev
    clientConfig:
      service: {namespace: "berth-system", name: berth-webhook, path: /deletions}
    rules:
      - {apiGroups: [""], apiVersions: [v1], operations: [DELETE], resources: [pods]}
    matchConditions:
      - name: runs-with-a-signal-and-no-hook
        expression: >-
          'berth.dev/checkpoint-signal' in oldObject.metadata.?annotations.orValue({})
          && oldObject.?status.?phase.orValue('') == 'Running' && !has(oldObject.metadata.deletionTimestamp)
          && !oldObject.spec.containers.exists(c, 'berth-prestop' in c.?lifecycle.?preStop.?exec.?command.orValue([]))
      - name: not-forced
        expression: request.options.?gracePeriodSeconds.orValue(1) != 0
      - name: not-berths-own
        expression: request.userInfo.username != 'system:serviceaccount:berth-system:berth-operator'
    failurePolicy: Ignore
    timeoutSeconds: 30
    sideEffects: NoneOnDryRun
    admissionReviewVersions: [v1]
  # The rest only say early what the pod webhook would say later, so they may fail open.
  - name: templates.berth.dev
    clientConfig:
      service: {namespace: "berth-system", name: berth-webhook, path: /templates}
    rules:
      - apiGroups: [apps]
        apiVersions: [v1]
        operations: [CREATE, UPDATE]
        resources: [deployments, statefulsets, daemonsets, replicasets]
      - {apiGroups: [batch], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [jobs]}
      - {apiGroups: [""], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [replicationcontrollers]}
    matchConditions:
      - name: names-berth
        expression: >-
          object.spec.?template.?metadata.?annotations.orValue({}).exists(k, k.startsWith('berth.dev/'))
          || object.metadata.?annotations.orValue({}).exists(k, k.startsWith('berth.dev/'))
      - name: template-or-annotation-changes
        expression: >-
          oldObject == null || object.spec.?template != oldObject.spec.?template
          || object.metadata.?annotations.orValue({}).exists(k, k.startsWith('berth.dev/')
          && oldObject.metadata.?annotations[?k].orValue('') != object.metadata.annotations[k])
    failurePolicy: Ignore
    sideEffects: None
    admissionReviewVersions: [v1]
  - name: cronjobs.berth.dev
    clientConfig:
      service: {namespace: "berth-system", name: berth-webhook, path: /templates}
    rules:
      - {apiGroups: [batch], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [cronjobs]}
    matchConditions:
      - name: names-berth
        expression: >-
          object.spec.jobTemplate.spec.template.?metadata.?annotations.orValue({}).exists(k, k.startsWith('berth.dev/'))
          || object.spec.jobTemplate.?metadata.?annotations.orValue({}).exists(k, k.startsWith('berth.dev/'))
          || object.metadata.?annotations.orValue({}).exists(k, k.startsWith('berth.dev/'))
      - name: template-or-annotation-changes
        expression: >-
          oldObject == null || object.spec.jobTemplate != oldObject.spec.jobTemplate
          || object.metadata.?annotations.orValue({}).exists(k, k.startsWith('berth.dev/')
          && oldObject.metadata.?annotations[?k].orValue('') != object.metadata.annotations[k])
    failurePolicy: Ignore
    sideEffects: None
    admissionReviewVersions: [v1]
  - name: adopted-templates.berth.dev
    clientConfig:
      service: {namespace: "berth-system", name: berth-webhook, path: /templates}
    rules:
      - {apiGroups: [apps], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [deployments, statefulsets, daemonsets]}
      - {apiGroups: [batch], apiVersions: [v1], operations: [CREATE], resources: [jobs]}
    namespaceSelector:
      matchLabels: {berth.dev/adopt: "true"}
    matchConditions:
      - name: asks-for-a-gpu
        expression: >-
          object.spec.template.?metadata.?annotations.orValue({}).exists(k, k in ['gpu-memory', 'gpu-fraction'])
          || (object.spec.template.spec.?containers.orValue([]) + object.spec.template.spec.?initContainers.orValue([])).exists(c,
          c.?resources.?limits.orValue({}).exists(k,
          (k.startsWith('nvidia.com/') || k.startsWith('volcano.sh/vgpu')) && string(c.resources.limits[k]) != '0'))
      - name: template-changes
        expression: oldObject == null || object.spec.template != oldObject.spec.template
    failurePolicy: Ignore
    sideEffects: None
    admissionReviewVersions: [v1]
  - name: adopted-cronjobs.berth.dev
    clientConfig:
      service: {namespace: "berth-system", name: berth-webhook, path: /templates}
    rules:
      - {apiGroups: [batch], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [cronjobs]}
    namespaceSelector:
      matchLabels: {berth.dev/adopt: "true"}
    matchConditions:
      - name: asks-for-a-gpu
        expression: >-
          object.spec.jobTemplate.spec.template.?metadata.?annotations.orValue({}).exists(k, k in ['gpu-memory', 'gpu-fraction'])
          || (object.spec.jobTemplate.spec.template.spec.?containers.orValue([]) + object.spec.jobTemplate.spec.template.spec.?initContainers.orValue([])).exists(c,
          c.?resources.?limits.orValue({}).exists(k,
          (k.startsWith('nvidia.com/') || k.startsWith('volcano.sh/vgpu')) && string(c.resources.limits[k]) != '0'))
      - name: template-changes
        expression: oldObject == null || object.spec.jobTemplate != oldObject.spec.jobTemplate
    failurePolicy: Ignore
    sideEffects: None
    admissionReviewVersions: [v1]

---
# Source: berth/templates/policies.yaml
# Rules that the API server enforces by itself, also while the operator is down.
# A writer is exempt if RBAC gives it the verb "override" on guards.berth.dev and it writes as the field manager
# "berth". The second half keeps an administrator, who has every verb, from doing it by accident.
# The API server converts the whole object again for each part of a policy that it evaluates. So the matchConditions of
# the policies that every pod passes already rule out the writes that cannot break them.
---
# Source: berth/templates/policies.yaml
# A pod of Berth's cannot be created without the gate, even if the webhook is missing.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: berth-pod-gate
  labels:
    app.kubernetes.io/part-of: berth
    app.kubernetes.io/version: "0.1.0"
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - {apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods]}
  matchConditions:
    - name: is-berths-and-not-gated
      expression: >-
        object.metadata.?annotations.orValue({}).exists(k, k in ['berth.dev/vram', 'berth.dev/gpus'])
        && !object.spec.?schedulingGates.orValue([]).exists(g, g.name == 'berth.dev/gpu')
  validations:
    - expression: "false"
      message: This pod asks Berth for a GPU, but Berth's webhook did not gate it. Check that the operator is installed.
---
# Source: berth/templates/policies.yaml
# The kubelet would give a claim's GPUs to any pod that names it. The webhook writes a new name into each gated pod.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: berth-pod-claim
  labels:
    app.kubernetes.io/part-of: berth
    app.kubernetes.io/version: "0.1.0"
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - {apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods]}
  matchConditions:
    - name: names-the-claim-of-another-pod
      expression: >-
        object.spec.?resourceClaims.orValue([]).exists(c, c.?resourceClaimName.orValue('').startsWith('berth-gpu-')
        && (c.resourceClaimName != object.metadata.?annotations[?'berth.dev/claim'].orValue('')
        || !object.metadata.annotations.exists(k, k in ['berth.dev/vram', 'berth.dev/gpus'])))
  validations:
    - expression: "false"
      message: A ResourceClaim whose name starts with berth-gpu- belongs to one pod. Ask for a GPU with berth.dev/vram.
      reason: Forbidden
---
# Source: berth/templates/policies.yaml
# The request, the grant and the gate are Berth's once the pod exists. The operator keeps such a pod's owners and
# finalizers in memory, so they cannot grow without a limit.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: berth-pod-guard
  labels:
    app.kubernetes.io/part-of: berth
    app.kubernetes.io/version: "0.1.0"
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - {apiGroups: [""], apiVersions: [v1], operations: [UPDATE], resources: [pods, pods/status]}
  matchConditions:
    - name: another-writer-changes-what-berth-reads
      expression: >-
        request.userInfo.username != 'system:serviceaccount:berth-system:berth-operator'
        && (object.metadata.?annotations != oldObject.metadata.?annotations
        || object.spec.?schedulingGates != oldObject.spec.?schedulingGates
        || object.metadata.?ownerReferences != oldObject.metadata.?ownerReferences
        || size(object.metadata.?finalizers.orValue([])) > size(oldObject.metadata.?finalizers.orValue([])))
        && [object, oldObject].exists(o, o.metadata.?annotations.orValue({}).exists(k, k.startsWith('berth.dev/')))
  variables:
    - name: exempt
      expression: >-
        request.options.?fieldManager.orValue('') == 'berth'
        && authorizer.group('berth.dev').resource('guards').namespace(request.namespace).check('override').allowed()
    - name: before
      expression: oldObject.metadata.?annotations.orValue({})
    - name: after
      expression: object.metadata.?annotations.orValue({})
    - name: changed
      expression: >-
        (variables.after.filter(k, variables.before[?k] != variables.after[?k])
        + variables.before.filter(k, !(k in variables.after)))
        .filter(k, k.startsWith('berth.dev/') || k.startsWith('nvidia.cdi.k8s.io/') || k.startsWith('cdi.k8s.io/'))
  validations:
    - expression: size(variables.changed) == 0 || variables.exempt
      message: Berth's annotations cannot be changed on a pod that exists. Create a new pod with the request you want.
      messageExpression: >-
        string(variables.changed[0]) + ' cannot be changed on a pod that exists. Create a new pod with the request you want.'
    - expression: >-
        !oldObject.spec.?schedulingGates.orValue([]).exists(g, g.name == 'berth.dev/gpu')
        || object.spec.?schedulingGates.orValue([]).exists(g, g.name == 'berth.dev/gpu')
        || variables.exempt
      message: Only Berth removes the scheduling gate berth.dev/gpu, when it grants the GPU. "kubectl get gpuworkloads -o wide" says why the pod waits.
    - expression: >-
        size(object.metadata.?finalizers.orValue([])) <= 32
        || size(object.metadata.finalizers) <= size(oldObject.metadata.?finalizers.orValue([]))
      message: A pod that asks Berth for a GPU cannot be given more than 32 finalizers.
    - expression: >-
        object.metadata.?ownerReferences.orValue([]).all(o, o in oldObject.metadata.?ownerReferences.orValue([])
        || size(object.metadata.ownerReferences) <= 16 && size(o.apiVersion + o.kind + o.name + o.uid) <= 1024)
      message: A pod that asks Berth for a GPU cannot be given more than 16 owners, or an owner of over 1024 characters.
---
# Source: berth/templates/policies.yaml
# A Binding's annotations are copied to the pod.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: berth-pod-binding
  labels:
    app.kubernetes.io/part-of: berth
    app.kubernetes.io/version: "0.1.0"
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - {apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods/binding, bindings]}
  matchConditions:
    - name: names-berth
      expression: object.metadata.?annotations.orValue({}).exists(k, k.startsWith('berth.dev/'))
  validations:
    - expression: "false"
      message: A Binding cannot carry berth.dev annotations.
---
# Source: berth/templates/policies.yaml
# An ephemeral container gets no GPU.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: berth-pod-debug
  labels:
    app.kubernetes.io/part-of: berth
    app.kubernetes.io/version: "0.1.0"
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - {apiGroups: [""], apiVersions: [v1], operations: [UPDATE], resources: [pods/ephemeralcontainers]}
  matchConditions:
    - name: is-berths
      expression: object.metadata.?annotations.orValue({}).exists(k, k in ['berth.dev/vram', 'berth.dev/gpus'])
  validations:
    - expression: >-
        object.spec.?ephemeralContainers.orValue([]).all(c, c.?env.orValue([]).all(e,
        e.name != 'NVIDIA_VISIBLE_DEVICES' || e.?value.orValue('') == 'void'))
      message: An ephemeral container in a pod of Berth's gets no GPU. Leave NVIDIA_VISIBLE_DEVICES out, or set it to void.
---
# Source: berth/templates/policies.yaml
# The operator creates a GpuWorkload's pod, so the author must be allowed to create one. Mirrors are read-only,
# except that one whose pod can be frozen may be suspended.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: berth-workloads
  labels:
    app.kubernetes.io/part-of: berth
    app.kubernetes.io/version: "0.1.0"
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - {apiGroups: [berth.dev], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [gpuworkloads]}
  variables:
    - name: exempt
      expression: >-
        request.options.?fieldManager.orValue('') == 'berth'
        && authorizer.group('berth.dev').resource('guards').namespace(request.namespace).check('override').allowed()
    - name: mirrors
      expression: object.metadata.?labels[?'berth.dev/mirror-of'].orValue('')
    - name: mirrored
      expression: "oldObject == null ? '' : oldObject.metadata.?labels[?'berth.dev/mirror-of'].orValue('')"
    - name: sameSpec
      expression: oldObject != null && object.spec == oldObject.spec
    - name: onlySuspends
      expression: >-
        oldObject != null && oldObject.spec.?onPreempt.orValue('') == 'Freeze'
        && dyn(object.spec).all(k, k == 'suspend' || k in dyn(oldObject.spec) && dyn(object.spec)[k] == dyn(oldObject.spec)[k])
        && dyn(oldObject.spec).all(k, k == 'suspend' || k in dyn(object.spec))
  validations:
    - expression: >-
        variables.mirrors == variables.mirrored && (variables.mirrors == '' || variables.sameSpec || variables.onlySuspends)
        || variables.exempt
      message: A GpuWorkload labelled berth.dev/mirror-of only mirrors a pod, and is read-only. Change the pod's controller instead.
    - expression: >-
        variables.sameSpec
        || authorizer.group('').resource('pods').namespace(request.namespace).check('create').allowed()
      message: A GpuWorkload runs a pod, and you may not create pods in this namespace.
      reason: Forbidden
---
# Source: berth/templates/policies.yaml
# An agent writes only the GpuNode and the Lease that are named after its node.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: berth-agent-own-node
  labels:
    app.kubernetes.io/part-of: berth
    app.kubernetes.io/version: "0.1.0"
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - {apiGroups: [berth.dev], apiVersions: [v1], operations: [UPDATE], resources: [gpunodes/status]}
      - {apiGroups: [coordination.k8s.io], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [leases]}
  matchConditions:
    - name: an-agent-writes-for-another-node
      expression: >-
        request.userInfo.username == 'system:serviceaccount:berth-system:berth-agent'
        && request.userInfo.extra[?'authentication.kubernetes.io/node-name'][0].orValue('') != object.metadata.name
  validations:
    - expression: "false"
      message: An agent may write only the objects of its own node.
      reason: Forbidden
---
# Source: berth/templates/policies.yaml
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: berth-pod-gate
  labels:
    app.kubernetes.io/part-of: berth
    app.kubernetes.io/version: "0.1.0"
spec: {policyName: berth-pod-gate, validationActions: [Deny]}
---
# Source: berth/templates/policies.yaml
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: berth-pod-claim
  labels:
    app.kubernetes.io/part-of: berth
    app.kubernetes.io/version: "0.1.0"
spec: {policyName: berth-pod-claim, validationActions: [Deny]}
---
# Source: berth/templates/policies.yaml
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: berth-pod-guard
  labels:
    app.kubernetes.io/part-of: berth
    app.kubernetes.io/version: "0.1.0"
spec: {policyName: berth-pod-guard, validationActions: [Deny]}
---
# Source: berth/templates/policies.yaml
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: berth-pod-binding
  labels:
    app.kubernetes.io/part-of: berth
    app.kubernetes.io/version: "0.1.0"
spec: {policyName: berth-pod-binding, validationActions: [Deny]}
---
# Source: berth/templates/policies.yaml
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: berth-pod-debug
  labels:
    app.kubernetes.io/part-of: berth
    app.kubernetes.io/version: "0.1.0"
spec: {policyName: berth-pod-debug, validationActions: [Deny]}
---
# Source: berth/templates/policies.yaml
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: berth-workloads
  labels:
    app.kubernetes.io/part-of: berth
    app.kubernetes.io/version: "0.1.0"
spec: {policyName: berth-workloads, validationActions: [Deny]}
---
# Source: berth/templates/policies.yaml
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: berth-agent-own-node
  labels:
    app.kubernetes.io/part-of: berth
    app.kubernetes.io/version: "0.1.0"
spec: {policyName: berth-agent-own-node, validationActions: [Deny]}
