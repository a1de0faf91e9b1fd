# From the repository's root: docker build -f deploy/Dockerfile -t inphase .
FROM rust:1.95-bookworm AS build
WORKDIR /source
COPY . .
RUN cargo build --release --locked -p inphase-cli

FROM debian:bookworm-slim
# For a NATS with a public certificate.
RUN apt-get update && apt-get install -y --no-install-recommends ca-certificates && rm -rf /var/lib/apt/lists/*
COPY --from=build /source/target/release/inphase /usr/local/bin/inphase
USER 65534
EXPOSE 4433/udp
# It refuses to start until it is also given --token-key FILE or --open.
# To change the address or the log format, give the flag again: a --config file loses to these flags.
ENTRYPOINT ["inphase", "serve", "--listen", "0.0.0.0:4433", "--log-format", "json"]
