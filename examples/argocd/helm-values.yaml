# For the argo-cd Helm chart. Apply operator-config.yaml too.
repoServer:
  # For a private remote base, git in the sidecar asks for the password on this socket.
  env:
    - { name: ARGOCD_ASK_PASS_SOCK, value: /var/run/ask-pass/socket }
  volumeMounts:
    - { name: syncguard-ask-pass, mountPath: /var/run/ask-pass }
  extraContainers:
    - name: syncguard
      image: registry.example.com/syncguard:0.1.0
      command: [/var/run/argocd/argocd-cmp-server]
      env:
        - name: SYNCGUARD_OPERATOR_CONFIG
          value: /etc/syncguard/syncguard.yaml
      securityContext:
        runAsNonRoot: true
        runAsUser: 999
        readOnlyRootFilesystem: true
        allowPrivilegeEscalation: false
        capabilities: { drop: [ALL] }
        seccompProfile: { type: RuntimeDefault }
      volumeMounts:
        - { name: var-files, mountPath: /var/run/argocd }
        - { name: plugins, mountPath: /home/argocd/cmp-server/plugins }
        - { name: syncguard-config, mountPath: /etc/syncguard, readOnly: true }
        - { name: syncguard-live, mountPath: /etc/syncguard-live, readOnly: true }
        - { name: syncguard-tmp, mountPath: /tmp }
        - { name: syncguard-ask-pass, mountPath: /var/run/ask-pass }
        - { name: ssh-known-hosts, mountPath: /app/config/ssh, readOnly: true }
  volumes:
    - name: syncguard-config
      configMap: { name: syncguard }
    - name: syncguard-live
      secret: { secretName: syncguard-live, optional: true }
    # Not the repo-server's own /tmp, which holds other repositories.
    - name: syncguard-tmp
      emptyDir: {}
    - name: syncguard-ask-pass
      emptyDir: {}
