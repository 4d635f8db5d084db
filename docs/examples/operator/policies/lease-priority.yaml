# Serves the operator's Lease requests ahead of ordinary traffic, so that a busy server does not cost it the lead.
apiVersion: flowcontrol.apiserver.k8s.io/v1
kind: FlowSchema
metadata:
  name: database-operator-leader-election
spec:
  priorityLevelConfiguration: { name: leader-election }
  # Lower numbers are tried first. The schema for all service accounts has 9000.
  matchingPrecedence: 250
  distinguisherMethod: { type: ByUser }
  rules:
    - subjects:
        - kind: ServiceAccount
          serviceAccount: { namespace: database-operator, name: database-operator }
      resourceRules:
        - apiGroups: [coordination.k8s.io]
          resources: [leases]
          namespaces: [database-operator]
          verbs: [get, create, update]
