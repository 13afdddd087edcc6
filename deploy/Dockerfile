# Shards must run the very build that launches them, so the image takes a binary rather than making one:
#   CGO_ENABLED=0 GOOS=linux go build ./cmd/loadline && docker build -f deploy/Dockerfile -t IMAGE .
FROM alpine:3 AS system
RUN mkdir -p /image/etc/ssl/certs && mkdir -m 1777 /image/tmp && cp /etc/ssl/certs/ca-certificates.crt /image/etc/ssl/certs/

FROM scratch
COPY --from=system /image /
COPY loadline /usr/local/bin/loadline
ENV PATH=/usr/local/bin
USER 65532:65532
ENTRYPOINT ["loadline"]
