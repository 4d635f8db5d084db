apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: databases.db.example.com
spec:
  group: db.example.com
  scope: Namespaced
  names: { kind: Database, plural: databases }
  versions:
    - name: v1
      served: true
      storage: true
      subresources:
        status: {}
      schema:
        openAPIV3Schema:
          type: object
          required: [spec]
          properties:
            spec:
              type: object
              required: [sizeGb, secretName]
              properties:
                sizeGb: { type: integer, minimum: 1 }
                secretName: { type: string, minLength: 1 }
                backup: { type: boolean }
                deletionPolicy: { type: string, enum: [Delete, Retain], default: Delete }
            status:
              type: object
              properties:
                # The server silently prunes a status field that is not declared here.
                finalSnapshot: { type: string }
                usesCloud: { type: boolean }
