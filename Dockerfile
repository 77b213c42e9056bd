# Earlier releases have advisories that the gateway reaches: see docs/internals/vulnerabilities.md.
FROM golang:1.26.10-alpine AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
RUN CGO_ENABLED=0 go build -trimpath -pgo=cmd/gateway/release.pgo -o /out/gateway ./cmd/gateway

# Alpine, not scratch, for its CA certificates and for wget in health checks.
FROM alpine:3.22
COPY --from=build /out/gateway /usr/local/bin/gateway
USER 65532:65532
EXPOSE 8080
ENTRYPOINT ["gateway"]
CMD ["serve", "--config", "/etc/schemagate/gateway.yaml", "--listen", "0.0.0.0:8080"]
