# Rules that the API server enforces by itself, also while the operator is down.
# A writer is exempt if RBAC gives it the verb "override" on guards.berth.dev and it writes as the field manager
# "berth". The second half keeps an administrator, who has every verb, from doing it by accident.
# The API server converts the whole object again for each part of a policy that it evaluates. So the matchConditions of
# the policies that every pod passes already rule out the writes that cannot break them.
---
# A pod of Berth's cannot be created without the gate, even if the webhook is missing.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {{- include "berth.named" (list "berth-pod-gate" .) | nindent 2 }}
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
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {{- include "berth.named" (list "berth-pod-gate" .) | nindent 2 }}
spec: {policyName: berth-pod-gate, validationActions: [Deny]}
---
# The kubelet would give a claim's GPUs to any pod that names it. The webhook writes a new name into each gated pod.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {{- include "berth.named" (list "berth-pod-claim" .) | nindent 2 }}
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
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {{- include "berth.named" (list "berth-pod-claim" .) | nindent 2 }}
spec: {policyName: berth-pod-claim, validationActions: [Deny]}
---
# The request, the grant and the gate are Berth's once the pod exists. The operator keeps such a pod's owners and
# finalizers in memory, so they cannot grow without a limit.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {{- include "berth.named" (list "berth-pod-guard" .) | nindent 2 }}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - {apiGroups: [""], apiVersions: [v1], operations: [UPDATE], resources: [pods, pods/status]}
  matchConditions:
    - name: another-writer-changes-what-berth-reads
      expression: >-
        request.userInfo.username != 'system:serviceaccount:{{ .Release.Namespace }}:berth-operator'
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
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {{- include "berth.named" (list "berth-pod-guard" .) | nindent 2 }}
spec: {policyName: berth-pod-guard, validationActions: [Deny]}
---
# A Binding's annotations are copied to the pod.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {{- include "berth.named" (list "berth-pod-binding" .) | nindent 2 }}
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
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {{- include "berth.named" (list "berth-pod-binding" .) | nindent 2 }}
spec: {policyName: berth-pod-binding, validationActions: [Deny]}
---
# An ephemeral container gets no GPU.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {{- include "berth.named" (list "berth-pod-debug" .) | nindent 2 }}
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
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {{- include "berth.named" (list "berth-pod-debug" .) | nindent 2 }}
spec: {policyName: berth-pod-debug, validationActions: [Deny]}
---
# The operator creates a GpuWorkload's pod, so the author must be allowed to create one. Mirrors are read-only,
# except that one whose pod can be frozen may be suspended.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {{- include "berth.named" (list "berth-workloads" .) | nindent 2 }}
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
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {{- include "berth.named" (list "berth-workloads" .) | nindent 2 }}
spec: {policyName: berth-workloads, validationActions: [Deny]}
---
# An agent writes only the GpuNode and the Lease that are named after its node.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {{- include "berth.named" (list "berth-agent-own-node" .) | nindent 2 }}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - {apiGroups: [berth.dev], apiVersions: [v1], operations: [UPDATE], resources: [gpunodes/status]}
      - {apiGroups: [coordination.k8s.io], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [leases]}
  matchConditions:
    - name: an-agent-writes-for-another-node
      expression: >-
        request.userInfo.username == 'system:serviceaccount:{{ .Release.Namespace }}:berth-agent'
        && request.userInfo.extra[?'authentication.kubernetes.io/node-name'][0].orValue('') != object.metadata.name
  validations:
    - expression: "false"
      message: An agent may write only the objects of its own node.
      reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {{- include "berth.named" (list "berth-agent-own-node" .) | nindent 2 }}
spec: {policyName: berth-agent-own-node, validationActions: [Deny]}
