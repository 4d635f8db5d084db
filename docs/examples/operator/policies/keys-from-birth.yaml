# Adds the operator's keys to a Database as it is created, so that it never exists without them.
# From Kubernetes 1.36, write admissionregistration.k8s.io/v1 in both places.
apiVersion: admissionregistration.k8s.io/v1beta1
kind: MutatingAdmissionPolicy
metadata:
  name: database-keys-from-birth
spec:
  matchConstraints:
    resourceRules:
      - { apiGroups: [db.example.com], apiVersions: ['*'], resources: [databases], operations: [CREATE] }
  failurePolicy: Fail
  # A later webhook may replace the list of keys.
  reinvocationPolicy: IfNeeded
  variables:
    # Every key that others come after must be here, or an object that is deleted before its first reconcile may
    # wait for a person. So the backup key is too, and the operator drops it unless `spec.backup` is set.
    - name: ours
      expression: >-
        ['db.example.com/credentials', 'storage.example.com/volume', 'dns.example.com/record',
         'catalog.example.com/entry', 'backup.example.com/final-snapshot']
    - name: present
      expression: object.metadata.?finalizers.orValue([])
  mutations:
    # The keys that the manifest came with stay, and none is added twice.
    - patchType: JSONPatch
      jsonPatch:
        expression: >-
          [JSONPatch{
            op: 'add',
            path: '/metadata/finalizers',
            value: variables.present + variables.ours.filter(key, !(key in variables.present))
          }]
---
apiVersion: admissionregistration.k8s.io/v1beta1
kind: MutatingAdmissionPolicyBinding
metadata:
  name: database-keys-from-birth
spec:
  policyName: database-keys-from-birth
