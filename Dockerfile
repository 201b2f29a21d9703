# Two targets give the same image: "source", the default, compiles Tenure, and
# "prebuilt" takes build/image/tenure from the host and pulls nothing.
# The classic builder runs every stage above its target, so golang comes last.

# There is no mkdir in scratch, but WORKDIR makes a directory that can be copied.
FROM scratch AS empty
WORKDIR /data

FROM scratch AS runtime
# A new volume takes its owner from the directory that it covers.
COPY --from=empty --chown=65532:65532 /data /data
USER 65532:65532
VOLUME /data
ENV TENURE_DIR=/data TENURE_LISTEN=0.0.0.0:6379 TENURE_PEER_LISTEN=0.0.0.0:7379
# The last is for a console, which `serve` has only with TENURE_CONSOLE_LISTEN.
EXPOSE 6379 7379 6390
# The check finds the node by TENURE_LISTEN, TENURE_TLS_CERT and TENURE_REQUIREPASS(_FILE),
# so set those as variables, not as flags.
HEALTHCHECK --interval=2s --timeout=5s --start-period=60s --retries=3 CMD ["/tenure", "health", "--timeout=4s"]
ENTRYPOINT ["/tenure"]
CMD ["serve"]

FROM runtime AS prebuilt
COPY build/image/tenure /tenure

FROM golang:1.26 AS compile
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
RUN CGO_ENABLED=0 go build -o /tenure ./cmd/tenure

FROM runtime AS source
COPY --from=compile /tenure /tenure
