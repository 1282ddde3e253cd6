# The dashboard and the JSON API, at the host of CI_COMPARE_PUBLIC_URL.
# The paths are listed one by one, because a prefix of / would expose /metrics and the probes too.
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: ci-compare-dashboard
spec:
  tls:
    - hosts: [ci-compare.example.com]
      secretName: ci-compare-tls
  rules:
    - host: ci-compare.example.com
      http:
        paths:
          - { path: /, pathType: Exact, backend: &bot { service: { name: ci-compare, port: { name: http } } } }
          - { path: /api, pathType: Prefix, backend: *bot }
          - { path: /auth, pathType: Prefix, backend: *bot }
          - { path: /flaky, pathType: Prefix, backend: *bot }
          - { path: /orgs, pathType: Prefix, backend: *bot }
          - { path: /repos, pathType: Prefix, backend: *bot }
          - { path: /shifts, pathType: Prefix, backend: *bot }
          - { path: /static, pathType: Prefix, backend: *bot }
