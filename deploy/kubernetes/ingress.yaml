# Only /webhook is public. Probes and metrics stay inside the cluster.
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: ci-compare
spec:
  tls:
    - hosts: [ci-compare.example.com]
      secretName: ci-compare-tls
  rules:
    - host: ci-compare.example.com
      http:
        paths:
          - path: /webhook
            pathType: Exact
            backend:
              service:
                name: ci-compare
                port:
                  name: http
