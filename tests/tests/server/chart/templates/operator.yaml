apiVersion: v1
kind: ServiceAccount
metadata: {name: operator}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: operator}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: view}
subjects: [{kind: ServiceAccount, name: operator, namespace: {{ .Release.Namespace }}}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: operator}
spec:
  selector: {matchLabels: {app: operator}}
  template:
    metadata: {labels: {app: operator}}
    spec:
      serviceAccountName: operator
      containers: [{name: operator, image: {{ .Values.image | quote }}}]
---
apiVersion: example.com/v1
kind: Kettle
metadata: {name: first}
spec: {litres: {{ .Values.litres }}}
{{- if .Values.autoscaling }}
---
apiVersion: autoscaling/v1
kind: HorizontalPodAutoscaler
metadata: {name: operator}
spec: {scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: operator}, maxReplicas: 3}
{{- end }}
