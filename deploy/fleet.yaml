# An Agones fleet of separate matches. Put your own image below, and first store the key that admits players:
#   inphase token --token-key key --new-key && kubectl create secret generic inphase-token-key --from-file=key
apiVersion: agones.dev/v1
kind: Fleet
metadata:
  name: inphase
spec:
  replicas: 2
  template:
    spec:
      ports:
        - name: quic
          portPolicy: Dynamic
          containerPort: 4433
          protocol: UDP
      health:
        initialDelaySeconds: 10
        periodSeconds: 5
        failureThreshold: 3
      template:
        spec:
          containers:
            - name: inphase
              image: registry.example.com/inphase:0.1.0
              # A pod has its GameServer's name. As the audience, it makes a token good for one match only.
              env:
                - { name: POD_NAME, valueFrom: { fieldRef: { fieldPath: metadata.name } } }
              args: [--agones, --stop-when-empty-s, "30", --token-key, /secrets/key, --audience, "$(POD_NAME)"]
              resources:
                requests: { cpu: 250m, memory: 128Mi }
              volumeMounts:
                - { name: token-key, mountPath: /secrets, readOnly: true }
          volumes:
            - name: token-key
              secret: { secretName: inphase-token-key }
