apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization

namespace: ci-compare
labels:
  - pairs:
      app.kubernetes.io/name: ci-compare
    includeSelectors: true

images:
  - name: ci-compare
    newName: registry.example.com/ci-compare # where you pushed the image
    newTag: 0.2.0

resources:
  - deployment.yaml
  - disruption-budget.yaml
  - ingress.yaml
  - service.yaml
