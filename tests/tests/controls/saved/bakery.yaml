apiVersion: v1
items:
- apiVersion: v1
  data:
    flour: 500g
  kind: ConfigMap
  metadata:
    creationTimestamp: "2026-12-25T14:40:35Z"
    name: recipe
    namespace: bakery
    ownerReferences:
    - apiVersion: apps/v1
      kind: Deployment
      name: web
      uid: c714f796-8737-4494-bede-8af2fecff32c
    resourceVersion: "6710"
    uid: dc90196d-2656-438c-bb09-88d9a12482f7
- apiVersion: apps/v1
  kind: Deployment
  metadata:
    creationTimestamp: "2026-12-25T14:40:34Z"
    generation: 2
    labels:
      app: web
    name: web
    namespace: bakery
    resourceVersion: "6712"
    uid: c714f796-8737-4494-bede-8af2fecff32c
  spec:
    progressDeadlineSeconds: 600
    replicas: 3
    revisionHistoryLimit: 10
    selector:
      matchLabels:
        app: web
    strategy:
      rollingUpdate:
        maxSurge: 25%
        maxUnavailable: 25%
      type: RollingUpdate
    template:
      metadata:
        labels:
          app: web
      spec:
        containers:
        - image: nginx
          imagePullPolicy: Always
          name: nginx
          resources: {}
          terminationMessagePath: /dev/termination-log
          terminationMessagePolicy: File
        dnsPolicy: ClusterFirst
        restartPolicy: Always
        schedulerName: default-scheduler
        securityContext: {}
        terminationGracePeriodSeconds: 30
  status:
    observedGeneration: 2
    readyReplicas: 1
    replicas: 3
- apiVersion: batch/v1
  kind: Job
  metadata:
    creationTimestamp: "2026-12-25T14:40:34Z"
    deletionGracePeriodSeconds: 0
    deletionTimestamp: "2026-12-25T14:40:37Z"
    finalizers:
    - foregroundDeletion
    generation: 2
    labels:
      batch.kubernetes.io/controller-uid: 11a3af1e-0d5f-48eb-b02f-569a806c929a
      batch.kubernetes.io/job-name: bake
      controller-uid: 11a3af1e-0d5f-48eb-b02f-569a806c929a
      job-name: bake
    name: bake
    namespace: bakery
    resourceVersion: "6714"
    uid: 11a3af1e-0d5f-48eb-b02f-569a806c929a
  spec:
    backoffLimit: 6
    completionMode: NonIndexed
    completions: 1
    manualSelector: false
    parallelism: 1
    podReplacementPolicy: TerminatingOrFailed
    selector:
      matchLabels:
        batch.kubernetes.io/controller-uid: 11a3af1e-0d5f-48eb-b02f-569a806c929a
    suspend: false
    template:
      metadata:
        labels:
          batch.kubernetes.io/controller-uid: 11a3af1e-0d5f-48eb-b02f-569a806c929a
          batch.kubernetes.io/job-name: bake
          controller-uid: 11a3af1e-0d5f-48eb-b02f-569a806c929a
          job-name: bake
      spec:
        containers:
        - image: busybox
          imagePullPolicy: Always
          name: bake
          resources: {}
          terminationMessagePath: /dev/termination-log
          terminationMessagePolicy: File
        dnsPolicy: ClusterFirst
        restartPolicy: Never
        schedulerName: default-scheduler
        securityContext: {}
        terminationGracePeriodSeconds: 30
  status: {}
- apiVersion: v1
  kind: Pod
  metadata:
    creationTimestamp: "2026-12-25T14:40:37Z"
    deletionGracePeriodSeconds: 0
    deletionTimestamp: "2026-12-25T14:55:35Z"
    finalizers:
    - example.com/hold
    generation: 2
    labels:
      run: bake-x
    name: bake-x
    namespace: bakery
    ownerReferences:
    - apiVersion: batch/v1
      blockOwnerDeletion: true
      kind: Job
      name: bake
      uid: 11a3af1e-0d5f-48eb-b02f-569a806c929a
    resourceVersion: "7542"
    uid: e7cfbd86-72db-4f73-9c90-3e0796897e10
  spec:
    containers:
    - image: busybox
      imagePullPolicy: Always
      name: bake-x
      resources: {}
      terminationMessagePath: /dev/termination-log
      terminationMessagePolicy: File
    dnsPolicy: ClusterFirst
    enableServiceLinks: true
    preemptionPolicy: PreemptLowerPriority
    priority: 0
    restartPolicy: Never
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
    qosClass: BestEffort
- apiVersion: v1
  kind: Service
  metadata:
    creationTimestamp: "2026-12-25T14:40:35Z"
    labels:
      app: web
    name: web
    namespace: bakery
    resourceVersion: "6707"
    uid: d3bcbd21-9f65-496e-8aee-497f6b26c87c
  spec:
    clusterIP: 10.0.52.160
    clusterIPs:
    - 10.0.52.160
    externalTrafficPolicy: Cluster
    internalTrafficPolicy: Cluster
    ipFamilies:
    - IPv4
    ipFamilyPolicy: SingleStack
    ports:
    - name: "80"
      nodePort: 31612
      port: 80
      protocol: TCP
      targetPort: 80
    selector:
      app: web
    sessionAffinity: None
    type: NodePort
  status:
    loadBalancer: {}
kind: List
metadata:
  resourceVersion: ""
