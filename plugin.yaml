# For Argo CD's plugin sidecar. Helm 4's plugin.yaml, which has another schema, is in helm-plugin/.
apiVersion: argoproj.io/v1alpha1
kind: ConfigManagementPlugin
metadata:
  name: syncguard
spec:
  # No version: each bump would break every Application that names the plugin.
  # No discover block: when discovery fails, Argo CD silently renders without the plugin.
  generate:
    command: [syncguard, argocd]
  # For remote bases, which Argo CD's own kustomize fetches with the source's credentials.
  provideGitCreds: true
  parameters:
    static:
      - name: lock
        title: Lock file
        tooltip: The baseline, relative to the application's folder. Default syncguard.lock.
      - name: firstInstall
        title: First install
        tooltip: With no lock, treat nothing as deployed. Replace this with a lock after the first sync.
        itemType: boolean
      - name: keepSelectors
        title: Keep deployed selectors
        tooltip: Keep a deployed selector that the manifests change, instead of refusing.
        itemType: boolean
      - name: all
        title: Label every workload
        tooltip: Give every workload a unique name label, colliding or not.
        itemType: boolean
      - name: propagate
        title: Keys to propagate
        tooltip: Label and annotation keys to carry down to templates. * matches / too.
        collectionType: array
      - name: helm
        title: Helm settings
        tooltip: The source's helm section, as YAML.
      - name: kustomize
        title: Kustomize settings
        tooltip: The source's kustomize section, as YAML.
      - name: directory
        title: Directory settings
        tooltip: The source's directory section, as YAML.
      - name: chart
        title: Chart from elsewhere
        tooltip: repoURL, chart and targetRevision, as YAML. A value file named $values/PATH is then in this repository.
      - name: allowEmpty
        title: Allow no objects
        tooltip: A render with no objects is no error.
        itemType: boolean
      - name: cluster
        title: Destination cluster
        tooltip: "With the live baseline: the destination's name, for the render before the Application exists."
