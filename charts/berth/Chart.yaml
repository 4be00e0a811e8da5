apiVersion: v2
name: berth
description: Shares NVIDIA GPUs between pods by VRAM and priority.
type: application
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.32.0-0"
annotations:
  licenses: Apache-2.0
