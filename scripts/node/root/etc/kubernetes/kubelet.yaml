apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
cgroupDriver: cgroupfs
containerRuntimeEndpoint: unix:///run/containerd/containerd.sock
enableServer: false
authentication: {webhook: {enabled: false}}
authorization: {mode: AlwaysAllow}
makeIPTablesUtilChains: false
hairpinMode: none
resolvConf: ""
runtimeRequestTimeout: 10m
clusterDNS: [10.96.0.10]
localStorageCapacityIsolation: false
