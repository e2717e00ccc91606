apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: database-operator
rules:
- apiGroups:
  - apps
  resources:
  - deployments
  verbs:
  - create
  - delete
  - get
  - list
  - patch
  - watch
- apiGroups:
  - example.com
  resources:
  - databases
  verbs:
  - list
  - patch
  - watch
- apiGroups:
  - example.com
  resources:
  - databases/status
  verbs:
  - patch
