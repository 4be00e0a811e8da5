groups:
  - name: berth
    rules:
      - alert: BerthHasNoLeader
        expr: absent(berth_operator_leader == 1)
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: No replica of Berth's operator leads, so no pod is given a GPU.
      - alert: BerthCertificateExpires
        expr: berth_webhook_certificate_expiry_timestamp_seconds - time() < 7 * 86400
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: The webhook's certificate expires within a week, and has not been renewed.
      - alert: BerthNodeNotReady
        expr: berth_nodes_unready > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} GPU nodes have no ready agent. See kubectl berth doctor."
      - alert: BerthGpuUnavailable
        expr: berth_gpu_unavailable{reason!~"cordoned|device_plugin"} == 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "GPU {{ $labels.gpu }} of {{ $labels.node }} takes no grants: {{ $labels.reason }}."
      - alert: BerthGpuNeedsRecovery
        expr: berth_gpu_recovery_action == 1
        labels: {severity: critical}
        annotations:
          summary: "GPU {{ $labels.gpu }} of {{ $labels.node }} is out of service until it has had this: {{ $labels.action }}."
      # An XID's series starts at 1, so its first event shows only as a new series.
      - alert: BerthGpuXid
        expr: >-
          increase(berth_gpu_xid_errors_total[15m]) > 0
          or (berth_gpu_xid_errors_total unless berth_gpu_xid_errors_total offset 15m)
        labels: {severity: info}
        annotations:
          summary: "GPU {{ $labels.gpu }} of {{ $labels.node }} has reported XID {{ $labels.xid }}."
      - alert: BerthVramOverrun
        expr: increase(berth_overruns_total[15m]) > 0
        labels: {severity: warning}
        annotations:
          summary: "A pod on {{ $labels.node }} overran its grant. See kubectl get events -A --field-selector reason=VramOverrun."
      # Under overrun: Warn, the pod stays.
      - alert: BerthPodOverItsGrant
        expr: berth_pod_memory_used_bytes > 1.1 * berth_pod_memory_granted_bytes
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.namespace }}/{{ $labels.pod }} uses more GPU memory than it asked for."
      - alert: BerthLongWait
        expr: berth_queue_oldest_seconds > 6 * 3600
        labels: {severity: info}
        annotations:
          summary: A pod has waited more than six hours for a GPU. See kubectl berth queue -A.
      - alert: BerthFrequentPreemptions
        expr: sum(increase(berth_preemptions_total[1h])) > 60
        labels: {severity: info}
        annotations:
          summary: More than one pod a minute has been preempted for the last hour.
