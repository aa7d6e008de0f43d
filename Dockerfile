# One image for Argo CD's sidecar and gate, and for the Flux controller.

# Helm and kustomize come from Argo CD's own image, so that they render alike. Name the version that you run.
ARG ARGOCD_IMAGE=quay.io/argoproj/argocd:v3.5.1
FROM $ARGOCD_IMAGE AS argocd

FROM node:24-trixie-slim AS build
WORKDIR /src
COPY package.json package-lock.json .npmrc LICENSE ./
COPY examples examples
COPY scripts scripts
COPY src src
RUN npm ci && npm run package

FROM debian:trixie-slim
# git and ssh are for remote bases. Their versions are pinned, and Debian's security fixes to those are not.
ARG GIT_VERSION=1:2.47.3-*
ARG SSH_VERSION=1:10.0p1-*
RUN apt-get update \
  && apt-get install --yes --no-install-recommends ca-certificates "git=$GIT_VERSION" "openssh-client=$SSH_VERSION" \
  && rm -rf /var/lib/apt/lists/*
# ssh refuses to run as a user who has no name.
# Argo CD has git ask "argocd" for a password, and mounts that program under another name.
RUN useradd --system --uid 999 --no-user-group --home-dir /tmp argocd \
  && ln -s /var/run/argocd/argocd-cmp-server /usr/local/bin/argocd
COPY --from=argocd /usr/local/bin/kustomize /usr/local/bin/helm /usr/local/bin/
COPY --from=build /src/release/syncguard /usr/local/bin/
COPY --from=build /src/release/LICENSE /src/release/THIRD-PARTY-LICENSES.txt /usr/share/doc/syncguard/
COPY plugin.yaml /home/argocd/cmp-server/config/
# Nothing is written outside /tmp, so the root file system can be read-only.
ENV HOME=/tmp
USER 999
RUN syncguard --version && kustomize version && helm version && git --version && ssh -V
ENTRYPOINT ["syncguard"]
