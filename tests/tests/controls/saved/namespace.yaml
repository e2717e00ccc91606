apiVersion: v1
kind: Namespace
metadata:
  creationTimestamp: "2026-12-25T14:40:34Z"
  labels:
    kubernetes.io/metadata.name: bakery
  managedFields:
  - apiVersion: v1
    fieldsType: FieldsV1
    fieldsV1:
      f:metadata:
        f:labels:
          .: {}
          f:kubernetes.io/metadata.name: {}
    manager: kubectl-create
    operation: Update
    time: "2026-12-25T14:40:34Z"
  name: bakery
  resourceVersion: "6702"
  uid: 4fb84a10-4f5e-4f9f-a89b-8f87ceca2956
spec:
  finalizers:
  - kubernetes
status:
  phase: Active
