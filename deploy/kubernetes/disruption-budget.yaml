apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: ci-compare
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: ci-compare
