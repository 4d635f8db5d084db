apiVersion: db.example.com/v1
kind: Database
metadata:
  name: orders
spec:
  sizeGb: 3
