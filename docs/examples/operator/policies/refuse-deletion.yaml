# Refuses to delete a Database that has the label db.example.com/protected, whatever its value.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: database-refuse-deletion
spec:
  matchConstraints:
    resourceRules:
      - { apiGroups: [db.example.com], apiVersions: ['*'], resources: [databases], operations: [DELETE] }
  failurePolicy: Fail
  validations:
    - expression: "!('db.example.com/protected' in oldObject.metadata.?labels.orValue({}))"
      reason: Forbidden
      message: This Database is protected. To delete it, first remove its label db.example.com/protected.
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: database-refuse-deletion
spec:
  policyName: database-refuse-deletion
  validationActions: [Deny]
