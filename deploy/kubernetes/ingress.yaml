# Where GitHub delivers webhooks. Probes and metrics stay inside the cluster.
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: ci-compare
  annotations:
    # The bot's own limit. Both NGINX controllers allow 1 MB by default; for another, see its documentation.
    nginx.ingress.kubernetes.io/proxy-body-size: 25m
    nginx.org/client-max-body-size: 25m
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
