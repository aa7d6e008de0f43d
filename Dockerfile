# Helm and kustomize come from Argo CD's own image, so that they render alike. Name the version that you run.
ARG ARGOCD_IMAGE=quay.io/argoproj/argocd:v3.5.1
FROM $ARGOCD_IMAGE AS argocd

FROM node:22-alpine AS build
WORKDIR /src
COPY package.json package-lock.json .npmrc ./
COPY scripts scripts
COPY src src
RUN npm ci

FROM node:22-alpine
# git and ssh are for remote bases. ssh refuses to run as a user who has no name.
# Argo CD has git ask "argocd" for a password, and mounts that program under another name.
RUN apk add --no-cache git openssh-client \
  && adduser -S -H -u 999 -h /tmp argocd \
  && ln -s /var/run/argocd/argocd-cmp-server /usr/local/bin/argocd \
  && ln -s /opt/syncguard/syncguard.js /usr/local/bin/syncguard
COPY --from=argocd /usr/local/bin/kustomize /usr/local/bin/helm /usr/local/bin/
RUN kustomize version && helm version
COPY --from=build /src/dist /opt/syncguard
COPY plugin.yaml /home/argocd/cmp-server/config/
# Nothing is written outside /tmp, so the root file system can be read-only.
ENV HOME=/tmp
USER 999
ENTRYPOINT ["syncguard"]
