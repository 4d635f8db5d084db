# Lets only the operator, and members of one group, remove the operator's keys from a Database.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: database-guard-keys
spec:
  matchConstraints:
    resourceRules:
      - { apiGroups: [db.example.com], apiVersions: ['*'], resources: [databases], operations: [UPDATE] }
  matchConditions:
    - name: not-the-operator
      expression: request.userInfo.username != 'system:serviceaccount:database-operator:database-operator'
    - name: not-breaking-glass
      expression: "!('database-break-glass' in request.userInfo.?groups.orValue([]))"
  failurePolicy: Fail
  variables:
    - name: ours
      expression: >-
        ['db.example.com/credentials', 'storage.example.com/volume', 'dns.example.com/record',
         'catalog.example.com/entry', 'backup.example.com/final-snapshot']
  validations:
    - expression: >-
        variables.ours.all(key,
          key in object.metadata.?finalizers.orValue([]) || !(key in oldObject.metadata.?finalizers.orValue([])))
      reason: Forbidden
      message: >-
        Only the database operator and the group database-break-glass may remove the operator's finalizers.
        Run "kubectl finalizers why" to see what they wait for.
    # These annotations tell the operator how far a cleanup has got, so a false one could call it off.
    - expression: >-
        variables.ours.all(key, ['catch-up.', 'pending.'].all(prefix,
          object.metadata.?annotations[?(prefix + key)].orValue('') ==
          oldObject.metadata.?annotations[?(prefix + key)].orValue('')))
      reason: Forbidden
      message: Only the database operator and the group database-break-glass may change its records of a cleanup.
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: database-guard-keys
spec:
  policyName: database-guard-keys
  validationActions: [Deny]
