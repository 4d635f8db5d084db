apiVersion: v1
kind: Secret
metadata:
  name: cloud-login
stringData:
  token: any-text
---
apiVersion: db.example.com/v1
kind: Database
metadata:
  name: orders
spec:
  sizeGb: 3
  secretName: cloud-login
  backup: true
