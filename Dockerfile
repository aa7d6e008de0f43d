FROM golang:1.26-alpine AS tools
# The versions in Argo CD 3.5.1. Charts can read Helm's, and a build from source does not know it unless told.
ARG KUSTOMIZE_VERSION=v5.8.1
ARG HELM_VERSION=v4.2.1
ENV CGO_ENABLED=0
RUN go install sigs.k8s.io/kustomize/kustomize/v5@$KUSTOMIZE_VERSION
RUN go install -ldflags "-s -w -X helm.sh/helm/v4/internal/version.version=$HELM_VERSION" helm.sh/helm/v4/cmd/helm@$HELM_VERSION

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
COPY --from=tools /go/bin/kustomize /go/bin/helm /usr/local/bin/
COPY --from=build /src/dist /opt/syncguard
COPY plugin.yaml /home/argocd/cmp-server/config/
# Nothing is written outside /tmp, so the root file system can be read-only.
ENV HOME=/tmp
USER 999
ENTRYPOINT ["syncguard"]
