apiVersion: v1
items:
- apiVersion: v1
  kind: Node
  metadata:
    creationTimestamp: "2026-12-25T19:11:38Z"
    name: cordoned
    resourceVersion: "69"
    uid: c87e270f-d9cb-409d-b5ad-c23ba13bf489
  spec:
    unschedulable: true
  status:
    allocatable:
      cpu: 3920m
      memory: 16G
      pods: "110"
    capacity:
      cpu: 3920m
      memory: 16G
      pods: "110"
    conditions:
    - lastHeartbeatTime: null
      lastTransitionTime: null
      status: "True"
      type: Ready
    daemonEndpoints:
      kubeletEndpoint:
        Port: 0
    nodeInfo:
      architecture: ""
      bootID: ""
      containerRuntimeVersion: ""
      kernelVersion: ""
      kubeProxyVersion: ""
      kubeletVersion: ""
      machineID: ""
      operatingSystem: ""
      osImage: ""
      systemUUID: ""
- apiVersion: v1
  kind: Node
  metadata:
    creationTimestamp: "2026-12-25T19:11:39Z"
    name: down
    resourceVersion: "70"
    uid: b30b2c03-11e1-4cbf-83b6-50effb124a7d
  spec: {}
  status:
    allocatable:
      cpu: 3920m
      memory: 16G
      pods: "110"
    capacity:
      cpu: 3920m
      memory: 16G
      pods: "110"
    conditions:
    - lastHeartbeatTime: null
      lastTransitionTime: null
      status: Unknown
      type: Ready
    daemonEndpoints:
      kubeletEndpoint:
        Port: 0
    nodeInfo:
      architecture: ""
      bootID: ""
      containerRuntimeVersion: ""
      kernelVersion: ""
      kubeProxyVersion: ""
      kubeletVersion: ""
      machineID: ""
      operatingSystem: ""
      osImage: ""
      systemUUID: ""
- apiVersion: v1
  kind: Node
  metadata:
    creationTimestamp: "2026-12-25T19:11:37Z"
    labels:
      version: "1.10"
      zone: a
    name: gpu-1
    resourceVersion: "67"
    uid: ce2a7eb3-ae9d-4f95-b3c2-317a82e96fc2
  spec:
    taints:
    - effect: NoSchedule
      key: gpu
  status:
    allocatable:
      cpu: "64"
      ephemeral-storage: "95491281146"
      example.com/dongle: 1k
      hugepages-1Gi: "0"
      hugepages-2Mi: 1Gi
      memory: 263921156Ki
      nvidia.com/gpu: "4"
      pods: "110"
    capacity:
      cpu: "64"
      ephemeral-storage: "95491281146"
      example.com/dongle: 1k
      hugepages-1Gi: "0"
      hugepages-2Mi: 1Gi
      memory: 263921156Ki
      nvidia.com/gpu: "4"
      pods: "110"
    conditions:
    - lastHeartbeatTime: null
      lastTransitionTime: null
      status: "True"
      type: Ready
    daemonEndpoints:
      kubeletEndpoint:
        Port: 0
    nodeInfo:
      architecture: ""
      bootID: ""
      containerRuntimeVersion: ""
      kernelVersion: ""
      kubeProxyVersion: ""
      kubeletVersion: ""
      machineID: ""
      operatingSystem: ""
      osImage: ""
      systemUUID: ""
- apiVersion: v1
  kind: Node
  metadata:
    creationTimestamp: "2026-12-25T19:11:38Z"
    labels:
      node-role.kubernetes.io/worker: ""
      zone: b
    name: web-1
    resourceVersion: "68"
    uid: 360d37ba-3f9c-40d6-83ad-0fe5291acb70
  spec: {}
  status:
    allocatable:
      cpu: 3920m
      memory: 16G
      pods: "110"
    capacity:
      cpu: 3920m
      memory: 16G
      pods: "110"
    conditions:
    - lastHeartbeatTime: null
      lastTransitionTime: null
      status: "True"
      type: Ready
    daemonEndpoints:
      kubeletEndpoint:
        Port: 0
    nodeInfo:
      architecture: ""
      bootID: ""
      containerRuntimeVersion: ""
      kernelVersion: ""
      kubeProxyVersion: ""
      kubeletVersion: ""
      machineID: ""
      operatingSystem: ""
      osImage: ""
      systemUUID: ""
- apiVersion: v1
  kind: Pod
  metadata:
    creationTimestamp: "2026-12-25T19:11:41Z"
    generation: 1
    name: best-effort
    namespace: default
    resourceVersion: "78"
    uid: e241fa92-9604-4ac9-8a5b-8a8070494def
  spec:
    containers:
    - image: example
      imagePullPolicy: Always
      name: a
      resources: {}
      terminationMessagePath: /dev/termination-log
      terminationMessagePolicy: File
    dnsPolicy: ClusterFirst
    enableServiceLinks: true
    nodeName: web-1
    preemptionPolicy: PreemptLowerPriority
    priority: 0
    restartPolicy: Always
    schedulerName: default-scheduler
    securityContext: {}
    terminationGracePeriodSeconds: 30
    tolerations:
    - effect: NoExecute
      key: node.kubernetes.io/not-ready
      operator: Exists
      tolerationSeconds: 300
    - effect: NoExecute
      key: node.kubernetes.io/unreachable
      operator: Exists
      tolerationSeconds: 300
  status:
    phase: Running
    qosClass: BestEffort
- apiVersion: v1
  kind: Pod
  metadata:
    creationTimestamp: "2026-12-25T19:11:43Z"
    generation: 1
    name: done
    namespace: default
    resourceVersion: "81"
    uid: ac490493-64e0-4517-a81c-79a629c4cdf2
  spec:
    containers:
    - image: example
      imagePullPolicy: Always
      name: a
      resources:
        requests:
          cpu: "3"
      terminationMessagePath: /dev/termination-log
      terminationMessagePolicy: File
    dnsPolicy: ClusterFirst
    enableServiceLinks: true
    nodeName: web-1
    preemptionPolicy: PreemptLowerPriority
    priority: 0
    restartPolicy: Always
    schedulerName: default-scheduler
    securityContext: {}
    terminationGracePeriodSeconds: 30
    tolerations:
    - effect: NoExecute
      key: node.kubernetes.io/not-ready
      operator: Exists
      tolerationSeconds: 300
    - effect: NoExecute
      key: node.kubernetes.io/unreachable
      operator: Exists
      tolerationSeconds: 300
  status:
    phase: Succeeded
    qosClass: Burstable
- apiVersion: v1
  kind: Pod
  metadata:
    creationTimestamp: "2026-12-25T19:11:44Z"
    generation: 1
    name: leaving
    namespace: default
    resourceVersion: "84"
    uid: a3ab6e7b-eadd-440d-a103-edea8e5859ea
  spec:
    containers:
    - image: example
      imagePullPolicy: Always
      name: a
      resources:
        requests:
          cpu: "1"
          memory: "1e9"
      terminationMessagePath: /dev/termination-log
      terminationMessagePolicy: File
    dnsPolicy: ClusterFirst
    enableServiceLinks: true
    nodeName: cordoned
    preemptionPolicy: PreemptLowerPriority
    priority: 0
    restartPolicy: Always
    schedulerName: default-scheduler
    securityContext: {}
    terminationGracePeriodSeconds: 30
    tolerations:
    - effect: NoExecute
      key: node.kubernetes.io/not-ready
      operator: Exists
      tolerationSeconds: 300
    - effect: NoExecute
      key: node.kubernetes.io/unreachable
      operator: Exists
      tolerationSeconds: 300
  status:
    phase: Running
    qosClass: Burstable
- apiVersion: v1
  kind: Pod
  metadata:
    creationTimestamp: "2026-12-25T19:11:42Z"
    generation: 1
    name: pulling
    namespace: default
    resourceVersion: "79"
    uid: 53efe2e7-40e8-40f1-b598-a195c8f7b968
  spec:
    containers:
    - image: example
      imagePullPolicy: Always
      name: a
      resources:
        requests:
          cpu: 100m
      terminationMessagePath: /dev/termination-log
      terminationMessagePolicy: File
    dnsPolicy: ClusterFirst
    enableServiceLinks: true
    nodeName: web-1
    preemptionPolicy: PreemptLowerPriority
    priority: 0
    restartPolicy: Always
    schedulerName: default-scheduler
    securityContext: {}
    terminationGracePeriodSeconds: 30
    tolerations:
    - effect: NoExecute
      key: node.kubernetes.io/not-ready
      operator: Exists
      tolerationSeconds: 300
    - effect: NoExecute
      key: node.kubernetes.io/unreachable
      operator: Exists
      tolerationSeconds: 300
  status:
    phase: Pending
    qosClass: Burstable
- apiVersion: v1
  kind: Pod
  metadata:
    creationTimestamp: "2026-12-25T19:11:39Z"
    generation: 1
    name: train
    namespace: default
    resourceVersion: "72"
    uid: 31dc2aea-fa3c-4f96-ab78-c52b628225c2
  spec:
    containers:
    - image: example
      imagePullPolicy: Always
      name: a
      resources:
        limits:
          cpu: "8"
          memory: 32Gi
          nvidia.com/gpu: "2"
        requests:
          cpu: "8"
          memory: 32Gi
          nvidia.com/gpu: "2"
      terminationMessagePath: /dev/termination-log
      terminationMessagePolicy: File
    dnsPolicy: ClusterFirst
    enableServiceLinks: true
    nodeName: gpu-1
    preemptionPolicy: PreemptLowerPriority
    priority: 0
    restartPolicy: Always
    schedulerName: default-scheduler
    securityContext: {}
    terminationGracePeriodSeconds: 30
    tolerations:
    - effect: NoExecute
      key: node.kubernetes.io/not-ready
      operator: Exists
      tolerationSeconds: 300
    - effect: NoExecute
      key: node.kubernetes.io/unreachable
      operator: Exists
      tolerationSeconds: 300
  status:
    phase: Running
    qosClass: Guaranteed
- apiVersion: v1
  kind: Pod
  metadata:
    creationTimestamp: "2026-12-25T19:11:43Z"
    generation: 1
    name: unplaced
    namespace: default
    resourceVersion: "82"
    uid: 901c104e-0ed3-455c-bc3c-35a13ffac722
  spec:
    containers:
    - image: example
      imagePullPolicy: Always
      name: a
      resources:
        requests:
          cpu: "100"
      terminationMessagePath: /dev/termination-log
      terminationMessagePolicy: File
    dnsPolicy: ClusterFirst
    enableServiceLinks: true
    preemptionPolicy: PreemptLowerPriority
    priority: 0
    restartPolicy: Always
    schedulerName: default-scheduler
    securityContext: {}
    terminationGracePeriodSeconds: 30
    tolerations:
    - effect: NoExecute
      key: node.kubernetes.io/not-ready
      operator: Exists
      tolerationSeconds: 300
    - effect: NoExecute
      key: node.kubernetes.io/unreachable
      operator: Exists
      tolerationSeconds: 300
  status:
    phase: Pending
    qosClass: Burstable
- apiVersion: v1
  kind: Pod
  metadata:
    creationTimestamp: "2026-12-25T19:11:40Z"
    generation: 1
    name: web
    namespace: default
    resourceVersion: "76"
    uid: cd517072-d7e6-4fd4-9850-e3a6585b32e4
  spec:
    containers:
    - image: example
      imagePullPolicy: Always
      name: a
      resources:
        requests:
          cpu: 500m
          memory: 1Gi
      terminationMessagePath: /dev/termination-log
      terminationMessagePolicy: File
    dnsPolicy: ClusterFirst
    enableServiceLinks: true
    initContainers:
    - image: example
      imagePullPolicy: Always
      name: sidecar
      resources:
        requests:
          cpu: 100m
          memory: 64Mi
      restartPolicy: Always
      terminationMessagePath: /dev/termination-log
      terminationMessagePolicy: File
    - image: example
      imagePullPolicy: Always
      name: migrate
      resources:
        requests:
          cpu: "2"
          memory: 128Mi
      terminationMessagePath: /dev/termination-log
      terminationMessagePolicy: File
    nodeName: web-1
    preemptionPolicy: PreemptLowerPriority
    priority: 0
    restartPolicy: Always
    schedulerName: default-scheduler
    securityContext: {}
    terminationGracePeriodSeconds: 30
    tolerations:
    - effect: NoExecute
      key: node.kubernetes.io/not-ready
      operator: Exists
      tolerationSeconds: 300
    - effect: NoExecute
      key: node.kubernetes.io/unreachable
      operator: Exists
      tolerationSeconds: 300
  status:
    phase: Running
    qosClass: Burstable
- apiVersion: v1
  kind: Pod
  metadata:
    creationTimestamp: "2026-12-25T19:11:40Z"
    generation: 1
    name: train
    namespace: kube-system
    resourceVersion: "74"
    uid: 48c1279c-64e1-4008-b724-687368b3e30a
  spec:
    containers:
    - image: example
      imagePullPolicy: Always
      name: a
      resources:
        limits:
          example.com/dongle: "3"
          nvidia.com/gpu: "1"
        requests:
          cpu: 250m
          ephemeral-storage: 1Gi
          example.com/dongle: "3"
          nvidia.com/gpu: "1"
      terminationMessagePath: /dev/termination-log
      terminationMessagePolicy: File
    - image: example
      imagePullPolicy: Always
      name: b
      resources:
        limits:
          hugepages-2Mi: 128Mi
        requests:
          hugepages-2Mi: 128Mi
          memory: 129M
      terminationMessagePath: /dev/termination-log
      terminationMessagePolicy: File
    dnsPolicy: ClusterFirst
    enableServiceLinks: true
    nodeName: gpu-1
    preemptionPolicy: PreemptLowerPriority
    priority: 2000000000
    priorityClassName: system-cluster-critical
    restartPolicy: Always
    schedulerName: default-scheduler
    securityContext: {}
    terminationGracePeriodSeconds: 30
    tolerations:
    - effect: NoExecute
      key: node.kubernetes.io/not-ready
      operator: Exists
      tolerationSeconds: 300
    - effect: NoExecute
      key: node.kubernetes.io/unreachable
      operator: Exists
      tolerationSeconds: 300
  status:
    phase: Running
    qosClass: Burstable
kind: List
metadata:
  resourceVersion: ""
