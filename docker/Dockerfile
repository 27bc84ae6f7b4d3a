# docker build -f docker/Dockerfile -t inferd .
# docker build -f docker/Dockerfile -t inferd:cuda --target cuda .

# A release of Debian or Ubuntu.
ARG BASE=debian:bookworm-slim

FROM ${BASE} AS toolchain
WORKDIR /src
COPY scripts scripts
COPY docker/prepare docker/
RUN docker/prepare toolchain

FROM toolchain AS fetch-onnxruntime
ARG ONNXRUNTIME_MIRROR
RUN docker/prepare onnxruntime /fetched

# To supply your own include/, lib/ and LICENSE: --build-context onnxruntime=FOLDER
FROM scratch AS onnxruntime
COPY --from=fetch-onnxruntime /fetched /

FROM toolchain AS build
COPY --from=onnxruntime / /opt/onnxruntime
COPY . .
RUN ONNXRUNTIME_ROOT=/opt/onnxruntime ./dev build \
    && packaging/rootfs build /rootfs \
    && packaging/deb build /packages

FROM toolchain AS fetch-cuda
# Releases of ONNX Runtime, of those in scripts/cuda_builds.sh. By default, all.
ARG CUDA_BUILDS
RUN docker/prepare cuda /fetched

# To supply your own lib/, with ONNX Runtime and CUDA's libraries: --build-context cuda-libraries=FOLDER
FROM scratch AS cuda-libraries
COPY --from=fetch-cuda /fetched /

# A whole distribution, as NVIDIA's container hook expects. The driver comes from the host.
FROM ${BASE} AS cuda
COPY --from=build /packages /tmp/packages
# hadolint ignore=DL3008
RUN apt-get update \
    && apt-get install --yes --no-install-recommends /tmp/packages/*.deb tini \
    && rm -rf /tmp/packages /var/lib/apt/lists/* \
    && useradd --no-log-init --uid 65532 --user-group --shell /usr/sbin/nologin inferd \
    && install -d -o inferd -g inferd /models \
    && install -d /opt/tritonserver/bin \
    && ln -s inferd /usr/local/bin/tritonserver \
    && ln -s ../../../usr/local/bin/inferd /opt/tritonserver/bin/tritonserver
COPY --from=cuda-libraries / /opt/cuda
COPY scripts/cuda_builds.sh /usr/local/lib/inferd/
COPY docker/inferd-cuda /usr/local/bin/inferd
# Some clusters mount the driver at /usr/local/nvidia.
ENV PATH=/usr/local/bin:/usr/bin:/usr/sbin:/usr/local/nvidia/bin \
    LD_LIBRARY_PATH=/opt/cuda/lib:/usr/local/nvidia/lib64 \
    CUDA_CACHE_PATH=/var/tmp/cuda \
    NVIDIA_DRIVER_CAPABILITIES=compute,utility
ENV INFERD_HOST=0.0.0.0 INFERD_REPOSITORY=/models
USER 65532:65532
VOLUME /var/tmp
# As `tritonserver`, it also has gRPC and metrics on the others.
EXPOSE 8000 8001 8002
HEALTHCHECK --interval=10s --timeout=5s --start-period=10m CMD ["/usr/bin/inferd", "health"]
ENTRYPOINT ["/usr/bin/tini", "--", "/usr/local/bin/inferd"]
CMD ["serve"]

FROM scratch AS cpu
COPY --from=build /rootfs /
ENV PATH=/usr/bin INFERD_HOST=0.0.0.0 INFERD_REPOSITORY=/models
USER 65532:65532
# Holds the snapshots of loaded models, so that the root can be read-only.
VOLUME /var/tmp
# As `tritonserver`, it also has gRPC and metrics on the others.
EXPOSE 8000 8001 8002
HEALTHCHECK --interval=10s --timeout=5s --start-period=10m CMD ["/usr/bin/inferd", "health"]
ENTRYPOINT ["/usr/bin/tini", "--", "/usr/bin/inferd"]
CMD ["serve"]
