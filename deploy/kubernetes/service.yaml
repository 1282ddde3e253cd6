apiVersion: v1
kind: Service
metadata:
  name: ci-compare
spec:
  ports:
    - name: http
      port: 80
      targetPort: http
