# The operator has a namespace of its own: deleted along with its Databases, it could not clean up after them.
apiVersion: v1
kind: Namespace
metadata:
  name: database-operator
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: database-operator
  namespace: database-operator
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: database-operator
rules:
  - apiGroups: [db.example.com]
    resources: [databases]
    verbs:
      - list # the informer's first objects
      - watch # the informer's later changes
      - get # a fresh copy before any cleanup
      - patch # the keys, and the annotations that explain them
  - apiGroups: [db.example.com]
    resources: [databases/status]
    verbs:
      - patch # the backup team's setStatus
  - apiGroups: ['']
    resources: [events]
    verbs:
      - create # a Warning when a cleanup fails
      - patch # its count, when it fails again
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: database-operator
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: database-operator
subjects:
  - kind: ServiceAccount
    name: database-operator
    namespace: database-operator
