# test.sh fills in the capitals. Every job has a handler, so a signal that went astray would show in its log.
apiVersion: berth.dev/v1
kind: GpuWorkload
metadata: {name: NAME}
spec:
  vram: VRAM
  priority: PRIORITY
  checkpoint: {signal: SIGUSR1, grace: 5m}
  template:
    spec:
      automountServiceAccountToken: false
      containers:
        - name: main
          image: localhost/berth-sim:test
          command: [sh, -c, 'exec berth-sim --vram VRAM --step-ms 2000 --state /jobs/NAME >"/jobs/$(hostname).log"']
          volumeMounts: [{name: jobs, mountPath: /jobs}]
      volumes: [{name: jobs, hostPath: {path: /var/jobs, type: DirectoryOrCreate}}]
