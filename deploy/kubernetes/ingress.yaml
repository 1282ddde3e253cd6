# The public paths are listed one by one, because a prefix of / would expose /metrics and the probes too.
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: ci-compare
  annotations:
    # The bot's own limit. Both NGINX controllers allow 1 MB by default; for another, see its documentation.
    nginx.ingress.kubernetes.io/proxy-body-size: 25m
    nginx.org/client-max-body-size: 25m
spec:
  ingressClassName: nginx # one of those that `kubectl get ingressclass` lists
  tls:
    - hosts: [ci-compare.example.com]
      secretName: ci-compare-tls
  rules:
    - host: ci-compare.example.com
      http:
        paths:
          - { path: /webhook, pathType: Exact, backend: &bot { service: { name: ci-compare, port: { name: http } } } }
          # The dashboard and the JSON API. Delete the rest of the file to expose /webhook alone.
          - { path: /, pathType: Exact, backend: *bot }
          - { path: /advice, pathType: Prefix, backend: *bot }
          - { path: /api, pathType: Prefix, backend: *bot }
          - { path: /auth, pathType: Prefix, backend: *bot }
          - { path: /broken, pathType: Prefix, backend: *bot }
          - { path: /flaky, pathType: Prefix, backend: *bot }
          - { path: /mcp, pathType: Exact, backend: *bot }
          - { path: /orgs, pathType: Prefix, backend: *bot }
          - { path: /repos, pathType: Prefix, backend: *bot }
          - { path: /shifts, pathType: Prefix, backend: *bot }
          - { path: /static, pathType: Prefix, backend: *bot }
