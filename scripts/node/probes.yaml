# The chart's probes, with the time that an emulated operator needs to answer them.
spec:
  template:
    spec:
      containers:
        - name: operator
          startupProbe: {periodSeconds: 10, timeoutSeconds: 120}
          readinessProbe: {periodSeconds: 30, timeoutSeconds: 120}
          livenessProbe: {periodSeconds: 60, timeoutSeconds: 120}
