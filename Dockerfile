FROM golang:1.26-alpine AS kustomize
RUN CGO_ENABLED=0 go install sigs.k8s.io/kustomize/kustomize/v5@v5.8.1

FROM node:22-alpine AS build
WORKDIR /src
COPY package.json package-lock.json .npmrc ./
COPY scripts scripts
COPY src src
RUN npm ci

FROM node:22-alpine
# git is for remote bases.
RUN apk add --no-cache git && ln -s /opt/syncguard/syncguard.js /usr/local/bin/syncguard
COPY --from=kustomize /go/bin/kustomize /usr/local/bin/
COPY --from=build /src/dist /opt/syncguard
COPY plugin.yaml /home/argocd/cmp-server/config/
# Nothing is written outside /tmp, so the root file system can be read-only.
ENV HOME=/tmp
USER 999
ENTRYPOINT ["syncguard"]
