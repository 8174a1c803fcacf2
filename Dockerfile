# docs/install.md says how to run this image.
FROM --platform=$BUILDPLATFORM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG TARGETOS TARGETARCH VERSION
RUN CGO_ENABLED=0 GOOS=$TARGETOS GOARCH=$TARGETARCH go build -trimpath -buildvcs=false \
      -ldflags="-s -w -X github.com/troupemq/troupe.released=$VERSION" -o /out/troupe ./cmd/troupe \
    && mkdir /out/data

FROM gcr.io/distroless/static-debian12:nonroot
COPY --from=build /out/troupe /usr/bin/troupe
COPY --from=build --chown=65532:65532 /out/data /var/lib/troupe
COPY cmd/release/container/troupe.yaml /etc/troupe/troupe.yaml
COPY LICENSE /usr/share/doc/troupe/LICENSE
# A published port does not reach loopback. The broker binds these only with a user, or with --allow-anonymous.
ENV TROUPE_DATA=/var/lib/troupe \
    TROUPE_LISTEN=0.0.0.0:5672,0.0.0.0:61613 \
    TROUPE_HTTP=0.0.0.0:8161 \
    TROUPE_USER=admin
USER 65532:65532
VOLUME /var/lib/troupe
EXPOSE 5672 61613 8161
HEALTHCHECK --interval=10s --timeout=5s --start-period=10s CMD ["/usr/bin/troupe", "health"]
ENTRYPOINT ["/usr/bin/troupe"]
CMD ["serve", "--config", "/etc/troupe/troupe.yaml"]
