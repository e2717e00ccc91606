# Unlike those in crds/, a definition among the templates is upgraded and uninstalled.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: pots.example.com}
spec:
  group: example.com
  scope: Cluster
  names: {kind: Pot, plural: pots, shortNames: [pot{{ .Values.litres }}]}
  versions:
  - {name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}
