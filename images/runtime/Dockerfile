# A `runtimeImage` for clusters that cannot pull from Docker Hub. See docs/images.md.
#
#   docker buildx build --platform linux/amd64,linux/arm64 --push -t REGISTRY/sluice-runtime:1.5.0 images/runtime

# Any image with glibc 2.34 or newer.
ARG BASE=debian:bookworm-slim

FROM oven/bun:1.5.0 AS bun

FROM ${BASE}
COPY --from=bun /usr/local/bin/bun /usr/local/bin/bun
