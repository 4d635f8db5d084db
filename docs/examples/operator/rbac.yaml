# The operator has a namespace of its own: deleted along with its Databases, it could not clean up after them.
apiVersion: v1
kind: Namespace
metadata:
  name: database-operator
---
apiVersion: v1
kind: Namespace
metadata:
  name: database-catalog
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: database-operator
  namespace: database-operator
---
# Not a Role in each Database's namespace: that would be deleted along with it, before the cleanup.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: database-operator
rules:
  - apiGroups: [db.example.com]
    resources: [databases]
    verbs:
      - list # the watch's first objects, the check before a hold ends, and the audit
      - watch # its later changes
      - get # a fresh copy before a hold or a cleanup
      - patch # the keys, the annotations that explain them, and the volume's id
      - update # the last key
  - apiGroups: [db.example.com]
    resources: [databases/status]
    verbs:
      - patch # usesCloud and finalSnapshot
  - apiGroups: ['']
    resources: [secrets]
    verbs:
      - get # the cloud's token
      - patch # the hold
      - update # the end of the last hold
      - list # the sweep of holds
  - apiGroups: ['']
    resources: [events]
    verbs:
      - create # a Warning when a cleanup fails
      - patch # its message and count, when it fails again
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
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: { name: database-operator, namespace: database-operator }
rules:
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [create] # RBAC cannot limit this verb to one name
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [database-operator]
    verbs: [get, update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: { name: database-operator, namespace: database-operator }
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: Role, name: database-operator }
subjects: [{ kind: ServiceAccount, name: database-operator, namespace: database-operator }]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: { name: database-operator, namespace: database-catalog }
rules:
  - apiGroups: ['']
    resources: [configmaps]
    verbs:
      - patch # to apply an entry, and to unmark a retained one
      - create # the first apply
      - list # to find a Database's entries
      - delete
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: { name: database-operator, namespace: database-catalog }
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: Role, name: database-operator }
subjects: [{ kind: ServiceAccount, name: database-operator, namespace: database-operator }]
